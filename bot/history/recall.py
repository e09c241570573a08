"""Answers from the stored models, which stay in memory until their files are replaced."""

import threading
from functools import lru_cache
from pathlib import Path

from bot.history import arrays
from bot.history.encoder import EncoderError, open_encoder
from bot.history.folder import Folder
from bot.history.store import Store, open_store, seconds
from classifiers.issue import Issue
from classifiers.learning.duplicates import DuplicateIndex, Entry, Postings, rank_similar
from classifiers.learning.labels import LabelModel, predict_labels
from classifiers.learning.likeness import likeness_bag
from classifiers.learning.suggestions import SimilarIssue, Suggestions
from classifiers.learning.terms import Bag, Floats
from classifiers.reading import Reading, read_issue

_MOST_SIMILAR = 10
# Enough to fill the list when some have been deleted since the index was built.
_CANDIDATES = 50
_REPOSITORIES_IN_MEMORY = 8

Stamp = tuple[int, int, int] | None
# Threads that all miss the cache at once would each load their own copy.
_loading = threading.Lock()


def recall(folder: Folder, issue: Issue, reading: Reading, precision: float) -> Suggestions:
    if issue.follow_ups:
        # The models were made from, and measured on, issues as they were filed.
        reading = read_issue(Issue(title=issue.title, body=issue.body))
    with open_store(folder) as store:
        entry = Entry(issue.number, seconds(issue.created_at), likeness_bag(reading.document))
        similar = _similar(folder, store, entry)
        refused = store.marked(_key(issue), "removed")
    with _loading:
        model = _labels(folder.labels, _stamp(folder.labels))
    if model is None:
        note = f"{folder.repo} has too few labelled issues to learn from, so labels come from signatures alone."
        return Suggestions(similar=similar, note=note)
    present = {name.casefold() for name in issue.labels}
    scores, labels = predict_labels(model, reading, precision, refused, present, _meaning(folder, model, reading))
    return Suggestions(label_scores=scores, labels=labels, similar=similar)


def _meaning(folder: Folder, model: LabelModel, reading: Reading) -> Floats | None:
    """None without the model's own encoder. The model then answers as it was measured to without one."""
    try:
        encoder = open_encoder(folder.home, download=False) if model.encoder else None
    except EncoderError:
        return None
    return encoder.meaning(reading.document) if encoder and encoder.identity == model.encoder else None


def _key(issue: Issue) -> int | None:
    return issue.number if issue.number is not None and 0 <= issue.number < 2**63 else None


def _similar(folder: Folder, store: Store, entry: Entry) -> tuple[SimilarIssue, ...]:
    # In this order, an issue that training moves from the recent ones into the index is always in one of the two.
    revision = store.revision()
    with _loading:
        loaded = _searchable(folder, _stamp(folder.index), revision)
    if loaded is None:
        return ()
    ranked = rank_similar(*loaded, entry, _CANDIDATES)
    standing = store.standing([each.number for each in ranked])
    existing = [(each, *standing[each.number]) for each in ranked if each.number in standing][:_MOST_SIMILAR]
    return tuple(each.model_copy(update={"state": state, "fixed_in": release}) for each, state, release in existing)


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(_REPOSITORIES_IN_MEMORY)
def _labels(path: Path, stamp: Stamp) -> LabelModel | None:
    return arrays.load(path, LabelModel)


@lru_cache(_REPOSITORIES_IN_MEMORY)
def _index(path: Path, stamp: Stamp) -> DuplicateIndex | None:
    return arrays.load(path, DuplicateIndex)


@lru_cache(_REPOSITORIES_IN_MEMORY)
def _searchable(folder: Folder, stamp: Stamp, revision: int) -> tuple[DuplicateIndex, Postings] | None:
    index = _index(folder.index, stamp)
    if index is None:
        return None
    with open_store(folder) as store:
        entries = [Entry(number, created, Bag.from_bytes(bag)) for number, created, bag in store.recent()]
    return index, Postings.build(entries, index.vocabulary)
