"""What two issues are compared by."""

import re
from enum import IntEnum
from functools import cache
from itertools import islice

import numpy as np

from classifiers.data_files import load_data
from classifiers.learning.fingerprint import fingerprint
from classifiers.learning.terms import (
    Bag,
    Floats,
    Terms,
    Vocabulary,
    character_runs,
    fields_of,
    hash_words,
    in_field,
    make_bag,
    unit_fields,
)
from classifiers.learning.words import identifiers, stems, stems_of
from classifiers.text.blocks import Document

_TITLE_REPEATS = 3
_LONGEST_TITLE = 300
_SUMMARY = 600
_LONGEST_TEXT = 6000
_MOST_LINES = 500
_RARE_SHARE = 0.05
_ALWAYS_RARE = 10
_FEWEST_RARE_TERMS = 4
# A form's headings and tick boxes, and the form's word for a field left empty.
_FORM_LINE = re.compile(r" {0,3}(?:#{1,6} |[-*] \[[ xX]\]|_No response_)")
# `jaxlib: 0.6.2`, `numpy==2.1`, `- **OS**: Linux`, a row of `pip list`, or a line of nvidia-smi's table.
_LISTING_LINE = re.compile(
    r"[-\w .,()/*\[\]]{1,50}(?:: |==|  \d).{1,70}|[|+].{70,100}[|+]|platform: uname_result.{0,300}"
)
_TROUBLE = re.compile(r"error|exception|fail|fatal|warn", re.IGNORECASE)
_ENVIRONMENT_HEADING = re.compile(r"versions?\b|system info|environment\W{0,3}$|platform", re.IGNORECASE)


class Aspect(IntEnum):
    SUMMARY = 0
    """The title and the first few sentences."""
    WHOLE = 1
    TITLE = 2
    SPELLING = 3
    """Runs of letters, which survive a typing mistake."""
    FINGERPRINT = 4
    NAMES = 5
    """The names from code in the title, such as `scatter_add` or `fft2`."""


def likeness_bag(document: Document) -> Bag:
    headline, text, mark = document.title[:_LONGEST_TITLE], own_words(document), fingerprint(document)
    title = stems(headline)
    return make_bag(
        [
            hash_words(title * _TITLE_REPEATS + stems(text[:_SUMMARY])),
            hash_words(title * _TITLE_REPEATS + stems(text)),
            hash_words(title),
            character_runs(f"{headline} {headline} {text[: _SUMMARY // 2]}".lower(), 4, 4),
            hash_words([mark] if mark else []),
            hash_words([word.lower() for word in identifiers(headline) if len(stems_of(word)) > 1]),
        ]
    )


def likeness_weights(bag: Bag, vocabulary: Vocabulary) -> Floats:
    """TF-IDF in which a term of every issue weighs next to nothing. Each aspect has length 1."""
    rarity = np.log((2 + vocabulary.issues) / vocabulary.frequency(bag.terms))
    return unit_fields(bag.terms, (1 + np.log(bag.counts, dtype=np.float32)) * rarity, [1.0] * len(Aspect))


def says_enough(bag: Bag, vocabulary: Vocabulary) -> bool:
    """Two issues that say only "Segmentation fault" are identical, and still need not be the same bug."""
    terms = np.setdiff1d(bag.terms[fields_of(bag.terms) == Aspect.WHOLE], _empty_terms())
    rare = vocabulary.frequency(terms) <= max(_ALWAYS_RARE, _RARE_SHARE * vocabulary.issues)
    return bool(rare.sum() >= _FEWEST_RARE_TERMS)


@cache
def _empty_terms() -> Terms:
    groups = load_data(__file__, "empty_words")
    return in_field(Aspect.WHOLE, hash_words(stems(" ".join(groups.values()))))


def own_words(document: Document) -> str:
    """The text without the form, and without the environment, which one reporter's issues all share."""
    lines = (
        line
        for block in document.blocks
        if not _ENVIRONMENT_HEADING.search(block.heading)
        for line in block.text[:_LONGEST_TEXT].splitlines()
        if block.kind == "code" or not (_is_listing(line) or (block.kind == "prose" and _FORM_LINE.match(line)))
    )
    return " ".join(" ".join(islice(lines, _MOST_LINES)).split())[:_LONGEST_TEXT]


def _is_listing(line: str) -> bool:
    return bool(_LISTING_LINE.fullmatch(line)) and not _TROUBLE.search(line)
