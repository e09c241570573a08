"""Ranks earlier issues by how likely each is to be the same as a new one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifiers.learning.likeness import Aspect, likeness_weights, says_enough
from classifiers.learning.suggestions import SimilarIssue
from classifiers.learning.terms import Bag, Flags, Floats, Integers, Terms, Vocabulary, fields_of, locate, moved_to

_MONTH_SECONDS = 30 * 86_400
# Half of all duplicates follow their original within two months. This leaves a year-old issue 60% of its score.
_AGEING = 0.2
_FINGERPRINT_BONUS = 0.3
# Cosines.
_ALIKE = 0.55
_ALIKE_WITH_FAILURE = 0.35
_ALIKE_TITLES = 0.4
_COVERED = 0.95
_WEIGHT_SCALE = 65_000
# A term of more issues than this adds next to nothing to a cosine, and such terms would be most of the work.
_COMMON_SHARE, _NEVER_COMMON = 0.2, 5000


@dataclass(frozen=True, slots=True)
class Entry:
    number: int | None
    created: float | None
    """Seconds since the epoch."""
    bag: Bag


@dataclass(frozen=True, slots=True)
class Postings:
    """An inverted index: the issues that hold `terms[i]` are `rows[starts[i] : starts[i + 1]]`."""

    numbers: Integers
    created: NDArray[np.float64]
    has: Flags
    """Issues by aspects."""
    terms: Terms
    starts: Integers
    rows: NDArray[np.int32]
    weights: NDArray[np.uint16]
    """In parts of `_WEIGHT_SCALE`."""

    @classmethod
    def build(cls, entries: Sequence[Entry], vocabulary: Vocabulary) -> "Postings":
        bags = [entry.bag for entry in entries]
        terms = np.concatenate([np.empty(0, np.uint32), *(bag.terms for bag in bags)])
        weights = [(likeness_weights(bag, vocabulary) * _WEIGHT_SCALE).round().astype(np.uint16) for bag in bags]
        order = np.argsort(terms, kind="stable")
        distinct, counts = np.unique(terms, return_counts=True)
        return cls(
            numbers=np.array([entry.number for entry in entries], np.int64),
            created=np.array([entry.created for entry in entries], np.float64),
            has=_aspects_of(bags),
            terms=distinct,
            starts=np.concatenate([[0], counts.cumsum()]),
            rows=np.repeat(np.arange(len(bags), dtype=np.int32), [len(bag.terms) for bag in bags])[order],
            weights=np.concatenate([np.empty(0, np.uint16), *weights])[order],
        )

    def dot(self, terms: Terms, weights: Floats, power: int = 1) -> Floats:
        """For each issue, the sum over `terms` of the given weight times the issue's own, raised to `power`."""
        places, known = locate(self.terms, terms)
        starts, ends = self.starts[places[known]], self.starts[places[known] + 1]
        spans = [slice(0), *map(slice, starts.tolist(), ends.tolist())]
        products = np.repeat(weights[known] / np.float32(_WEIGHT_SCALE**power), ends - starts)
        own = np.concatenate([self.weights[span] for span in spans])
        for _ in range(power):
            products *= own
        rows = np.concatenate([self.rows[span] for span in spans], dtype=np.intp)
        return np.bincount(rows, products, len(self.numbers)).astype(np.float32)


@dataclass(frozen=True, slots=True)
class DuplicateIndex:
    vocabulary: Vocabulary
    postings: Postings

    @classmethod
    def build(cls, entries: Sequence[Entry]) -> "DuplicateIndex":
        vocabulary = Vocabulary.count([entry.bag for entry in entries])
        return cls(vocabulary, Postings.build(entries, vocabulary))


