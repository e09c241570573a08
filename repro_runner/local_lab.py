"""The lab on this machine: environments built with uv, scripts run under bubblewrap."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from copy import copy
from dataclasses import replace
from datetime import date
from pathlib import Path

from packaging.utils import canonicalize_name

from classifiers.projects.registry import normalise, project_named
from repro_runner.environments.builder import Builder
from repro_runner.environments.commits.builder import CommitBuilder
from repro_runner.environments.commits.releases import as_a_commit, named_commit, tagged_releases
from repro_runner.environments.index import Index
from repro_runner.environments.nightly import build_nightly
from repro_runner.job import Job
from repro_runner.lab import (
    BuildError,
    BuiltEnvironment,
    Checkout,
    EnvironmentSpec,
    Execution,
    Gpu,
    NoIndexError,
    Progress,
    Release,
    RunRequest,
    Runtime,
    WarmRun,
    machine_faults,
)
from repro_runner.sandbox.sandbox import Sandbox
from repro_runner.settings import RunnerSettings
from repro_runner.source.repository import Repository

CHECKOUT = Path(__file__).resolve().parent.parent


class LocalLab:
    def __init__(self, home: Path, settings: RunnerSettings, *, awaits_index: bool = False) -> None:
        home = home.resolve()
        private = [home, Path.home(), *([CHECKOUT] if (CHECKOUT / "pyproject.toml").exists() else [])]
        self.home = home
        self.settings = settings
        self.sandbox = Sandbox(private)
        self.index = Index(settings.index_url, home / "cache" / "releases", is_awaited=awaits_index)
        self.builder = Builder(home / "cache", settings, self.index, self.sandbox, private)
        self._nightlies = {normalise(name): place for name, place in settings.main.items()}
        self._commits: CommitBuilder | None = None

    def with_source(self, job: Job, checkout: Checkout) -> "LocalLab":
        assert job.source, "only such a job has commits"
        assert job.package, "a source is that of a package"
        other, source, package = copy(self), job.source, project_named(job.package).name
        job = job.but(limits=job.limits.tightened(self.settings.limits))
        other._commits = CommitBuilder(self.builder, self.sandbox, Repository(checkout), job, source, package)
        return other

    def has_nightly(self, package: str) -> bool:
        return package in self._nightlies

    def gpus(self) -> Sequence[Gpu]:
        return [card.gpu for card in self.sandbox.cards]

    def packages_for(self, modules: Sequence[str]) -> tuple[str, ...]:
        return self.builder.catalog.select(modules).imported

    def releases(self, package: str, as_of: date | None) -> Sequence[Release]:
        name = canonicalize_name(package)
        if not (oldest := self.builder.catalog.oldest(name)):
            raise BuildError(f"{package[:40]!r} is not on this runner's allow-list.")
        if commits := self._unless_indexed(name):
            return tagged_releases(commits.repository, name, as_of)
        return [wheels.as_release() for wheels in self.index.wheels(name, as_of, oldest)]

    def build(self, wanted: EnvironmentSpec, progress: Progress) -> BuiltEnvironment:
        try:
            with machine_faults():
                return self._build(wanted, progress)
        except OSError as error:
            if error.errno is None:  # Not the system's: `progress` may raise anything.
                raise
            raise BuildError(f"Its files cannot be laid out: {error.strerror}.") from error

    def run(self, built: BuiltEnvironment, request: RunRequest) -> Execution:
        return self.sandbox.run(_runtime(built), self._capped(request))

    def warm(self, built: BuiltEnvironment, request: RunRequest) -> AbstractContextManager[WarmRun]:
        return self.sandbox.warm(_runtime(built), self._capped(request))

    def _build(self, wanted: EnvironmentSpec, progress: Progress) -> BuiltEnvironment:
        if wanted.is_nightly:
            return build_nightly(self.builder, self._nightlies[wanted.package or ""], wanted, progress)
        if not (commits := self._commits):
            return self.builder.build(wanted, progress)
        if wanted.commit:
            return commits.build(wanted, wanted.commit, progress)
        # Where that commit cannot be had, a release stands in for it and the replay says so.
        with suppress(BuildError, NoIndexError):
            if wanted.development_version and (sha := named_commit(commits.repository, wanted.development_version)):
                return commits.build(replace(wanted, ref=sha[:7], is_of_its_day=True), sha, progress)
        if not self._unless_indexed(commits.package):
            return self.builder.build(wanted, progress)
        wanted, note = as_a_commit(commits.repository, commits.package, wanted)
        built = commits.build(wanted, wanted.commit or "", progress)
        return replace(built, notes=(note, *built.notes), exact=False) if note else built

    def _unless_indexed(self, package: str) -> CommitBuilder | None:
        """What builds the releases of a project that has no wheel on the index."""
        commits = self._commits
        if not commits or package != commits.package or not self.builder.catalog.oldest(package):
            return None
        if self.settings.index_url == "none":
            return None if any(package in it.versions for it in (*self.builder.declared, self.builder.own)) else commits
        with suppress(NoIndexError):
            return None if self.index.wheels(package, None) else commits
        return None

    def _capped(self, request: RunRequest) -> RunRequest:
        return replace(request, limits=request.limits.tightened(self.settings.limits))


def _runtime(built: BuiltEnvironment) -> Runtime:
    if built.runtime is None:
        raise ValueError("This environment did not come from a local lab.")
    return built.runtime


def open_lab(home: Path, settings: RunnerSettings | None = None, *, awaits_index: bool = False) -> LocalLab:
    """Touches neither the disk nor the network until it is used.

    With `awaits_index`, an outage of the index is a MachineError. Otherwise installed environments stand in.
    """
    return LocalLab(home, settings or RunnerSettings(), awaits_index=awaits_index)
