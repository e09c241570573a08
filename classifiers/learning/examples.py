"""Labelled issues, and how they are split for measuring."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classifiers.learning.terms import Bag, Flags, Floats, Integers

FEWEST_EXAMPLES = 30
FEWEST_PER_LABEL = 3
_MOST_LABELS = 150
_FOLDS = 5
# With fewer, the newest fifth alone is too small to prove any but the commonest label.
_FEWEST_FOR_DATES = 3000
_MOST_HELD_OUT = 3000
_LARGEST_SHIFT = 0.35


@dataclass(frozen=True, slots=True)
class Example:
    key: int
    bag: Bag
    labels: frozenset[str]
    """What people gave."""
    corrections: frozenset[str] = frozenset()
    """What people took off."""
    unconfirmed: frozenset[str] = frozenset()
    """What we gave. It counts neither for the label nor against it."""
    meaning: Floats | None = None
    """What a sentence encoder made of the issue."""


@dataclass(frozen=True, slots=True)
class Targets:
    """Each array is issues by labels."""

    truth: Flags
    known: Flags
    corrected: Flags

    @classmethod
    def of(cls, examples: Sequence[Example], names: Sequence[str]) -> "Targets":
        def table(groups: list[frozenset[str]]) -> Flags:
            return np.array([[name in group for name in names] for group in groups], np.bool_)

        return cls(
            table([example.labels for example in examples]),
            ~table([example.unconfirmed for example in examples]),
            table([example.corrections for example in examples]),
        )


@dataclass(frozen=True, slots=True)
class Splits:
    method: str
    folds: list[tuple[Integers, Integers]]
    """The rows to train on, and the rows held out from them."""

    @property
    def held(self) -> Integers:
        return np.concatenate([rows for _, rows in self.folds])


def learnable_labels(examples: Sequence[Example]) -> tuple[str, ...]:
    counts = Counter(name for example in examples for name in sorted(example.labels))
    enough = [
        name for name, count in counts.most_common() if FEWEST_PER_LABEL <= count <= len(examples) - FEWEST_PER_LABEL
    ]
    return tuple(sorted(enough[:_MOST_LABELS]))


def choose_splits(truth: Flags, dated: bool) -> Splits:
    """By date, as the model will be used, unless the history is small or its newest issues are unlike the rest."""
    rows = np.arange(len(truth))
    cut = len(rows) - min(len(rows) // 5, _MOST_HELD_OUT)
    if dated and len(rows) >= _FEWEST_FOR_DATES and _shift(truth[:cut], truth[cut:]) <= _LARGEST_SHIFT:
        return Splits("date", [(rows[:cut], rows[cut:])])
    # Dealing issues out in the order of their rarest label gives every fold its share of each.
    counts = truth.sum(axis=0)
    rarest = np.where(truth.any(axis=1), np.where(truth, counts, len(rows) + 1).argmin(axis=1), -1)
    dealt = np.empty_like(rows)
    dealt[np.lexsort((np.random.default_rng(0).random(len(rows)), rarest))] = rows % _FOLDS
    # A large history is measured well enough by its first folds.
    needed = min(_FOLDS, -(-_MOST_HELD_OUT * _FOLDS // len(rows)))
    return Splits("cross-validation", [(rows[dealt != fold], rows[dealt == fold]) for fold in range(needed)])


def _shift(older: Flags, newer: Flags) -> float:
    """The total variation distance between two mixes of labels: 0 for the same mix, 1 for no label in common."""
    before, after = (part.sum(axis=0) / max(part.sum(), 1) for part in (older, newer))
    return float(np.abs(before - after).sum() / 2)
