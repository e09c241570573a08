"""Names of issues and repositories, as people type them."""

import re
from dataclasses import dataclass

# A name of dots alone would climb out of an API path.
_REPO = r"[A-Za-z0-9][\w-]{0,99}/(?!\.\.?(?:[/#]|$))[\w.-]{1,100}"
_SHORT = rf"(?P<repo>{_REPO})#(?P<number>[1-9]\d{{0,9}})"
_URL = (
    r"(?:(?P<origin>https?://[A-Za-z0-9.-]{1,253}(?::\d{1,5})?)|(?:www\.)?github\.com)"
    rf"/(?P<repo>{_REPO})/issues/(?P<number>[1-9]\d{{0,9}})/?(?:[?#]\S*)?"
)
GITHUB_COM = "https://github.com"


@dataclass(frozen=True, slots=True)
class IssueRef:
    repo: str
    """`owner/name`."""
    number: int
    origin: str | None = None
    """The scheme and host of a pasted URL."""

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"


def is_repo_name(text: str) -> bool:
    return re.fullmatch(_REPO, text, re.ASCII) is not None


def parse_reference(text: str) -> IssueRef | None:
    """The issue that a URL or `owner/repo#N` names, or None for any other text."""
    text = text.strip()
    if "#" in text and (short := re.fullmatch(_SHORT, text, re.ASCII)):
        return IssueRef(short["repo"], int(short["number"]))
    if "/issues/" in text and (url := re.fullmatch(_URL, text, re.ASCII)):
        origin = (url["origin"] or GITHUB_COM).lower()
        if origin.partition("://")[2] in ("github.com", "www.github.com"):
            origin = GITHUB_COM
        return IssueRef(url["repo"], int(url["number"]), origin)
    return None
