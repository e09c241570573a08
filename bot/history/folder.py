"""Where a repository's history lives."""

from dataclasses import dataclass
from pathlib import Path

from bot.github.reference import is_repo_name
from classifiers.errors import TriageError


class UnusableError(TriageError):
    """A stored file that this release cannot use."""


class DamagedError(UnusableError):
    """The next training mends it."""

    def __init__(self, path: Path, fault: str) -> None:
        repo = "/".join(path.parent.parts[-2:])
        super().__init__(f"{path} {fault}, so nothing learned is used: `triage train {repo}` mends it.")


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
    def is_trained(self) -> bool:
        return self.index.exists() or self.labels.exists()

    @property
    def damage_mark(self) -> Path:
        """There from when the App asks for a training to mend the history, until one has ended well."""
        return self.path / "damaged"

    @property
    def lock(self) -> Path:
        """Outside the folder, so that it can be held while the folder is deleted. No owner's name starts with a dot."""
        return self.home / "history" / ".locks" / f"{self.repo.replace('/', '+')}.lock"
