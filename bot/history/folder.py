"""Where a repository's history lives."""

from dataclasses import dataclass
from pathlib import Path

from bot.github.reference import is_repo_name
from classifiers.errors import TriageError


class UnusableError(TriageError):
    """A stored file that this release cannot use."""


class NewerFormatError(UnusableError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer release of gpu-triage: upgrade to use it.")


@dataclass(frozen=True, slots=True)
class HistoryFolder:
    home: Path
    repo: str

    @classmethod
    def of(cls, home: Path, repo: str) -> "HistoryFolder":
        if not is_repo_name(repo):
            raise TriageError(f"{repo[:120]!r} is not a repository's name: write it as OWNER/REPO.")
        # GitHub ignores case in names.
        return cls(home, repo.lower())

    @property
    def path(self) -> Path:
        return self.home / "history" / self.repo

    @property
    def issues(self) -> Path:
        return self.path / "issues.sqlite"

    @property
    def labels(self) -> Path:
        return self.path / "labels.npz"

    @property
    def index(self) -> Path:
        return self.path / "index.npz"

    @property
    def lock(self) -> Path:
        """Outside the folder, so that it can be held while the folder is deleted. No owner's name starts with a dot."""
        return self.home / "history" / ".locks" / f"{self.repo.replace('/', '+')}.lock"
