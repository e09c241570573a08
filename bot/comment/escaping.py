"""Puts a stranger's text into Markdown so that it stays text.

Backslashes do not stop GitHub's mentions, references or bare links, but code does. So whatever is not plainly a word
goes into a code span.
"""

import re

from bot.comment.secrets import mask_secrets

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
# Controls, line separators, and the marks that reorder or hide text.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]")
_PLAIN_WORD = re.compile(r"[(\"']?[^\W_][\w.,'%/=+-]*(?<!_)[)\"']?[.,;:?!]?")
_AUTOLINKED = re.compile(r"www\.|gh-\d|\W_|_\W", re.IGNORECASE)
_SPAN_OR_WORD = re.compile(r"(?<!\S)(\(?)`([^`]{1,200})`([).,;:]{0,2})(?!\S)|\S+")
_BACKTICKS = re.compile(r"`+")
_LONGEST_BACKTICKS = 20


def printable(text: str) -> str:
    """The text without credentials, and without characters that would steer a terminal or a browser."""
    return mask_secrets(_INVISIBLE.sub("", _ESCAPE_SEQUENCE.sub("", text)))


def code(text: str, limit: int = 200) -> str:
    return _span(_one_line(text, limit))


def prose(text: str, limit: int = 500) -> str:
    """A sentence, which may have code spans of its own."""
    return _SPAN_OR_WORD.sub(_defuse, _one_line(text, limit))


def cell(text: str) -> str:
    # A pipe ends a table's cell even inside a code span.
    return prose(text.replace("|", "¦"), 140)


def block(text: str, language: str = "text", limit: int = 4000) -> str:
    """A fenced block that keeps the start and the end of a long text."""
    # GitHub's parser counts a fence only up to 255 backticks, so a longer run is cut rather than outdone.
    text = _BACKTICKS.sub(lambda run: run[0][:_LONGEST_BACKTICKS], printable(text)).strip("\n")
    if len(text) > limit:
        text = f"{text[: limit // 3]}\n[... {len(text) - limit:,} characters left out ...]\n{text[-limit * 2 // 3 :]}"
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _one_line(text: str, limit: int) -> str:
    # Masking comes before the cut, which could otherwise leave a token that is no longer recognised.
    line = " ".join(printable(text[: limit * 4]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _longest_backticks(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)


def _span(line: str) -> str:
    return f"`{line.replace('`', chr(39))}`" if line.strip() else ""


def _defuse(found: re.Match[str]) -> str:
    if found[2]:
        return f"{found[1]}{_span(found[2])}{found[3]}"
    word = found[0]
    if _PLAIN_WORD.fullmatch(word) and not _AUTOLINKED.search(word):
        return word
    stem = word.rstrip(".,;") or word
    return _span(stem) + word[len(stem) :]
