"""One place where an issue names a version."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

VERSION = (
    r"[0-9]{1,4}(?:\.[0-9]{1,8}){1,3}"
    r"(?:[.-]?(?:a|b|rc|alpha|beta)[0-9]{1,2})?"
    r"(?:\.post[0-9]{1,14})?(?:[.-]?dev[0-9]{0,14}(?![a-z]))?"
    r"(?:\+[A-Za-z0-9](?:[\w.]{0,40}[A-Za-z0-9])?)?"
)

Stance = Literal["failing", "neutral", "since", "also", "working", "built", "aside"]
"""`since` is where the failure began. `also` was tried as well, and failed.
`aside` is a requirement, a wish or history: nobody ran it."""


class Rank(IntEnum):
    """How far a source is trusted to describe the failing environment."""

    PATH = 1
    HINT = 2
    GUESSED = 3
    COMMAND = 4
    SENTENCE = 5
    MESSAGE = 6
    LISTED = 7
    LOADED = 8


@dataclass(slots=True)
class VersionMention:
    name: str
    written: str
    rank: Rank
    position: int
    source: str
    stance: Stance = "neutral"
    from_source: bool = False
    """The text beside it says that this is a nightly or the reporter's own build."""

    @property
    def version(self) -> str:
        """The public version: no local part, and a pre-release spelled as PEP 440 does."""
        public = self.written.partition("+")[0]
        if public.replace(".", "").isdigit():
            return public
        public = re.sub(r"[.-]?(a|b|rc)(?:lpha|eta)?(?=\d)", r"\1", public.lower())
        return re.sub(r"[.-]?dev(\d*)", lambda found: f".dev{found[1] or 0}", public)

    @property
    def is_unreleased(self) -> bool:
        marked = re.search(r"dev|a0|\+(git|nightly|selfbuilt|[0-9a-f]{6})", self.written)
        return self.from_source or marked is not None


def agree(first: str, second: str) -> bool:
    """Whether one version is the other, or the other written more exactly: 12.4 and 12.4.1."""
    return all(a == b for a, b in zip(first.split("."), second.split("."), strict=False))
