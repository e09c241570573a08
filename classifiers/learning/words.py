"""Two ways of cutting text into words."""

import re
from functools import lru_cache

_TOKEN = re.compile(r"\w{1,80}|[^\w\s]")
_IDENTIFIER = re.compile(r"\w{1,80}")
_PART = re.compile(r"[A-Z]{1,40}(?![a-z])|[A-Z]?[a-z]{1,40}|\d{1,40}|[^\W\x00-\x7f]{1,2}")
_ENDING = re.compile(r"(?<=...)(?:ings?|ures?|ions?|ed|es|s|e)$")


def tokens(text: str) -> list[str]:
    """Words and punctuation as they were written: a question mark or a heading's hashes say a lot about an issue."""
    return _TOKEN.findall(text.lower())


def identifiers(text: str) -> list[str]:
    return _IDENTIFIER.findall(text)


def stems(text: str) -> list[str]:
    """What the text is about, so that `TFLiteConverter` meets "converting to TF Lite"."""
    return [stem for identifier in identifiers(text) for stem in stems_of(identifier)]


@lru_cache(maxsize=100_000)
def stems_of(identifier: str) -> tuple[str, ...]:
    """The stem of each part, and the whole name where it has several."""
    parts = tuple(_ENDING.sub("", part.lower()) for part in _PART.findall(identifier))
    return (*parts, identifier.lower()) if len(parts) > 1 else parts
