"""Which issues a pull request says that it fixes, by GitHub's closing keywords."""

import re

from markdown_it import MarkdownIt

MOST_ISSUES = 3

_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?:: ?| ) {0,5}"
    r"(?:GH-|(?P<short>[\w.-]{1,100}/[\w.-]{1,100})?#|(?P<url>https?://[^\s#]{1,400}?)/issues/)(?P<number>[1-9]\d{0,9})\b",
    re.IGNORECASE | re.ASCII,
)


def closed_issues(description: str, repository_url: str) -> tuple[int, ...]:
    """The first few of this repository's. Code and HTML comments, where templates keep examples, do not count."""
    parts = (part for token in MarkdownIt().parse(description) for part in (*(token.children or ()), token))
    text = "".join(
        part.content if part.type == "text" else "" if part.type.endswith(("_open", "_close")) else "\n"
        for part in parts
    )
    here = repository_url.lower()
    numbers = (
        int(found["number"])
        for found in _CLOSES.finditer(text)
        if (found["url"] or here).lower() == here
        and (not found["short"] or here.endswith(f"/{found['short'].lower()}"))
    )
    return tuple(dict.fromkeys(numbers))[:MOST_ISSUES]
