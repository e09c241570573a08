"""What an operator names as a project's main: an index of nightly wheels, or a ready-made environment."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from packaging.version import Version

from repro_runner.environments.builder import Builder, described
from repro_runner.environments.catalog import Selection
from repro_runner.environments.interpreters import Interpreter
from repro_runner.environments.pins import read_python
from repro_runner.environments.planner import INTERPRETERS_TRIED, Plan
from repro_runner.environments.uv import Uv, UvError
from repro_runner.lab import BuildError, BuiltEnvironment, EnvironmentSpec, Progress


def build_nightly(builder: Builder, place: str, wanted: EnvironmentSpec, progress: Progress) -> BuiltEnvironment:
    """`place` is the index's address, or the environment's interpreter."""
    selection = builder.catalog.select(wanted.modules, wanted.package, wanted.helpers)
    if place.startswith("/"):
        match = builder.inspect(Path(place))
        if not match.has(selection):
            raise BuildError(f"The runner's environment for it lacks {' or '.join(selection.imported)}.")
        built = builder.from_ready_made(match, wanted, selection, progress)
    else:
        built = _from_index(builder, builder.uv.with_nightlies(place), wanted, selection, progress)
    return described(replace(built, notes=(), exact=True, ref="nightly"), selection, wanted)


def _from_index(
    builder: Builder, uv: Uv, wanted: EnvironmentSpec, selection: Selection, progress: Progress
) -> BuiltEnvironment:
    requirements = _requirements(builder, wanted, selection)
    for python in _pythons(builder, wanted)[:INTERPRETERS_TRIED]:
        try:
            versions = uv.resolve(python.path, python.version, requirements, None, {})
            if not Version(versions[selection.imported[0]]).is_prerelease:
                continue
            # Some indexes put each night's wheel under the same version.
            cache = builder.environments.through(uv, edition=str(datetime.now(UTC).date()))
            stored = cache.obtain(python, versions, progress, f"the nightly {selection.imported[0]}", is_trusted=False)
        except UvError:
            continue
        return builder.finish(Plan(python, versions, (), True), stored, wanted, selection, progress)
    # uv's own words would name the operator's index.
    raise BuildError("The runner's nightly index has no wheels of it that can be installed.")


def _requirements(builder: Builder, wanted: EnvironmentSpec, selection: Selection) -> list[str]:
    own, cuda = selection.packages[0], builder.cuda_for(wanted)
    flavours = {each: next((it for it in cuda.flavours if it in each.cuda), None) for each in selection.packages}
    # A bound that is itself a pre-release lets in those of that package alone.
    nightly = [own.name, *own.companions, *own.cuda.get(flavours[own] or "", {}).get("plugins", ())]
    return [
        *(f"{name}>=0.dev0" for name in nightly),
        *(name for each in selection.packages for name in (each.name, *each.companions, *each.undeclared)),
        *(line for each, flavour in flavours.items() if flavour for line in cuda.requirements(each, flavour)),
    ]


def _pythons(builder: Builder, wanted: EnvironmentSpec) -> list[Interpreter]:
    minor = (read_python(wanted.beside.versions["python"] if wanted.beside else None) or (99,))[0]
    return sorted(builder.interpreters.one_of_each_minor(), key=lambda python: (python.minor != minor, -python.minor))
