"""The repository that the command line builds commits from: the user's own, or a mirror of the one on GitHub."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.policy.published import package_in
from classifiers.errors import TriageError
from repro_runner.lab import Checkout, SourceError
from repro_runner.source.git import git
from repro_runner.source.repository import Repository

_ON_GITHUB = re.compile(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", re.ASCII)


@dataclass(frozen=True)
class Origin:
    checkout: Checkout
    key: str
    repo: str | None
    url: str | None


class LocalCheckout:
    def __init__(self, path: Path) -> None:
        self._path, self._repository = path, Repository(lambda: path)
        try:
            self._main = self._repository.default_branch.sha
        except SourceError as error:
            raise TriageError(
                f"--checkout takes the top folder of a git repository, and {path} is none. {error}"
            ) from None

    def package(self, folder: str) -> str | None:
        read = partial(self._repository.read, self._main)
        return package_in(lambda name: read(Path(folder, name).as_posix()))

    def commit(self, name: str) -> str:
        if not (sha := self._repository.resolve(name)):
            raise TriageError(f"{self._path} has no branch, tag or commit {name[:60]!r}.")
        return sha

    def origin(self) -> Origin:
        folder, repo = self._repository.folder(), None
        with suppress(SourceError):
            found = _ON_GITHUB.search(git(folder, "config", "remote.origin.url").decode(errors="replace").strip())
            repo = found[1] if found else None
        return Origin(lambda: self._path, str(folder.resolve()), repo, repo and f"https://github.com/{repo}")
