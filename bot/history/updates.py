"""Everything that changes a repository's history. Each function is safe across threads and processes, and to repeat.

Training takes minutes and belongs in a background job. The `record_*` functions take milliseconds, do not wait
for a training, and do nothing for a repository whose first training has not begun.
"""

import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from bot.github.client import GitHub
from bot.github.models import RemoteIssue
from bot.history.fetching import as_record, fetch_history
from bot.history.folder import HistoryFolder, UnusableError
from bot.history.progress import CountedProgress, quietly
from bot.history.repair import repair_store
from bot.history.store import HistoryStore, PastIssue, create_store, open_store
from bot.policy.model import Policy
from classifiers.errors import TriageError
from classifiers.issue import Issue
from classifiers.text.blocks import split_issue

if TYPE_CHECKING:
    from bot.history.training import Training

_BATCH = 500


def renamed_labels(policy: Policy) -> set[str]:
    """The repository's own names for our labels: the `ours` of a training."""
    return {name for name in policy.labels.values() if name}


def train_from_github(
    home: Path, repo: str, github: GitHub, ours: Collection[str] = (), progress: CountedProgress = quietly
) -> "Training":
    """Fetches what changed, then trains. After a `GitHubError`, calling it again resumes the fetch.

    `ours` names labels not to learn, beside those that start with `triage: `.
    """
    folder, identity = HistoryFolder.of(home, repo), github.repository(repo).id
    with _locked(folder):
        repair = repair_store(folder)
        with _created(folder) as store:
            same_repository = store.note("id") in (None, identity)
        if not same_repository:
            # The name has passed to another repository.
            _delete(folder)
        with _created(folder) as store:
            store.set_note("id", identity)
            fetch_history(github, repo, store, progress)
            return replace(_train(folder, store, ours, progress), repair=repair)


def train_from_issues(
    home: Path, repo: str, issues: Iterable[Issue], ours: Collection[str] = (), progress: CountedProgress = quietly
) -> "Training":
    """Adds the issues to the history, in place of any with the same numbers, then trains."""
    folder, records, done = HistoryFolder.of(home, repo), map(PastIssue, issues), 0
    with _locked(folder):
        repair = repair_store(folder)
        with _created(folder) as store:
            while batch := list(islice(records, _BATCH)):
                store.put(batch)
                done += len(batch)
                progress("Importing issues", done, None)
            return replace(_train(folder, store, ours, progress), repair=repair)


def record_issue(home: Path, repo: str, remote: RemoteIssue) -> None:
    """For every `issues` event but a deletion or a transfer: keeps the text, the labels and the state current."""
    if remote.pull_request is not None:
        return
    record = as_record(remote)

    def change(store: HistoryStore) -> None:
        from classifiers.learning.likeness import likeness_bag

        store.put_recent(record, likeness_bag(split_issue(record.issue)).to_bytes())

    _change(home, repo, change)


def remove_issue(home: Path, repo: str, number: int) -> None:
    """For an issue that was deleted or transferred."""
    _change(home, repo, lambda store: store.remove(number))


def record_applied_labels(home: Path, repo: str, number: int, labels: Collection[str]) -> None:
    """For learned labels that we put on, so that the model is never trained or measured on its own guesses."""
    _change(home, repo, lambda store: store.mark(number, labels, "applied"))


def record_removed_label(home: Path, repo: str, number: int, label: str) -> None:
    """For a label that a person took off: it is not offered there again, and counts as a correction."""
    _change(home, repo, lambda store: store.mark(number, [label], "removed"))


def record_fix(home: Path, repo: str, number: int, release: str | None) -> None:
    """`release` is such as "jax 0.11.0". None takes an earlier claim back."""
    _change(home, repo, lambda store: store.set_fix(number, release))


def forget_repository(home: Path, repo: str) -> None:
    """Deletes the history and the models, once a training in progress has ended."""
    folder = HistoryFolder.of(home, repo)
    with _locked(folder):
        _delete(folder)


def _train(folder: HistoryFolder, store: HistoryStore, ours: Collection[str], progress: CountedProgress) -> "Training":
    from bot.history.training import train

    return train(folder, store, ours, progress)


def _change(home: Path, repo: str, change: Callable[[HistoryStore], None]) -> None:
    folder = HistoryFolder.of(home, repo)
    try:
        with open_store(folder) as store:
            change(store)
    except UnusableError:
        if folder.issues.exists():
            raise


@contextmanager
def _locked(folder: HistoryFolder) -> Iterator[None]:
    try:
        folder.lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.lock):
            yield
    except OSError as error:
        raise TriageError(f"The history of {folder.repo} cannot be written: {error}. Check TRIAGE_HOME.") from None


@contextmanager
def _created(folder: HistoryFolder) -> Iterator[HistoryStore]:
    create_store(folder)
    with open_store(folder) as store:
        yield store


def _delete(folder: HistoryFolder) -> None:
    if folder.path.exists():
        # Moved first, so that it goes in one step and nobody can write into it meanwhile.
        leftover = folder.lock.with_suffix(".deleted")
        shutil.rmtree(leftover, ignore_errors=True)
        shutil.rmtree(folder.path.rename(leftover))
