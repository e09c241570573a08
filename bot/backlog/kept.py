"""Results of earlier backlogs. Each is kept under a hash of all that could change it, so none is ever outdated."""

import hashlib
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

import classifiers
import repro_runner
from repro_runner.devices import device_for
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.job import Job
from repro_runner.lab import BuildError, Checkout, Release, SourceError
from repro_runner.local_lab import LocalLab
from repro_runner.result import Result
from repro_runner.source.repository import Repository

_UNUSED_DAYS = 90


class KeptResults:
    def __init__(self, lab: LocalLab, checkout: Checkout | None) -> None:
        self._lab = lab
        self._folder = lab.home / "cache" / "backlog"
        self._repository = Repository(checkout) if checkout else None
        self._newest: dict[str, Release | None] = {}

    def key(self, job: Job) -> str:
        """Raises NoIndexError, since nothing then says whether there is a new release."""
        settings = self._lab.settings
        releases = {name: release.version for name, release in self._releases(job).items()}
        gpus = self._lab.gpus() if device_for(job, self._lab) == "gpu" else ()
        # Nothing tells when a nightly index or a ready-made environment has changed.
        day = datetime.now(UTC).date() if settings.main or settings.environments else None
        machine = [settings.model_dump(mode="json", exclude={"cache_gb"}), gpus, day]
        return digest(_our_release(), job.model_dump(mode="json"), releases, self._commits(job), machine)

    def find(self, key: str) -> Result | None:
        path = self._folder / f"{key}.json"
        try:
            result = Result.model_validate(read_record(path))
        except ValidationError:
            return None
        with suppress(OSError):
            path.touch()
        return result

    def keep(self, key: str, job: Job, result: Result) -> None:
        # The lab remembers for some minutes what "latest" means, and so may have missed a release that the key has.
        newest = self._releases(job).get(name := result.package or "")
        is_new = newest and newest.released >= datetime.now(UTC).date() - timedelta(days=1)
        if not (newest and is_new) or any(run.versions.get(name) == newest.version for run in result.runs):
            write_record(self._folder / f"{key}.json", result.model_dump(mode="json"))

    def prune(self) -> None:
        for path in self._folder.glob("*.json"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _UNUSED_DAYS * 86_400:
                    path.unlink()

    def _releases(self, job: Job) -> dict[str, Release]:
        """The newest of each package that a verdict would be about."""
        found = {}
        for modules in (job.modules, *(each.repro.modules for each in job.alternatives)):
            with suppress(BuildError):
                for name in self._lab.builder.catalog.select(modules, job.package).essential:
                    if name not in self._newest:
                        releases = reversed(self._lab.releases(name, job.as_of))
                        self._newest[name] = next((each for each in releases if not each.yanked), None)
                    if newest := self._newest[name]:
                        found[name] = newest
        return found

    def _commits(self, job: Job) -> list[object]:
        if not (self._repository and job.source and job.package):
            return []
        try:
            named = [self._repository.resolve(ref.version) for ref in job.refs if ref.is_git]
            return [self._repository.default_branch, *named, *self._repository.releases(job.package).values()]
        except SourceError as error:
            # A result from releases alone holds only for as long as the repository cannot be had.
            return [str(error)]


@cache
def _our_release() -> str:
    """With the code that reads and judges, since every install from git has the same number."""
    code = hashlib.sha256()
    for package in (classifiers, repro_runner):
        for path in sorted(Path(package.__path__[0]).rglob("*")):
            if path.suffix in (".py", ".toml"):
                code.update(path.read_bytes())
    return f"{version('gpu-triage')} {code.hexdigest()}"