def rank_similar(index: DuplicateIndex, recent: Postings, issue: Entry, most: int) -> list[SimilarIssue]:
    """Best first. `recent` holds the issues that were opened or edited since the index was built."""
    parts, weights = (index.postings, recent), likeness_weights(issue.bag, index.vocabulary)
    telling = index.vocabulary.frequency(issue.bag.terms) <= max(_NEVER_COMMON, _COMMON_SHARE * index.vocabulary.issues)
    compared = (_compare(part, issue.bag, weights, telling) for part in parts)
    likeness, confident = map(np.concatenate, zip(*compared, strict=True))
    confident &= says_enough(issue.bag, index.vocabulary)
    numbers = np.concatenate([part.numbers for part in parts])
    created = np.concatenate([part.created for part in parts])
    eligible = _earlier(issue, numbers, created)
    eligible[: len(index.postings.numbers)] &= ~np.isin(index.postings.numbers, recent.numbers)
    scores = np.where(confident, likeness, likeness * _freshness(issue, created)).clip(max=1) * eligible
    best = np.argpartition(-scores, most)[:most] if len(scores) > most else np.arange(len(scores))
    return [
        SimilarIssue(number=int(numbers[row]), score=round(float(scores[row]), 4), confident=bool(confident[row]))
        for row in best[np.lexsort((numbers[best], -scores[best]))]
        if scores[row] > 0
    ]


def _compare(postings: Postings, bag: Bag, weights: Floats, telling: Flags) -> tuple[Floats, Flags]:
    """How like each issue the bag is, and whether that is enough to say so in public."""
    aspects = fields_of(bag.terms)

    def cosine(aspect: Aspect) -> Floats:
        used = telling & (aspects == aspect)
        return postings.dot(bag.terms[used], weights[used])

    def both_have(aspect: Aspect) -> Flags:
        both: Flags = postings.has[:, aspect] & (aspects == aspect).any()
        return both

    def covered(aspect: Aspect) -> Flags:
        """Whether one issue's text has all the words of this aspect of the other."""
        own, text = aspects == aspect, aspects == Aspect.WHOLE
        ours = postings.dot(moved_to(Aspect.WHOLE, bag.terms[own]), weights[own] ** 2, power=0)
        theirs = postings.dot(moved_to(aspect, bag.terms[text]), np.ones_like(weights[text]), power=2)
        return np.maximum(ours, theirs) >= _COVERED

    text = (cosine(Aspect.SUMMARY) + cosine(Aspect.WHOLE) + cosine(Aspect.SPELLING)) / 3
    same_failure = cosine(Aspect.FINGERPRINT) > 0
    by_failure = same_failure & (text >= _ALIKE_WITH_FAILURE)
    by_text = (text >= _ALIKE) & (cosine(Aspect.TITLE) >= _ALIKE_TITLES) & covered(Aspect.TITLE)
    other_failure = both_have(Aspect.FINGERPRINT) & ~same_failure
    # "Abort in fft2" and "Abort in fft3" can share all else, and need two fixes.
    siblings = both_have(Aspect.NAMES) & ~covered(Aspect.NAMES)
    confident = (by_failure | by_text) & ~other_failure & ~siblings
    return np.where(same_failure, text + _FINGERPRINT_BONUS * (1 - text), text), confident


def _aspects_of(bags: Sequence[Bag]) -> Flags:
    has = np.zeros((len(bags), len(Aspect)), np.bool_)
    for row, bag in zip(has, bags, strict=True):
        row[fields_of(bag.terms)] = True
    return has


def _earlier(issue: Entry, numbers: Integers, created: NDArray[np.float64]) -> Flags:
    """By date; by number where the dates are equal or unknown."""
    moment = np.nan if issue.created is None else issue.created
    if issue.number is None:
        return ~(created > moment)
    before: Flags = (created < moment) | (~(created > moment) & (numbers < issue.number))
    before &= numbers != issue.number
    return before


def _freshness(issue: Entry, created: NDArray[np.float64]) -> NDArray[np.float64]:
    now = np.nanmax(created, initial=0) if issue.created is None else issue.created
    months: NDArray[np.float64] = np.nan_to_num(np.abs(now - created)) / _MONTH_SECONDS
    return (1 + months) ** -_AGEING
