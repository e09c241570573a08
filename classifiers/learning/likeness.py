"""What two issues are compared by."""

import re
from enum import IntEnum

import numpy as np

from classifiers.learning.fingerprint import fingerprint
from classifiers.learning.terms import Bag, Floats, Vocabulary, hash_words, make_bag, unit_fields
from classifiers.learning.words import stems
from classifiers.reading import Reading

_TITLE_REPEATS = 3
_SUMMARY = 600
_LONGEST_TEXT = 6000
# A form's headings and tick boxes, and the form's word for a field left empty.
_TEMPLATE_LINE = re.compile(r"^ {0,3}(?:#{1,6} |[-*] \[[ xX]\]|_No response_).{0,400}", re.MULTILINE)
_ENVIRONMENT_HEADING = re.compile(r"version|system info|environment|platform", re.IGNORECASE)


class Aspect(IntEnum):
    SUMMARY = 0
    """The title and the first few sentences."""
    WHOLE = 1
    TITLE = 2
    FINGERPRINT = 3


def likeness_bag(reading: Reading) -> Bag:
    title, text, mark = stems(reading.document.title[:300]), _own_words(reading), fingerprint(reading)
    return make_bag(
        [
            hash_words(title * _TITLE_REPEATS + stems(text[:_SUMMARY])),
            hash_words(title * _TITLE_REPEATS + stems(text)),
            hash_words(title),
            hash_words([mark] if mark else []),
        ]
    )


def likeness_weights(bag: Bag, vocabulary: Vocabulary) -> Floats:
    """TF-IDF in which a term of every issue weighs next to nothing. Each aspect has length 1."""
    rarity = np.log((2 + vocabulary.issues) / vocabulary.frequency(bag.terms))
    return unit_fields(bag.terms, (1 + np.log(bag.counts, dtype=np.float32)) * rarity, [1.0] * len(Aspect))


def _own_words(reading: Reading) -> str:
    """The text without the form, and without the environment, which one reporter's issues all share."""
    blocks = reading.document.blocks
    text = "\n".join(
        _TEMPLATE_LINE.sub("", block.text[:_LONGEST_TEXT]) if block.kind == "prose" else block.text
        for block in blocks
        if not _ENVIRONMENT_HEADING.search(block.heading)
    )
    return " ".join(text[: 4 * _LONGEST_TEXT].split())[:_LONGEST_TEXT]
