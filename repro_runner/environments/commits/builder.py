"""From a commit to an environment: built and smoke-tested, or for a search only laid over a release's."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from repro_runner.environments.builder import Builder, described, with_real_modules
from repro_runner.environments.catalog import Selection
from repro_runner.environments.commits.building import Builds
from repro_runner.environments.commits.dependencies import Dependencies
from repro_runner.environments.commits.layout import Layout, find_layout
from repro_runner.environments.commits.overlay import Overlay
from repro_runner.environments.commits.wheel import Wheel
from repro_runner.environments.contents import Contents
from repro_runner.environments.interpreters import Interpreter
from repro_runner.environments.pins import is_same, read_pins, read_python
from repro_runner.environments.planner import INTERPRETERS_TRIED, usual_minor
from repro_runner.environments.records import digest
from repro_runner.environments.smoke import SmokeError, Subject, smoke_test
from repro_runner.environments.uv import ConflictError
from repro_runner.job import Job, Source
from repro_runner.lab import BuildError, BuiltEnvironment, EnvironmentSpec, NoIndexError, Progress, Runtime
from repro_runner.locks import once
from repro_runner.sandbox.sandbox import Sandbox
from repro_runner.source.repository import Entry, Repository
from repro_runner.source.store import Store
from repro_runner.source.tree import Files, files_of

Choice = tuple[Files, dict[str, str], Runtime]
"""The project's files, every version, and the environment beneath."""


