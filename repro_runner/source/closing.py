"""Closing keywords, as in `Fixes #12`, in a commit's message or a pull request's description."""

import re
from collections.abc import Iterator

_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?:: ?| ) {0,5}"
    r"(?:GH-|(?P<short>[\w.-]{1,100}/[\w.-]{1,100})?#|(?P<url>https?://[^\s#]{1,400}?)/issues/)(?P<number>[1-9]\d{0,9})\b",
    re.IGNORECASE | re.ASCII,
)


def closed_numbers(text: str, repository: str) -> Iterator[int]:
    """Those of one repository, which is given by its URL, or as `owner/name` on any host."""
    here = repository.lower()
    for found in _CLOSES.finditer(text.lower()):
        if url := found["url"]:
            is_here = url == here if "://" in here else url.endswith(f"/{here}")
        else:
            is_here = not found["short"] or f"/{here}".endswith(f"/{found['short']}")
        if is_here:
            yield int(found["number"])
