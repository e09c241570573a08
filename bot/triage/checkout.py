"""The repository that the command line builds commits from: the user's own, or a mirror of the one on GitHub."""

import re
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from bot.policy.published import package_in
from classifiers.errors import TriageError
from repro_runner.lab import Checkout, Progress, SourceError
from repro_runner.locks import Lock, once
from repro_runner.source.git import git
from repro_runner.source.repository import Repository

if TYPE_CHECKING:
    from bot.github.client import GitHub
    from bot.settings import Settings

_ON_GITHUB = re.compile(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", re.ASCII)


@dataclass(frozen=True)
class Origin:
    checkout: Checkout
    key: str
    repo: str | None
    url: str | None


def mirror_of(github: "GitHub", repo: str, settings: "Settings", progress: Progress) -> Origin:
    """Nothing is fetched until a commit is wanted, and then only once for all the issues of one command."""
    from bot import clones
    from bot.github.hosts import web_of
    from bot.github.mirror import update_mirror

    url = f"{web_of(github.transport.api_url)}/{repo}"
    folder = settings.home / "cache" / "mirrors" / f"{sha256(url.lower().encode()).hexdigest()[:20]}.git"

    @once
    def fetched() -> tuple[Path, Lock]:
        progress(f"Fetching {repo}")
        in_use = clones.reading(folder)
        clones.evict(folder.parent, settings.source_mb)
        update_mirror(github, repo, folder, settings.source_mb)
        return folder, in_use

    # A repository remembers a failed fetch too, which would otherwise be tried again for every issue.
    return Origin(Repository(lambda: fetched()[0]).folder, url.lower(), repo, url)


class LocalCheckout:
    def __init__(self, path: Path) -> None:
        self._path, self._repository = path, Repository(lambda: path)
        try:
            self._main = self._repository.default_branch.sha
        except SourceError as error:
            raise TriageError(
                f"--checkout takes the top folder of a git repository, and {path} is none. {error}"
            ) from None

    def package(self, folder: str) -> str:
        if name := package_in(lambda file: self._repository.read(self._main, Path(folder, file).as_posix())):
            return name
        raise TriageError(f"The metadata in {self._path} names no package. Give --package.")

    def commit(self, name: str) -> str:
        if not (sha := self._repository.resolve(name)):
            raise TriageError(f"{self._path} has no branch, tag or commit {name[:60]!r}.")
        return sha

    def origin(self, remote: Origin | None = None) -> Origin:
        """`remote` is the issue's repository, which a clone of a fork would not name."""
        folder, repo = self._repository.folder(), None
        if remote:
            return Origin(lambda: self._path, str(folder.resolve()), remote.repo, remote.url)
        with suppress(SourceError):
            found = _ON_GITHUB.search(git(folder, "config", "remote.origin.url").decode(errors="replace").strip())
            repo = found[1] if found else None
        return Origin(lambda: self._path, str(folder.resolve()), repo, repo and f"https://github.com/{repo}")
