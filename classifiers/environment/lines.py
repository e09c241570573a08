"""An issue as lines, each with what surrounds it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from classifiers.text.blocks import Document

_LOG = re.compile(
    r'[\s>`]{0,12}(File "|\[?\d{4}-\d\d-\d\d[ T]\d\d:|[IWEF]\d{4} \d\d:|(ERROR|WARNING|INFO)\b|#\d{1,3} +0x|\$ '
    r"|[\w.]{0,80}(Error|Warning|Exception): )"
)
_ROW = re.compile(r"[\s>*+|`-]{0,12}(\[\w{3,5}\] )?[\w./ ()*-]{1,60}?(==?|: |\||\t|  )\W{0,60}v?\d|[-+|=\s]{3,200}$")
_EXCERPT_WIDTH = 160


class Line(NamedTuple):
    text: str
    kind: Literal["title", "prose", "code", "output"]
    position: int
    above: str
    """The nearest line above that is neither blank nor a fence."""
    caption: str
    """The sentence or heading that introduces the listing or block which holds this line."""

    @property
    def is_written(self) -> bool:
        """Whether these are the reporter's own words, rather than a program's."""
        return self.kind in ("title", "prose")

    def excerpt(self, start: int, end: int) -> str:
        if len(self.text) <= _EXCERPT_WIDTH:
            return self.text.strip()
        return self.text[max(0, start - _EXCERPT_WIDTH // 3) : end + _EXCERPT_WIDTH // 3].strip()


def split_lines(document: Document) -> list[Line]:
    lines = [Line(document.title, "title", -len(document.title) - 1, "", "")]
    above = caption = ""
    for text, kind, position in _classified(document):
        bare = text.strip()
        if not bare:
            continue
        if bare.startswith(("```", "~~~")) and len(bare) < 20 and not any(map(str.isdigit, bare)):
            continue
        if kind == "prose" and _LOG.match(text):
            kind = "output"
        if kind == "prose" and lines[-1].kind in ("code", "output"):
            caption = ""
        lines.append(Line(text.rstrip(), kind, position, above, caption))
        above = bare
        if _is_caption(bare, kind):
            caption = bare
    return lines


def _is_caption(text: str, kind: str) -> bool:
    if kind == "prose":
        if len(text) < 40 and re.search(r"\d\.\d", text) and text[-1] != ":" and text[0] != "#":
            return False
        return not _ROW.match(text)
    return kind == "output" and len(text) < 60 and text.startswith("# ") and not _ROW.match(text[2:])


def _classified(document: Document) -> Iterator[tuple[str, Literal["prose", "code", "output"], int]]:
    spans = _verbatim_spans(document)
    span = next(spans, None)
    position = 0
    for text in document.text.split("\n"):
        while span and span[1] <= position:
            span = next(spans, None)
        yield text, span[2] if span and span[0] < position + len(text) else "prose", position
        position += len(text) + 1


def _verbatim_spans(document: Document) -> Iterator[tuple[int, int, Literal["code", "output"]]]:
    position = 0
    for block in document.blocks:
        start = document.text.find(block.text, position)
        if start < 0:
            return
        position = start + len(block.text)
        if block.kind != "prose":
            yield start, position, block.kind
