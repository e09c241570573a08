"""This server's mirrors of the repositories that it is installed on. They are a cache, fetched when a job asks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Engine, select

from bot import clones
from bot.app.events import ids_of
from bot.app.pacing import Pacer
from bot.app.store import repository_is
from bot.database.tables import repositories
from bot.github.app import GitHubApp
from bot.github.errors import GitHubError, RateLimitedError
from bot.github.mirror import NOT_FETCHED, update_mirror
from repro_runner.job import Job
from repro_runner.lab import SourceError


@dataclass(frozen=True)
class Mirrors:
    cache: Path
    most_mb: int
    app: GitHubApp
    engine: Engine
    pacer: Pacer

    @contextmanager
    def open(self, issue_key: str, job: Job) -> Iterator[Path]:
        """Which repository is decided by where the job was queued, and never by a runner's word."""
        installation, repository, number = ids_of(issue_key)
        folder = self._folder(installation, repository)
        with clones.reading(folder):
            self._update(installation, repository, folder, [number] if job.proposal else [])
            if job.proposal and len(clones.held(folder, [job.proposal.base, job.proposal.head])) < 2:
                raise SourceError("The commit that was approved is no longer in the pull request.")
            yield folder

    def prune(self) -> None:
        """Deletes the mirrors that are old, or whose repository was removed. One that is in use goes next time."""
        found = set(self.cache.glob("*.git"))
        if found:
            with self.engine.connect() as connection:
                rows = connection.execute(select(repositories.c.installation, repositories.c.id)).all()
            removed = found - {self._folder(*row) for row in rows}
            clones.evict(self.cache, self.most_mb, lambda folder: folder not in removed)

    def _update(self, installation: int, repository: int, folder: Path, pulls: list[int]) -> None:
        with self.engine.connect() as connection:
            name = connection.scalar(select(repositories.c.name).where(repository_is(installation, repository)))
        if name is None or self.pacer.paused_for(installation):
            raise SourceError(NOT_FETCHED)
        try:
            with self.app.installation(installation) as github:
                # After a renaming, the name that we know may be another repository's.
                if github.repository(name).id != repository:
                    raise SourceError(NOT_FETCHED)
                update_mirror(github, name, folder, self.most_mb, pulls)
        except GitHubError as error:
            if isinstance(error, RateLimitedError):
                self.pacer.pause(installation, error.retry_after)
            raise SourceError(NOT_FETCHED) from None

    def _folder(self, installation: int, repository: int) -> Path:
        return self.cache / f"{installation}-{repository}.git"
