"""Ranks earlier issues by how likely each is to be the same as a new one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifiers.learning.likeness import Aspect, likeness_weights
from classifiers.learning.suggestions import SimilarIssue
from classifiers.learning.terms import Bag, Flags, Floats, Integers, Terms, Vocabulary, fields_of, locate

_MONTH_SECONDS = 30 * 86_400
# Half of all duplicates follow their original within two months. This leaves a year-old issue 60% of its score.
_AGEING = 0.2
_FINGERPRINT_BONUS = 0.3
_RARE_SHARE = 0.02
_FEWEST_RARE_TERMS = 4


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
    fingerprinted: Flags
    terms: Terms
    starts: Integers
    rows: NDArray[np.int32]
    weights: NDArray[np.float16]

    @classmethod
    def build(cls, entries: Sequence[Entry], vocabulary: Vocabulary) -> "Postings":
        bags = [entry.bag for entry in entries]
        terms = np.concatenate([np.empty(0, np.uint32), *(bag.terms for bag in bags)])
        weights = [likeness_weights(bag, vocabulary).astype(np.float16) for bag in bags]
        order = np.argsort(terms, kind="stable")
        distinct, counts = np.unique(terms, return_counts=True)
        return cls(
            numbers=np.array([entry.number for entry in entries], np.int64),
            created=np.array([entry.created for entry in entries], np.float64),
            fingerprinted=np.array([_has_fingerprint(bag) for bag in bags], np.bool_),
            terms=distinct,
            starts=np.concatenate([[0], counts.cumsum()]),
            rows=np.repeat(np.arange(len(bags), dtype=np.int32), [len(bag.terms) for bag in bags])[order],
            weights=np.concatenate([np.empty(0, np.float16), *weights])[order],
        )

    def cosines(self, terms: Terms, weights: Floats) -> Floats:
        """Aspects by issues."""
        places, known = locate(self.terms, terms)
        result = np.zeros((len(Aspect), len(self.numbers)), np.float32)
        for place, aspect, weight in zip(places[known], fields_of(terms[known]), weights[known], strict=True):
            span = slice(self.starts[place], self.starts[place + 1])
            np.add.at(result[aspect], self.rows[span], self.weights[span].astype(np.float32) * weight)
        return result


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
    parts, terms = (index.postings, recent), issue.bag.terms
    weights = likeness_weights(issue.bag, index.vocabulary)
    cosines = np.concatenate([part.cosines(terms, weights) for part in parts], axis=1)
    numbers = np.concatenate([part.numbers for part in parts])
    created = np.concatenate([part.created for part in parts])
    fingerprinted = np.concatenate([part.fingerprinted for part in parts])
    eligible = _earlier(issue, numbers, created)
    eligible[: len(index.postings.numbers)] &= ~np.isin(index.postings.numbers, recent.numbers)

    text = (cosines[Aspect.SUMMARY] + cosines[Aspect.WHOLE]) / 2
    same_failure = cosines[Aspect.FINGERPRINT] > 0
    likeness = text + _FINGERPRINT_BONUS * same_failure * (1 - text)
    other_failure = fingerprinted & ~same_failure & _has_fingerprint(issue.bag)
    confident = (
        _is_confident(text, cosines[Aspect.TITLE], same_failure) & ~other_failure & _says_enough(issue.bag, index)
    )
    scores = np.where(confident, likeness, likeness * _freshness(issue, created)) * eligible
    best = [row for row in np.argsort(-scores, kind="stable")[:most] if scores[row] > 0]
    return [
        SimilarIssue(
            number=int(numbers[row]), score=round(min(float(scores[row]), 1), 4), confident=bool(confident[row])
        )
        for row in best
    ]


def _is_confident(text: Floats, title: Floats, same_failure: Flags) -> Flags:
    return (same_failure & (text >= 0.45)) | ((text >= 0.6) & (title >= 0.6))


def _says_enough(bag: Bag, index: DuplicateIndex) -> bool:
    """Two issues that say only "Segmentation fault" are identical, and still need not be the same bug."""
    frequencies = index.vocabulary.frequency(bag.terms[fields_of(bag.terms) == Aspect.WHOLE])
    return bool((frequencies <= max(3, _RARE_SHARE * index.vocabulary.issues)).sum() >= _FEWEST_RARE_TERMS)


def _has_fingerprint(bag: Bag) -> bool:
    return bool((fields_of(bag.terms[-1:]) == Aspect.FINGERPRINT).any())


def _earlier(issue: Entry, numbers: Integers, created: NDArray[np.float64]) -> Flags:
    """By date; by number where the dates are equal or unknown."""
    moment = np.nan if issue.created is None else issue.created
    if issue.number is None:
        return ~(created > moment)
    earlier: Flags = (created < moment) | (~(created > moment) & (numbers < issue.number))
    return earlier & (numbers != issue.number)


def _freshness(issue: Entry, created: NDArray[np.float64]) -> NDArray[np.float64]:
    now = np.nanmax(created, initial=0) if issue.created is None else issue.created
    months = np.nan_to_num(np.abs(now - created)) / _MONTH_SECONDS
    return (1 + months) ** -_AGEING
