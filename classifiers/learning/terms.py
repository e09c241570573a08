"""Text as bags of hashed terms, and their TF-IDF weights.

A term is 32 bits: the field that it was seen in, then a hash of its text. So a model holds no
stranger's words, and an issue can join an index without a new vocabulary.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Terms = NDArray[np.uint32]
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_HASH_BITS = 28
_MULTIPLIER = np.uint32(0x9E3779B1)


@dataclass(frozen=True, slots=True)
class Bag:
    terms: Terms
    """Sorted, each once."""
    counts: NDArray[np.uint8]

    def to_bytes(self) -> bytes:
        return self.terms.astype("<u4").tobytes() + self.counts.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Bag":
        size = len(data) // 5
        return cls(np.frombuffer(data, "<u4", size), np.frombuffer(data, np.uint8, offset=4 * size))


def hash_words(words: Sequence[str]) -> Terms:
    return np.array([zlib.crc32(word.encode(errors="replace")) for word in words], np.uint32)


def word_runs(words: Sequence[str], longest: int) -> Terms:
    """Each word in order, then each pair of neighbours, and so on."""
    return _runs(hash_words(words), 1, longest)


def character_runs(text: str, shortest: int, longest: int) -> Terms:
    characters = np.frombuffer(f" {text} ".encode(errors="replace"), np.uint8)
    return _runs(characters.astype(np.uint32), shortest, longest)


def _runs(items: Terms, shortest: int, longest: int) -> Terms:
    runs = [items]
    for length in range(1, longest):
        runs.append(runs[-1][:-1] * _MULTIPLIER + items[length:])
    return np.concatenate(runs[shortest - 1 :])


def in_field(field: int | Terms, hashes: Terms) -> Terms:
    mixed = (hashes * _MULTIPLIER) >> np.uint32(32 - _HASH_BITS)
    terms: Terms = mixed | np.asarray(field, np.uint32) << np.uint32(_HASH_BITS)
    return terms


def moved_to(field: int, terms: Terms) -> Terms:
    """The same words, as terms of another field."""
    return terms & np.uint32((1 << _HASH_BITS) - 1) | np.uint32(field << _HASH_BITS)


def fields_of(terms: Terms) -> Terms:
    return terms >> np.uint32(_HASH_BITS)


def make_bag(fields: Sequence[Terms]) -> Bag:
    everything = np.concatenate([in_field(field, hashes) for field, hashes in enumerate(fields)])
    terms, counts = np.unique(everything, return_counts=True)
    return Bag(terms, np.minimum(counts, 255).astype(np.uint8))


def locate(known: Terms, terms: Terms) -> tuple[Integers, Flags]:
    """Where each term stands among the sorted `known` ones, and whether it is there at all."""
    places = np.searchsorted(known, terms)
    found = places < len(known)
    found[found] = known[places[found]] == terms[found]
    return places, found


@dataclass(frozen=True, slots=True)
class Vocabulary:
    terms: Terms
    frequencies: NDArray[np.int32]
    """How many issues hold each term."""
    issues: int

    @classmethod
    def count(cls, bags: Sequence[Bag], most: int | None = None) -> "Vocabulary":
        """The terms of two issues or more; the commonest, if there are more than `most`."""
        everything = np.concatenate([np.empty(0, np.uint32), *(bag.terms for bag in bags)])
        terms, frequencies = np.unique(everything, return_counts=True)
        kept = np.flatnonzero(frequencies > 1)
        if most is not None and len(kept) > most:
            kept = np.sort(kept[np.argsort(-frequencies[kept], kind="stable")[:most]])
        return cls(terms[kept], frequencies[kept].astype(np.int32), len(bags))

    def frequency(self, terms: Terms) -> NDArray[np.int32]:
        places, found = locate(self.terms, terms)
        frequencies = np.ones(len(terms), np.int32)
        frequencies[found] = self.frequencies[places[found]]
        return frequencies


def unit_fields(terms: Terms, weights: NDArray[np.floating], lengths: Sequence[float]) -> Floats:
    """Scales each field to its given length, so that a long log cannot drown a short title."""
    fields = fields_of(terms)
    norms = np.sqrt(np.bincount(fields, weights * weights, len(lengths)))
    scales = np.asarray(lengths) / np.maximum(norms, 1e-9)
    scaled: Floats = (weights * scales[fields]).astype(np.float32)
    return scaled
