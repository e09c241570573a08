"""What a repository's history says about one issue. The models stay in memory until their files are replaced."""

from pathlib import Path

from bot.history import arrays
from bot.history.cache import Latest
from bot.history.encoder import EncoderError, open_encoder
from bot.history.folder import DamagedError, HistoryFolder
from bot.history.store import HistoryStore, open_store, seconds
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

_models = Latest[LabelModel | None]()
_indexes = Latest[DuplicateIndex | None]()
_recents = Latest[Postings]()


def recall(folder: HistoryFolder, issue: Issue, reading: Reading, precision: float) -> Suggestions:
    if issue.follow_ups:
        # The models were made from, and measured on, issues as they were filed.
        reading = read_issue(Issue(title=issue.title, body=issue.body))
    with open_store(folder) as store:
        entry = Entry(issue.number, seconds(issue.created_at), likeness_bag(reading.document))
        similar = _similar(folder, store, entry)
        refused = {name.casefold() for name in store.marked(_key(issue), "removed")}
        has_model = store.note("has a model")
    model = _models.get(folder, _stamp(folder.labels), lambda: arrays.load(folder.labels, LabelModel))
    if model is None and has_model:
        raise DamagedError(folder.labels, "is missing")
    if model is None:
        note = f"{folder.repo} has too few labelled issues to learn from, so labels come from signatures alone."
        return Suggestions(similar=similar, note=note)
    present = {name.casefold() for name in issue.labels}
    scores, labels = predict_labels(model, reading, precision, refused, present, _meaning(folder, model, reading))
    return Suggestions(label_scores=scores, labels=labels, similar=similar)


def _meaning(folder: HistoryFolder, model: LabelModel, reading: Reading) -> Floats | None:
    """None without the model's own encoder. The model then answers as it was measured to without one."""
    try:
        encoder = open_encoder(folder.home, download=False) if model.encoder else None
    except EncoderError:
        return None
    return encoder.meaning(reading.document) if encoder and encoder.identity == model.encoder else None


def _key(issue: Issue) -> int | None:
    return issue.number if issue.number is not None and 0 <= issue.number < 2**63 else None


def _similar(folder: HistoryFolder, store: HistoryStore, entry: Entry) -> tuple[SimilarIssue, ...]:
    stamp = _stamp(folder.index)
    index = _indexes.get(folder, stamp, lambda: arrays.load(folder.index, DuplicateIndex))
    if index is None:
        raise DamagedError(folder.index, "is missing")
    recent = _recents.get(folder, (stamp, store.revision()), lambda: _recent_postings(folder, store, index))
    ranked = rank_similar(index, recent, entry, _CANDIDATES)
    standing = store.standing([each.number for each in ranked])
    existing = [(each, *standing[each.number]) for each in ranked if each.number in standing][:_MOST_SIMILAR]
    return tuple(each.model_copy(update={"state": state, "fixed_in": release}) for each, state, release in existing)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _recent_postings(folder: HistoryFolder, store: HistoryStore, index: DuplicateIndex) -> Postings:
    try:
        entries = [Entry(number, created, Bag.from_bytes(bag)) for number, created, bag in store.recent()]
        return Postings.build(entries, index.vocabulary)
    except (TypeError, ValueError):
        raise DamagedError(folder.issues, "is damaged") from None
