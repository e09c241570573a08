"""From what is wanted to an environment that has passed its smoke test."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path

from classifiers.projects.project import Project
from classifiers.projects.registry import is_package_name, project_named
from repro_runner.environments import ready_made
from repro_runner.environments.bytecode import site_packages
from repro_runner.environments.cache import EnvironmentCache, Stored
from repro_runner.environments.catalog import Catalog, Selection, not_allowed
from repro_runner.environments.contents import Contents
from repro_runner.environments.cuda import CudaChoice, choose_cuda
from repro_runner.environments.index import FRESH_SECONDS, Index
from repro_runner.environments.interpreters import Interpreter, Interpreters, linked_prefixes, prefix_mounts
from repro_runner.environments.pins import read_pins
from repro_runner.environments.planner import Plan, Planner, Tools
from repro_runner.environments.ready_made import ReadyMade
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.environments.smoke import SmokeError, Subject, smoke_test
from repro_runner.environments.uv import Uv
from repro_runner.lab import BuildError, BuiltEnvironment, EnvironmentSpec, NoIndexError, Progress, Runtime
from repro_runner.sandbox.bubblewrap import find_bubblewrap
from repro_runner.sandbox.sandbox import Sandbox
from repro_runner.settings import RunnerSettings
from repro_runner.source.store import Store

# Every built environment appears here, so that no traceback tells where this machine keeps its state.
MOUNT = Path("/env")
BYTECODE = Path("/bytecode")
PLANS_TRIED = 3
PACKAGES_ADDED = 4
SETTLED_SECONDS = 24 * 3600
# What was built from source may take this much on top of the quota.
SOURCE_SHARE = 0.1


class Builder:
    def __init__(
        self, cache: Path, settings: RunnerSettings, index: Index, sandbox: Sandbox, private: Sequence[Path]
    ) -> None:
        self.index = index
        self.uv = uv = Uv(cache / "uv", index)
        self.catalog = Catalog(settings.extra_packages, any_package=settings.any_package)
        self.interpreters = Interpreters(cache / "pythons", uv)
        self.environments = EnvironmentCache(cache, uv, int(settings.cache_gb * 2**30))
        self._tools = Tools(self.index, uv, self.interpreters, settings.python_downloads)
        self._cache = cache
        self._settings = settings
        self._sandbox = sandbox
        self._private = private

    @cached_property
    def declared(self) -> list[ReadyMade]:
        return [self.inspect(python.absolute()) for python in self._settings.environments]

    @cached_property
    def own(self) -> ReadyMade:
        return self.inspect(Path(sys.executable))

    def build(self, wanted: EnvironmentSpec, progress: Progress) -> BuiltEnvironment:
        find_bubblewrap()
        selection = self.catalog.select(wanted.modules, wanted.package, wanted.helpers)
        for _ in range(PACKAGES_ADDED):
            try:
                built = self._build(wanted, selection, progress)
            except SmokeError as error:
                if not error.lacks or not (added := self._providers([error.lacks], error.runtime, selection)):
                    raise
            else:
                lacking = _lacking(selection, built)
                added = self._providers(lacking, built.runtime, selection)
                # A helper that only another release asks for is left out.
                if not added and (needed := [module for module in lacking if module not in wanted.helpers]):
                    raise not_allowed(needed)
                if not added:
                    return described(built, selection, wanted)
            selection = selection.with_packages(added)
        raise BuildError(f"{selection.imported[0]} needs too many packages that it does not declare.")

    def _providers(self, modules: Sequence[str], runtime: Runtime | None, selection: Selection) -> list[Project]:
        """Allowed packages, or those that the selected ones ask for."""
        contents, selected, found = _contents(runtime), [package.name for package in selection.packages], []
        for module in modules:
            project = self.catalog.provider(module)
            if not project and self._settings.any_package and selected and is_package_name(module):
                is_vouched_for = contents.lists(selected, module) or contents.imports(selected[0], module)
                project = project_named(module) if is_vouched_for else None
            if project and project.name not in selected:
                found.append(project)
        return found

    def _build(self, wanted: EnvironmentSpec, selection: Selection, progress: Progress) -> BuiltEnvironment:
        if not read_pins(wanted.pins).keys().isdisjoint(selection.imported):
            match = ready_made.closest(self.declared, wanted, selection)
            if match and not match.differences(wanted, selection) and (match.flavours or not wanted.cuda):
                return self.from_ready_made(match, wanted, selection, progress)
        try:
            return self._from_index(wanted, selection, progress)
        except NoIndexError as error:
            match = ready_made.closest(self.declared, wanted, selection)
            match = match or ready_made.closest([self.own], wanted, selection)
            if not match:
                raise BuildError(f"{error} No installed environment has {' and '.join(selection.imported)}.") from None
        built = self.from_ready_made(match, wanted, selection, progress)
        return replace(built, notes=("No package index is in reach.", *built.notes))

    def inspect(self, python: Path) -> ReadyMade:
        return ready_made.inspect(python, self._private, self.catalog.gpu_only)

    def _from_index(self, wanted: EnvironmentSpec, selection: Selection, progress: Progress) -> BuiltEnvironment:
        cuda = self.cuda_for(wanted)
        memo = (
            self._cache
            / "plans"
            / f"{digest(_key(wanted), selection.imported, selection.packages, cuda, self._settings.index_url)}.json"
        )
        settled = bool(wanted.as_of and wanted.as_of < datetime.now(UTC).date())
        settled |= read_pins(wanted.pins).keys() >= set(selection.imported[:1])
        if remembered := self._recall(memo, SETTLED_SECONDS if settled else FRESH_SECONDS):
            return self.finish(*remembered, wanted, selection, progress)
        progress("Choosing versions")
        failures: list[SmokeError] = []
        essentials = set()
        try:
            plans = Planner(self._tools, wanted, selection, cuda).plans()
            for plan in islice(plans, PLANS_TRIED * len(cuda.fall_backs())):
                plan = _overridden(plan, wanted)
                essentials.add(tuple(map(plan.versions.get, selection.essential)))
                # A stand-in would hide that the reporter's own versions do not work together.
                if len(essentials) > 1:
                    break
                title, is_trusted = _title(plan, selection), all(each.is_allowed for each in selection.packages)
                stored = self.environments.obtain(
                    plan.interpreter, plan.versions, progress, title, is_trusted=is_trusted
                )
                if stored.is_new and not wanted.is_checked:
                    return _built(plan, stored, selection, self.runtime_of(plan.interpreter, stored))
                try:
                    built = self.finish(plan, stored, wanted, selection, progress)
                except SmokeError as error:
                    if error.lacks and self._providers([error.lacks], error.runtime, selection):
                        raise
                    failures.append(error)
                    continue
                write_record(memo, asdict(plan) | {"interpreter": _as_row(plan.interpreter)})
                return built
        except NoIndexError:
            if settled and (remembered := self._recall(memo, None)):
                return self.finish(*remembered, wanted, selection, progress)
            raise
        raise failures[0]

    def _recall(self, memo: Path, max_age: float | None) -> tuple[Plan, Stored] | None:
        """A plan that was made before, if its environment is still there. This spares the index and the resolver."""
        if not (record := read_record(memo, max_age)):
            return None
        minor, micro, path, prefix = record["interpreter"]
        python = Interpreter(minor, micro, Path(path), Path(prefix))
        stored = self.environments.find(python, record["versions"]) if python.path.exists() else None
        return (Plan(python, record["versions"], tuple(record["notes"]), record["exact"]), stored) if stored else None

    def finish(
        self, plan: Plan, stored: Stored, wanted: EnvironmentSpec, selection: Selection, progress: Progress
    ) -> BuiltEnvironment:
        runtime = self.runtime_of(plan.interpreter, stored)
        subject = Subject(_title(plan, selection), runtime, stored.folder, MOUNT)
        imported = smoke_test(self._sandbox, subject, with_real_modules(selection, runtime), wanted, progress)
        return _built(plan, stored, selection, replace(runtime, imported=imported))

    def cuda_for(self, wanted: EnvironmentSpec) -> CudaChoice:
        return choose_cuda([card.gpu for card in self._sandbox.cards] if wanted.cuda else (), wanted.cuda)

    def store_for(self, key: str) -> Store:
        return Store(self._cache / "builds", key, int(self._settings.cache_gb * SOURCE_SHARE * 2**30))

    def runtime_of(self, python: Interpreter, stored: Stored) -> Runtime:
        return Runtime(
            python=MOUNT / "bin" / "python",
            mounts={MOUNT: stored.venv}
            | prefix_mounts(python.prefix, python.path.parent.parent, *linked_prefixes(stored.venv / "bin" / "python")),
            package_folders=tuple(filter(None, [site_packages(stored.venv)])),
            gpu_only=self.catalog.gpu_only,
            lease=stored.lease,
        )

    def from_ready_made(
        self, match: ReadyMade, wanted: EnvironmentSpec, selection: Selection, progress: Progress
    ) -> BuiltEnvironment:
        folder = self._cache / "ready-made" / digest(match.runtime.python, match.versions)
        (folder / "bytecode").mkdir(parents=True, exist_ok=True)
        runtime = match.runtime
        if match.lacks_bytecode(selection):
            runtime = replace(runtime, mounts={**runtime.mounts, BYTECODE: folder / "bytecode"}, bytecode=BYTECODE)
        title = f"the installed {_named(match.versions, selection.imported)}"
        subject = Subject(title, runtime, folder, runtime.bytecode)
        imported = smoke_test(self._sandbox, subject, with_real_modules(selection, runtime), wanted, progress)
        runtime = replace(runtime, imported=imported)
        notes = (f"The run used {title}, not an environment built for it.", *match.differences(wanted, selection))
        # With no pins the latest is wanted, and nothing says that what is installed is the latest.
        exact = bool(wanted.pins) and not match.moved(wanted, selection)
        return BuiltEnvironment(runtime.python, match.versions, selection.imported, notes, exact, runtime)


def _built(plan: Plan, stored: Stored, selection: Selection, runtime: Runtime) -> BuiltEnvironment:
    python, versions = stored.venv / "bin" / "python", {"python": plan.interpreter.version, **plan.versions}
    return BuiltEnvironment(python, versions, selection.imported, plan.notes, plan.exact, runtime)


def _contents(runtime: Runtime | None) -> Contents:
    return Contents(runtime.package_folders if runtime else ())


def _lacking(selection: Selection, built: BuiltEnvironment) -> list[str]:
    contents = _contents(built.runtime)
    return [module for module in selection.unlisted if not contents.provider(module)]


def with_real_modules(selection: Selection, runtime: Runtime | None) -> Selection:
    """The name of a package with no profile is only a guess at its module."""
    contents = _contents(runtime)
    packages = (
        each if each.is_allowed else replace(each, modules=contents.modules_of(each.name) or each.modules)
        for each in selection.packages
    )
    return replace(selection, packages=tuple(packages))


def described(built: BuiltEnvironment, selection: Selection, wanted: EnvironmentSpec) -> BuiltEnvironment:
    """With the modules through which a script can reach the package at fault."""
    if not selection.imported:
        return built
    name, contents = selection.imported[0], _contents(built.runtime)
    own = next(each.modules for each in with_real_modules(selection, built.runtime).packages if each.name == name)
    others = wanted.modules if set(own).isdisjoint(wanted.modules) else ()
    dependent = [module for module in others if contents.depends_on(contents.provider(module) or "", name)]
    return replace(built, own_modules=tuple(own), dependent_modules=tuple(dependent))


def _key(wanted: EnvironmentSpec) -> list[object]:
    return [read_pins(wanted.pins), wanted.python, wanted.cuda, wanted.as_of, dict(wanted.overrides)]


def _overridden(plan: Plan, wanted: EnvironmentSpec) -> Plan:
    return replace(plan, versions={name: wanted.overrides.get(name, it) for name, it in plan.versions.items()})


def _as_row(python: Interpreter) -> list[object]:
    return [python.minor, python.micro, str(python.path), str(python.prefix)]


def _named(versions: Mapping[str, str], names: Sequence[str]) -> str:
    return ", ".join(f"{name} {versions[name]}" for name in names[:3]) or "standard library"


def _title(plan: Plan, selection: Selection) -> str:
    return f"{_named(plan.versions, selection.imported)} on Python {plan.interpreter.version}"