class CommitBuilder:
    def __init__(
        self, builder: Builder, sandbox: Sandbox, repository: Repository, job: Job, source: Source, package: str
    ) -> None:
        self.package, self.repository = package, repository
        self._builder, self._sandbox, self._job, self._source = builder, sandbox, job, source
        self._dependencies = Dependencies(builder, sandbox, job.as_of)
        self._layout_of = once(self._find_layout)

    def build(self, wanted: EnvironmentSpec, sha: str, progress: Progress) -> BuiltEnvironment:
        """Raises BuildError or SourceError."""
        selection = self._builder.catalog.select(wanted.modules, self.package, wanted.helpers)
        entry, failure = self.repository.entry(sha), None
        choices = self._held if wanted.holds_the_rest else self._accepted
        for files, versions, beneath in choices(wanted, entry, selection, progress):
            overlay = Overlay(self._store, self._sandbox, files, beneath, versions["python"])
            overlay.compile(wanted.beside.runtime.imported if wanted.beside and wanted.beside.runtime else ())
            runtime = overlay.runtime
            if wanted.is_checked:
                try:
                    runtime = self._checked(overlay, wanted, entry, versions, selection, progress)
                except SmokeError as error:
                    failure = failure or error
                    continue
            pins = {name: it for name, it in read_pins(wanted.pins).items() if name in versions.keys() - {self.package}}
            moved = [name for name in pins if not is_same(pins[name], versions[name])]
            notes = tuple(f"{name} {versions[name]} stands in for {pins[name]}." for name in selection.leaders(moved))
            built = BuiltEnvironment(
                runtime.interpreter, versions, selection.imported, notes, True, runtime, commit=sha, ref=wanted.ref
            )
            return described(built, selection, wanted)
        raise failure or BuildError("No Python on this runner suits it.")

    @cached_property
    def _store(self) -> Store:
        return self._builder.store_for(self._source.key)

    @cached_property
    def _builds(self) -> Builds:
        parts = (self.repository, self._store, self._sandbox, self._dependencies)
        return Builds(self.package, *parts, self._source.build, self._job.limits)

    def _checked(
        self,
        overlay: Overlay,
        wanted: EnvironmentSpec,
        entry: Entry,
        versions: Mapping[str, str],
        selection: Selection,
        progress: Progress,
    ) -> Runtime:
        folder = self._store.folder / "records" / digest(entry.sha, dict(versions), wanted.holds_the_rest)
        folder.mkdir(parents=True, exist_ok=True)
        subject = Subject(f"{self.package} at {entry.sha[:7]}", overlay.runtime, folder, None)
        imported = smoke_test(self._sandbox, subject, with_real_modules(selection, overlay.runtime), wanted, progress)
        overlay.compile(imported)
        return replace(overlay.runtime, imported=imported | overlay.runtime.imported)

    def _accepted(
        self, wanted: EnvironmentSpec, entry: Entry, selection: Selection, progress: Progress
    ) -> Iterator[Choice]:
        """What the commit's wheel asks for. The environment that it is compared with comes first, if it will do."""
        beside, conflict, wheels = wanted.beside, None, list[Wheel]()
        pythons = (each for each in self._pythons(wanted, entry) if all(it.runs_on(each.version) for it in wheels))
        for python in islice(pythons, INTERPRETERS_TRIED):
            wheels.append(wheel := self._builds.wheel(entry, python, progress))
            if not wheel.runs_on(python.version):
                continue
            own = {self.package: _version(wanted, wheel.version, entry, self.package)}
            is_alike = beside and Version(beside.versions["python"]).minor == python.minor
            if (
                beside
                and beside.runtime
                and is_alike
                and wheel.accepts(beside.versions)
                and _hides(wheel, beside.runtime)
            ):
                yield wheel.files, {**beside.versions, **own}, beside.runtime
            days = (entry.day, None) if beside or wanted.is_of_its_day else (None, entry.day)
            try:
                for versions in self._dependencies.choices(wheel, python, wanted, selection, days):
                    runtime = self._dependencies.runtime(python, versions, wanted, progress)
                    yield wheel.files, {"python": python.version, **versions, **own}, runtime
                return
            except NoIndexError:
                match = self._dependencies.installed([*wheel.requires, *selection.imported[1:]])
                yield wheel.files, match.versions | own, match.runtime
                return
            except ConflictError as error:
                conflict = conflict or error
        if conflict:
            raise BuildError(f"Its dependencies cannot be installed. {conflict}")

    def _held(
        self, wanted: EnvironmentSpec, entry: Entry, selection: Selection, progress: Progress
    ) -> Iterator[Choice]:
        """Exactly the other packages of `beside`, whatever the commit asks for: a run shows whether they will do."""
        beside = wanted.beside
        assert beside, "there is nothing else to hold"
        assert beside.runtime, "it came from this lab"
        versions, beneath = {**beside.versions, **wanted.overrides}, beside.runtime
        if wanted.overrides:
            others = {name: version for name, version in versions.items() if name not in ("python", self.package)}
            beneath = self._dependencies.runtime(self._pythons(wanted, entry)[0], others, wanted, progress)
            beneath = replace(beneath, imported=beside.runtime.imported)
        layout = self._layout_of(beside.runtime.package_folders, beside.commit or self._tag_of(beside))
        if layout and (files := layout.installed(files_of(self.repository, entry.sha))):
            files = self._store.fetch(self.repository, files, self._job.limits.disk_mb << 20)
        else:
            files = self._builds.wheel(entry, self._pythons(wanted, entry)[0], progress).files
        yield files, versions | {self.package: _version(wanted, beside.version, entry, self.package)}, beneath

    def _find_layout(self, folders: tuple[Path, ...], sha: str | None) -> Layout | None:
        if not sha:
            return None
        installed = Contents(folders).files_of(self.package)
        return find_layout(
            {path: self._store.add(content) for path, content in installed}, files_of(self.repository, sha)
        )

    def _tag_of(self, built: BuiltEnvironment) -> str | None:
        tag = self.repository.releases(self.package).get(Version(built.version))
        return tag.sha if tag else None

    def _pythons(self, wanted: EnvironmentSpec, entry: Entry) -> list[Interpreter]:
        """One of each minor version that the commit allows, the nearest to the wanted one first."""
        stated = wanted.beside.versions["python"] if wanted.beside else wanted.python
        day = entry.day if wanted.is_of_its_day else wanted.as_of
        minor, micro = read_python(stated) or (usual_minor(day) if day else 99, None)
        allowed = SpecifierSet()
        with suppress(InvalidSpecifier, AttributeError, KeyError, TypeError):
            allowed = SpecifierSet(self._builds.metadata(entry.sha)["project"]["requires-python"])
        pythons = [it for it in self._builder.interpreters.one_of_each_minor((minor, micro)) if it.version in allowed]
        if not pythons:
            raise BuildError("No Python on this runner suits it.")
        return sorted(pythons, key=lambda python: (abs(python.minor - minor), -python.minor))


def _hides(wheel: Wheel, runtime: Runtime) -> bool:
    """A module that the commit has dropped would otherwise be imported from the release beneath it."""
    roots = {path.partition("/")[0].partition(".")[0] for path in wheel.files}
    return roots.issuperset(Contents((runtime.beneath or runtime).package_folders).modules_of(wheel.name))


def _version(wanted: EnvironmentSpec, stated: str, entry: Entry, package: str) -> str:
    """A tag is the release that it names. Any other commit must differ from every release."""
    return wanted.pins[package] if wanted.ref is None else f"{Version(stated).public}+g{entry.sha[:7]}"
