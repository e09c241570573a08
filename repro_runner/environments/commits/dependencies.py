"""Everything around a commit: the wheels that its build needs, and those that it runs on."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from packaging.version import Version

from classifiers.projects.registry import all_projects, normalise, project_named
from repro_runner.environments.builder import MOUNT, Builder
from repro_runner.environments.catalog import Selection
from repro_runner.environments.commits.wheel import Wheel, applying, are_met
from repro_runner.environments.cuda import CudaChoice
from repro_runner.environments.interpreters import Interpreter
from repro_runner.environments.pins import is_same, read_pins
from repro_runner.environments.ready_made import ReadyMade
from repro_runner.environments.smoke import SmokeError, Subject, smoke_test
from repro_runner.environments.uv import ConflictError
from repro_runner.lab import BuildError, EnvironmentSpec, NoIndexError, Progress, Runtime
from repro_runner.sandbox.sandbox import Sandbox


@dataclass(frozen=True)
class Dependencies:
    builder: Builder
    sandbox: Sandbox
    as_of: date | None

    def for_a_build(self, python: Interpreter, requires: Sequence[str], day: date, progress: Progress) -> Runtime:
        """Of the commit's day, since new build tools refuse old projects."""
        versions: dict[str, str] = {}
        if requires:
            try:
                versions = self._resolve(python, requires, day)
            except ConflictError:
                versions = self._resolve(python, requires, None)
            except NoIndexError:
                return self.installed(requires).runtime
        stored = self.builder.environments.obtain(python, versions, progress, "the build's tools", is_trusted=False)
        return self.builder.runtime_of(python, stored)

    def installed(self, requires: Iterable[str]) -> ReadyMade:
        """For a runner with no index."""
        needs = list(requires)
        for each in (*self.builder.declared, self.builder.own):
            if are_met(needs, each.versions):
                return each
        raise BuildError(f"This runner uses no package index, and no environment has {', '.join(needs)[:200]}.")

    def choices(
        self,
        wheel: Wheel,
        python: Interpreter,
        wanted: EnvironmentSpec,
        selection: Selection,
        days: Sequence[date | None],
    ) -> Iterator[dict[str, str]]:
        """What the wheel could run on, as of each day in turn. Raises ConflictError if there is nothing."""
        seen: list[dict[str, str]] = []
        conflict = ConflictError()
        with tempfile.TemporaryDirectory() as folder:
            requirements = self._requirements(wheel, python, wheel.write_stub(Path(folder)), wanted, selection)
            for day in dict.fromkeys(days):
                try:
                    versions = self._with_pins(python, requirements, day, read_pins(wanted.pins))
                except ConflictError as error:
                    conflict = ConflictError(str(error).replace(folder, "..."))
                    continue
                if versions not in seen:
                    seen.append(versions)
                    yield versions
        if not seen:
            raise conflict

    def runtime(
        self, python: Interpreter, versions: Mapping[str, str], wanted: EnvironmentSpec, progress: Progress
    ) -> Runtime:
        """The project may have chosen any of them, so the environment lends no bytecode."""
        stored = self.builder.environments.obtain(python, versions, progress, "its dependencies", is_trusted=False)
        runtime = self.builder.runtime_of(python, stored)
        known = tuple(it for it in all_projects() if it.is_allowed and {it.name, it.framework} <= versions.keys())
        # Only for their bytecode, which must be made before the project's code is in reach.
        with suppress(SmokeError):
            subject = Subject("its dependencies", runtime, stored.folder, MOUNT)
            if known:
                smoke_test(self.sandbox, subject, Selection((), known), replace(wanted, cuda=None), progress)
        return runtime

    def _requirements(
        self, wheel: Wheel, python: Interpreter, stub: Path, wanted: EnvironmentSpec, selection: Selection
    ) -> list[str]:
        cuda: CudaChoice = self.builder.cuda_for(wanted)
        own, *others = selection.packages
        extra = own.cuda.get(cuda.flavour_of(own, Version(wheel.version).base_version) or "", {}).get("extra")
        requirements = [f"{own.name}{f'[{extra}]' if extra else ''} @ {stub.as_uri()}", *(cuda.caps if extra else ())]
        requirements += [name for each in others for name in (each.name, *each.companions, *each.undeclared)]
        for project in (
            *others,
            *(project_named(normalise(each.name)) for each in applying(wheel.requires, python.version)),
        ):
            if flavour := next((each for each in cuda.flavours if each in project.cuda), None):
                requirements += cuda.requirements(project, flavour)
        return [*requirements, *own.undeclared]

    def _with_pins(
        self, python: Interpreter, requirements: list[str], day: date | None, pins: Mapping[str, Version]
    ) -> dict[str, str]:
        """With as many of the reporter's versions as fit."""
        versions = self._resolve(python, requirements, day)
        kept: dict[str, Version] = {}
        for name in [name for name in pins if name in versions]:
            trial = kept | {name: pins[name]}
            with suppress(ConflictError):
                if not is_same(pins[name], versions.get(name, "0")):
                    pinned = [f"{each}=={version.public}" for each, version in trial.items()]
                    undated = [each for pin in trial for each in (pin, *project_named(pin).companions)]
                    versions = self._resolve(python, [*requirements, *pinned], day, undated)
                kept = trial
        return versions

    def _resolve(
        self, python: Interpreter, requirements: Sequence[str], day: date | None, undated: Sequence[str] = ()
    ) -> dict[str, str]:
        until = min(filter(None, (day, self.as_of)), default=None)
        later = dict.fromkeys(undated, self.as_of)
        return self.builder.uv.resolve(python.path, python.version, requirements, until, later)
