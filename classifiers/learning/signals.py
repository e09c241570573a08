"""What calibration sees of each label on each issue."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from classifiers.learning.features import Field
from classifiers.learning.terms import Bag, Flags, Floats, Terms, hash_words, in_field, locate
from classifiers.learning.words import stems

# The margin of an ordinary issue without the label.
NO_MARGIN = -1.0
_FAMILY = re.compile(r"(.{1,50}?)(?::|/| - )")


def family(name: str) -> str:
    """`comp` for `comp: gpu`, and nothing for `bug`."""
    prefix = _FAMILY.match(name)
    return prefix[1].casefold() if prefix else ""


def find_rivals(names: Sequence[str], truth: Flags) -> Flags:
    """Pairs of labels that maintainers choose between, and seldom give together."""
    counts = truth.sum(axis=0)
    together = truth.T.astype(np.float32) @ truth.astype(np.float32)
    by_chance = np.outer(counts, counts) / len(truth)
    families = np.array([family(name) for name in names])
    related = (families[:, None] == families) & (families != "")
    seldom = together < 0.3 * np.minimum.outer(counts, counts)
    rivals: Flags = (related & seldom) | ((by_chance >= 10) & (together < 0.1 * by_chance))
    return rivals


def mentions(names: tuple[str, ...], bag: Bag) -> Floats:
    """For each label, whether the title and whether the text name it. A rare label has little else to go on."""
    terms, owners = _name_terms(names)
    absent = np.bincount(owners, ~locate(bag.terms, terms)[1], 2 * len(names))
    return np.asarray(absent == 0, np.float32).reshape(len(names), 2)


def signals(margins: Floats, rivals: Flags, named: Floats) -> Floats:
    """Issues by labels by signals: a constant, the label's margin, its best rival's, and the two mentions."""
    best_rival = np.stack([margins[:, row].max(axis=1, initial=NO_MARGIN) for row in rivals], axis=1)
    own = np.stack([np.ones_like(margins), margins, best_rival - NO_MARGIN], axis=2)
    return np.concatenate([own, named], axis=2)


@lru_cache(maxsize=32)
def _name_terms(names: tuple[str, ...]) -> tuple[Terms, list[int]]:
    terms, owners = [], []
    for label, name in enumerate(names):
        hashes = hash_words(stems(re.sub(r"[\W_]", " ", name[len(family(name)) :])) or [name])
        for place, field in enumerate((Field.TITLE_STEMS, Field.STEMS)):
            terms.append(in_field(field, hashes))
            owners += [2 * label + place] * len(hashes)
    return np.concatenate(terms), owners
