"""An issue as the rules see it: what programs printed, and what the reporter says.

Both views are lower-case UTF-8 in which everything else is overwritten with spaces. Offsets are therefore the same in
each view and in the original, from which evidence is cut.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from classifiers.prose.sentences import split_sentences
from classifiers.signatures.patterns import Patterns, Span, language, line_around, shared
from classifiers.text.blocks import Block, Document

EVIDENCE_BYTES = 200

_MARKUP = bytes.maketrans(b"`*\r", b"   ")
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
# What CI, launchers, pytest and e-mail put before every line, and so in the middle of a wrapped message.
_LINE_PREFIX = re.compile(
    rb"\n(?: {0,8}(?:\[?(?:\d{4}-\d\d-\d\d[t ])?\d\d:\d\d:\d\d[\d.,]{0,10}z?\]?:?"
    rb"|\[[a-z ]{0,12}\d[\d.,:]{0,16}\]:?(?= {0,8}\w)|\(\w{1,30} pid=\d{1,8}\)|e(?=  )"
    rb"|\d{1,3}:(?= )|#\d{1,3} [\d.]{3,9}))+"
)
_LONG_BLANK = re.compile(rb"[ \n][ \n]{23,}")
_LOG_TEXT_ENDS = re.compile(rb"[\n`]|\d\d:\d\d:\d\d|traceback \(|(?:runtime|value|type|import|attribute)error: ")
_SOFT_WRAP = re.compile(rb"\n(?<=[\w,'`]\n)(?=[a-z(`])|\n(?<=[^\n]{55}[\w,]\n)(?=[A-Z])")


class Speech:
    """The prose without the long blanks that logs and code leave in it, which most rules would otherwise scan."""

    def __init__(self, prose: bytes) -> None:
        pieces, position, length = [], 0, 0
        self._starts, self._shifts = [0], [0]
        for blank in _LONG_BLANK.finditer(prose):
            kept = prose[position : blank.start()] + (b"    \n    " if b"\n" in blank[0] else b" " * 9)
            pieces.append(kept)
            position, length = blank.end(), length + len(kept)
            self._starts.append(length)
            self._shifts.append(position - length)
        self.text = b"".join([*pieces, prose[position:]])

    def spans(self, patterns: Patterns) -> Iterator[Span]:
        """As offsets into the whole prose."""
        for start, end in patterns.spans(self.text):
            yield self._offset(start), self._offset(end - 1) + 1

    def _offset(self, position: int) -> int:
        return position + self._shifts[bisect(self._starts, position) - 1]


class Views(NamedTuple):
    original: bytes
    """The title, a line break and the text."""
    title_end: int
    """-1 for a bare log."""
    log: bytes
    """Everything but harmless noise, since a message may be quoted anywhere."""
    prose: bytes
    """The title and the reporter's sentences, one sentence a line."""
    speech: Speech
    searched: dict[str, bool]

    def holds(self, term: str) -> bool:
        """Whether a pattern is anywhere in the log. Many rules ask about the same ones."""
        if term not in self.searched:
            self.searched[term] = shared(term).occur(self.log)
        return self.searched[term]

    def is_prose(self, span: Span) -> bool:
        return bool(self.prose[span[0] : span[0] + 1].strip())

    def is_pasted(self, passage: str) -> bool:
        """Whether a passage is from a log, rather than from a sentence that may only name a message."""
        text = _encode(passage.rstrip("`*"))
        last = self.original.rfind(text) + len(text) - 1
        return last > self.title_end and (
            not self.is_prose((last, last)) or language("program_marks").occur(text.lower())
        )

    def quote(self, span: Span) -> str:
        """The sentence or the log line around a span, cut at spaces to a length that a comment can show."""
        view = self.prose if self.is_prose(span) else self.original
        low, high = line_around(view, span)
        start, end = span[0], min(span[1], span[0] + EVIDENCE_BYTES)
        if high - low > EVIDENCE_BYTES:
            spare = EVIDENCE_BYTES - (end - start)
            if (earliest := start - max(spare // 3, spare - (high - end))) > low:
                low = self.original.find(b" ", earliest, start) + 1 or start
            if high - low > EVIDENCE_BYTES:
                high = max(end, self.original.rfind(b" ", end, low + EVIDENCE_BYTES))
        # An unwrapped sentence may cover several lines; those of the match itself are enough.
        first, last = line_around(self.original, (start, end))
        passage = self.original[max(low, first) : min(high, last)].decode(errors="ignore").strip()
        return passage.lstrip("#>-* \t") or passage


@lru_cache(maxsize=1)  # The signatures and the kind are read from the same document, one after the other.
def view_document(document: Document) -> Views:
    title = _encode(document.title.replace("\n", " "))
    original = title + b"\n" + _encode(document.text)
    log = _without_noise(original.lower())
    prose = bytearray(log.translate(_BLANK))
    for start, end in [(0, len(title)), *_said_by_reporter(document, original, log, len(title) + 1)]:
        prose[start:end] = log[start:end]
    _erase_program_text(prose, original.lower(), len(title))
    for wrap in _SOFT_WRAP.finditer(original, len(title) + 1):
        if prose[wrap.start() - 1] != ord(" "):
            prose[wrap.start()] = ord(" ")
    # Latin-1 keeps one character to a byte, and so keeps the offsets.
    *ended, last = split_sentences(prose.translate(_MARKUP).decode("latin-1"))
    sentences = "\n".join([*(sentence[:-1] for sentence in ended), last]).encode("latin-1")
    return Views(original, len(title), _unwrappable(log), sentences, Speech(sentences), {})


def view_log(text: str) -> Views:
    original = _encode(text)
    return Views(
        original, -1, _unwrappable(_without_noise(original.lower())), original.translate(_BLANK), Speech(b""), {}
    )


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")


def _unwrappable(log: bytes) -> bytes:
    return _LINE_PREFIX.sub(lambda prefix: prefix[0].translate(_BLANK), log).translate(_MARKUP)


def _end_of_log_text(text: bytes, position: int) -> int:
    """A log line ends with the line, with its code span, or where the next begins if line breaks were lost."""
    found = _LOG_TEXT_ENDS.search(text, position)
    return found.start() if found else len(text)


def _without_noise(text: bytes) -> bytes:
    kept, position = bytearray(text), 0
    while noise := language("noise").first(text, position):
        position = _end_of_log_text(text, noise[1])
        kept[noise[0] : position] = text[noise[0] : position].translate(_BLANK)
    return bytes(kept)


def _erase_program_text(prose: bytearray, text: bytes, position: int) -> None:
    """Logs and code that were pasted without a fence, or quoted inside a sentence."""
    visible = bytes(prose)
    while mark := language("program_marks").first(visible, position):
        position = line_around(text, mark, len(text))[1] if text[mark[0] - 1] == ord("\n") else mark[1]
        position = _end_of_log_text(text, position)
        prose[mark[0] : position] = visible[mark[0] : position].translate(_BLANK)


def _said_by_reporter(document: Document, original: bytes, log: bytes, position: int) -> Iterator[Span]:
    for block in document.blocks:
        text = _encode(block.text)
        start = original.find(text, position)
        if start < 0:
            continue
        position = start + len(text)
        if _reads_as_prose(block, log[start:position]):
            yield start, position


def _reads_as_prose(block: Block, text: bytes) -> bool:
    """Issue forms put fences around answers, and unfenced text is sometimes taken for output."""
    if block.kind != "output":
        return block.kind == "prose"
    if block.fence is None:
        return True
    return language("narration").occur(text) and not language("program_marks").occur(text)
