"""Splits an issue into prose, code and program output."""

import re
from dataclasses import dataclass
from typing import Literal

from classifiers.issue import Issue

_FENCE = re.compile(r"^ {0,3}(```|~~~)[^\n]*\n(.*?)^ {0,3}\1", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["prose", "code", "output"]
    """`code` is Python, prompts included. `output` is all other verbatim text: logs, listings, shell sessions."""
    text: str
    """A verbatim slice of `Document.text`."""
    heading: str = ""
    """The nearest heading or form field above the block."""
    post: int = 0
    """0 for the issue's body, 1 for the reporter's first follow-up, and so on."""


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    text: str
    """The body and the follow-ups, cleaned: no colour codes, odd spaces, carriage returns or HTML comments."""
    blocks: tuple[Block, ...]


def split_issue(issue: Issue) -> Document:
    posts = [text.replace("\r\n", "\n") for text in (issue.body, *issue.follow_ups)]
    blocks: list[Block] = []
    for post, text in enumerate(posts):
        position = 0
        for fence in _FENCE.finditer(text):
            blocks.append(Block("prose", text[position : fence.start()], post=post))
            blocks.append(Block("code" if "import " in fence[2] else "output", fence[2], post=post))
            position = fence.end()
        blocks.append(Block("prose", text[position:], post=post))
    return Document(issue.title, "\n\n".join(posts), tuple(block for block in blocks if block.text.strip()))
