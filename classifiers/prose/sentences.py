"""Where sentences and clauses end."""

from functools import lru_cache
from itertools import pairwise

from classifiers.text.lazy_regex import Pattern

_LONGEST = 600
_END = Pattern(
    r"[.!?](?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!approx\.)"
    # A full stop inside an array, as in `[1. nan]`, ends nothing.
    r"(?!(?<=\d\.) {1,40}+(?:[-\]]|nan\b|inf\b|\d{1,20}+(?!\.\d{1,4}\.\d)))[*_`)\"]{0,3}\s"
    r"|[\u3002\uff01\uff1f]"
    # A line break ends one before a blank line, an item or a field, and between a value and a capital.
    r"|\n(?:(?=[ \t]{0,80}+[-*|\d\n]|[A-Z][\w ]{0,20}: )|(?<=[\d`\]]\n)(?=[A-Z]))"
)
_CONTRAST = Pattern(r"\b(?:but|while|whereas|however|although|though|unlike|yet(?<!not yet))\b|;|但")


def split_sentences(text: str) -> list[str]:
    """The pieces join up to the text again, so the last is empty where the text ends a sentence."""
    ends = [0, *(found.end() for found in _END().finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(ends)]


@lru_cache(maxsize=64)  # Several readers go through the same prose.
def sentences(text: str) -> tuple[str, ...]:
    """Each sentence on one line, cut to a length."""
    spaced = (" ".join(sentence[: 2 * _LONGEST].split()) for sentence in split_sentences(text))
    return tuple(sentence[:_LONGEST] for sentence in spaced if sentence)


def first_sentence(text: str) -> str:
    return split_sentences(text[:300].strip())[0].strip().lower()


def last_sentence(text: str) -> str:
    return split_sentences(text[-300:].strip().rstrip("\u3002\uff01\uff1f"))[-1].strip().lower()


def clauses(sentence: str) -> list[str]:
    """The parts of a lower-case sentence on either side of each "but", "while" and the like."""
    return _CONTRAST().split(sentence)
