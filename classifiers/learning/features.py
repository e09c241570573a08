"""What labels are learned from: the issue as it was filed. Never its date, its number or a later comment."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import product

import numpy as np

from classifiers.learning.terms import (
    Bag,
    Floats,
    Integers,
    Terms,
    Vocabulary,
    character_runs,
    hash_words,
    in_field,
    locate,
    make_bag,
    unit_fields,
    word_runs,
)
from classifiers.learning.words import identifiers, stems, stems_of, tokens
from classifiers.reading import Reading

_LONGEST_TITLE = 300
_LONGEST_TEXT = 6000
# Long enough to mean something, and too short to be a token or a key.
_SHOWABLE = re.compile(r"[^\W\d_]\w{2,23}")


class Field(IntEnum):
    TITLE = 0
    TITLE_STEMS = 1
    TITLE_CHARACTERS = 2
    OPENING = 3
    """Tells which form was filled in, and often how its first question was answered."""
    PROSE = 4
    STEMS = 5
    VERBATIM = 6
    """Code, tracebacks and logs."""
    FACTS = 7


# Each field's share of an issue, chosen by cross-validation on seven repositories' histories.
_SHARES = np.array([0.4, 0.2, 0.5, 0.7, 1.8, 1.0, 0.3, 0.2])
_LENGTHS = np.sqrt(_SHARES / _SHARES.sum()).tolist()


def label_bag(reading: Reading) -> Bag:
    title, prose, verbatim = _texts(reading)
    return make_bag(
        [
            word_runs(tokens(title), 2),
            hash_words(stems(title)),
            character_runs(" ".join(title.lower().split()), 2, 5),
            word_runs(tokens(reading.document.text[:150]), 3),
            word_runs(tokens(prose), 2),
            hash_words(stems(f"{title} {prose} {verbatim}")),
            hash_words(stems(verbatim)),
            hash_words(list(_facts(reading))),
        ]
    )


def weigh(bag: Bag, vocabulary: Vocabulary) -> tuple[Integers, Floats]:
    """The bag's TF-IDF vector: columns of the vocabulary, and their values."""
    rarity = 1 + np.log((1 + vocabulary.issues) / (1 + vocabulary.frequency(bag.terms)))
    values = unit_fields(bag.terms, (1 + np.log(bag.counts, dtype=np.float32)) * rarity, _LENGTHS)
    columns, known = locate(vocabulary.terms, bag.terms)
    return columns[known], values[known]


def terms_by_word(reading: Reading) -> tuple[list[str], Terms, Integers]:
    """The issue's words, the terms that they gave rise to, and for each term the place of its word."""
    title, prose, verbatim = _texts(reading)
    sources = [
        (title, Field.TITLE, [Field.STEMS, Field.TITLE_STEMS]),
        (prose, Field.PROSE, [Field.STEMS]),
        (verbatim, None, [Field.STEMS, Field.VERBATIM]),
    ]
    places: dict[str, int] = {}
    owners: dict[tuple[Field, str], int] = {}
    for text, whole, stemmed in sources:
        for word in dict.fromkeys(identifiers(text)):
            if not _SHOWABLE.fullmatch(word):
                continue
            place = places.setdefault(word.lower(), len(places))
            if whole is not None:
                owners.setdefault((whole, word.lower()), place)
            for term in product(stemmed, stems_of(word)):
                owners.setdefault(term, place)
    terms = in_field(np.array([field for field, _ in owners], np.uint32), hash_words([text for _, text in owners]))
    return list(places), terms, np.array(list(owners.values()), np.int64)


def _texts(reading: Reading) -> tuple[str, str, str]:
    blocks = reading.document.blocks
    prose = "\n".join(block.text for block in blocks if block.kind == "prose")
    # The end of a log names the error.
    verbatim = "\n".join(block.text for block in blocks if block.kind != "prose")
    if len(verbatim) > _LONGEST_TEXT:
        verbatim = f"{verbatim[: _LONGEST_TEXT // 2]}\n{verbatim[-_LONGEST_TEXT // 2 :]}"
    return reading.document.title[:_LONGEST_TITLE], prose[:_LONGEST_TEXT], verbatim


def _facts(reading: Reading) -> Iterator[str]:
    document, environment, failure = reading.document, reading.environment, reading.symptom.failure
    yield f"kind {reading.kind}"
    yield f"length {len(document.text).bit_length()}"
    yield f"device {environment.device}"
    yield f"platform {environment.platform}"
    yield f"failure {failure and failure.name}"
    yield from {f"block {block.kind}" for block in document.blocks}
    yield from (f"signature {signature.id}" for signature in reading.signatures)
    yield from (f"version {name} {version.split('.')[:2]}" for name, version in list(environment.versions.items())[:8])
