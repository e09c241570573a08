"""Turns a repository's stored issues into its duplicate index and its label model."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from bot.history import arrays
from bot.history.encoder import Encoder, EncoderError, open_encoder
from bot.history.folder import HistoryFolder, NewerFormatError, UnusableError
from bot.history.learnable import LearnableLabels
from bot.history.progress import CountedProgress
from bot.history.store import HistoryStore, seconds
from classifiers.learning.duplicates import DuplicateIndex, Entry
from classifiers.learning.examples import Example
from classifiers.learning.features import label_bag
from classifiers.learning.labels import LabelModel
from classifiers.learning.likeness import likeness_bag
from classifiers.learning.quality import is_no_worse
from classifiers.learning.training import train_labels
from classifiers.reading import read_issue
from classifiers.text.blocks import split_issue

# Older issues than these say more about how a project used to label than about how it does.
_MOST_EXAMPLES = 10_000

AnyModel = TypeVar("AnyModel")


@dataclass(frozen=True, slots=True)
class Training:
    issues: int
    examples: int
    """The issues that labels could be learned from."""
    model: LabelModel | None
    """The label model that is now in use."""
    kept_previous: bool
    """The new label model measured worse than the one in use, and was thrown away."""
    form_labels: tuple[str, ...]
    encoder_note: str | None
    """What became of the encoder, where one was asked for."""
    repair: str | None = None
    """What became of a damaged file of issues."""


def train(folder: HistoryFolder, store: HistoryStore, ours: Collection[str], progress: CountedProgress) -> Training:
    """The caller holds the folder's lock."""
    previous = _usable(folder.labels, LabelModel)
    _usable(folder.index, DuplicateIndex)
    revision, learnable = store.revision(), LearnableLabels(store, ours)
    keys = store.newest_first()
    encoder, encoder_note = _choose_encoder(folder, len(keys))
    entries, examples, dated = _read(store, keys, learnable, encoder, progress)
    arrays.save(folder.index, DuplicateIndex.build(entries))
    store.drop_recent(revision)
    del entries

    model = train_labels(examples, dated, partial(progress, "Learning labels"), encoder.identity if encoder else "")
    if encoder and model:
        encoder_note = (
            "The encoder helps, and is used." if model.encoder else "The encoder is no help, and is not used."
        )
    # A model that offers a label which is gone, or which is now a form's or ours, is wrong whatever it measured.
    if previous and not all(map(learnable.allows, previous.names)):
        previous = None
    keep = previous is not None and not (model and is_no_worse(model, previous, examples))
    if keep:
        model = previous
    elif model:
        arrays.save(folder.labels, model)
    else:
        store.set_note("has a model", False)
        folder.labels.unlink(missing_ok=True)
    store.set_note("has a model", model is not None)
    folder.damage_mark.unlink(missing_ok=True)
    return Training(len(keys), len(examples), model, keep, learnable.from_forms, None if keep else encoder_note)


def _choose_encoder(folder: HistoryFolder, issues: int) -> tuple[Encoder | None, str | None]:
    # It stands in for the examples that a short history lacks, and it doubles the cost of reading one.
    if issues > _MOST_EXAMPLES:
        return None, None
    try:
        return open_encoder(folder.home, download=True), None
    except EncoderError as error:
        return None, f"{error} Labels were learned without it."


def _usable(path: Path, kind: type[AnyModel]) -> AnyModel | None:
    """An older or damaged file is simply replaced. A newer one never is."""
    try:
        return arrays.load(path, kind)
    except NewerFormatError:
        raise
    except UnusableError:
        return None


def _read(
    store: HistoryStore, keys: list[int], learnable: LearnableLabels, encoder: Encoder | None, progress: CountedProgress
) -> tuple[list[Entry], list[Example], bool]:
    """What to index, what to learn from (oldest first), and whether all of the latter have dates."""
    entries: list[Entry] = []
    examples: list[Example] = []
    dated = True
    for done, key in enumerate(keys, 1):
        progress("Reading issues", done, len(keys))
        if (record := store.get(key)) is None:
            continue
        issue = record.issue
        if len(examples) < _MOST_EXAMPLES and (taught := learnable.training_labels(key, record)):
            reading = read_issue(issue)
            document = reading.document
            bag, meaning = label_bag(reading), encoder.meaning(document) if encoder else None
            examples.append(Example(key, bag, taught.labels, taught.corrections, taught.unconfirmed, meaning))
            dated &= issue.created_at is not None
        else:
            document = split_issue(issue)
        if issue.number is not None:
            entries.append(Entry(issue.number, seconds(issue.created_at), likeness_bag(document)))
    return entries, examples[::-1], dated
