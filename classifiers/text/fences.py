"""Reads the Markdown around code as its writer meant it.

A CommonMark parser reads it as it renders, and the reports that need help render wrongly: their fences are glued to
text, indented, doubled or never closed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from classifiers.text.lazy_regex import Pattern
from classifiers.text.line_kinds import PROMPT, starts_code

_LOOKAHEAD = 100
_MAX_QUOTE_DEPTH = 4
_QUOTE_MARK = Pattern(r" {0,3}> ?")
_QUOTE = Pattern(r" {0,3}>(?![>=])(?: ?>(?= |$))*+ ?")
_OPENER = Pattern(r"`{3,}+|^\s*+~{3,}+(?=\s*+\w{0,12}\s*+$)|<pre(?: [^>\n]{0,200})?>(?:<code(?: [^>\n]{0,200})?>)?")
_LANGUAGE = Pattern(r"[ \t]*+\{?\.?([\w+#-]{0,20})\}?(?:[ :][\w-]{1,20}[=.]\S{1,80})?\s*+$")
_GLUED_LANGUAGE = Pattern(r"(?:python3?|py|bash|shell) (?=import |from |def )")
_FORM_HEADING = Pattern(r"#{2,4} [^\n]{0,4}[A-Z][a-z]")
_CODE_SPAN = Pattern(r"\s*+(`{1,2}+)([^`]++)\1\s*+$")


@dataclass(slots=True)
class Region:
    kind: Literal["text", "fenced", "marker"]
    lines: list[str] = field(default_factory=list)
    language: str = ""


def read_regions(text: str) -> list[Region]:
    """Every line of the post, less HTML comments and quote marks. A glued fence gets a line of its own."""
    return [region for region in _Scanner(text).scan() if region.lines]


class _Scanner:
    def __init__(self, text: str) -> None:
        self._unread = text.split("\n")[::-1]
        self._text = Region("text")
        self._comments_close = "-->" in text
        self._quote_depth = 0

    def scan(self) -> Iterator[Region]:
        while self._unread:
            line = self._unquoted(self._unread.pop())
            if "<!--" in line:
                line = self._without_comments(line)
            opening = self._opening(line) if "`" in line or "~~~" in line or "<pre" in line else None
            if opening is None:
                self._text.lines.append(_without_ticks(line) if "`" in line else line)
                continue
            before, marker, rest = opening
            if before.strip():
                self._text.lines.append(before)
            yield self._text
            self._text = Region("text")
            yield from self._fence(marker, rest)
        yield self._text

    def _unquoted(self, line: str) -> str:
        quote = _QUOTE().match(line) if ">" in line else None
        self._quote_depth = quote[0].count(">") if quote else 0
        return line[quote.end() :] if quote else line

    def _without_comments(self, line: str) -> str:
        kept: list[str] = []
        position = 0
        while self._comments_close and (start := line.find("<!--", position)) >= 0:
            if line[start - 1 : start] == "`":
                break
            end = line.find("-->", start + 2)
            following = line if end >= 0 else self._line_that_ends_comment()
            if following is None:
                break
            kept.append(line[position:start])
            line, position = following, (end if end >= 0 else following.find("-->")) + 3
        return "".join(kept) + line[position:]

    def _line_that_ends_comment(self) -> str | None:
        for index in range(len(self._unread) - 1, -1, -1):
            if "-->" in (line := self._unread[index]):
                del self._unread[index:]
                return line
        self._comments_close = False  # What follows an unclosed comment is still the report.
        return None

    def _opening(self, line: str) -> tuple[str, str, str] | None:
        """The text before a fence, its marker, and what is glued on after it."""
        if match := _OPENER().search(line):
            before, marker, rest = line[: match.start()], match[0].strip(), line[match.end() :]
            closer = "</pre>" if marker[0] == "<" else "```"
            if closer in rest and (before.strip() or not rest.rstrip().endswith(closer) or rest.count(closer) > 1):
                return None  # A span inside a sentence.
            if before.strip() and not (_LANGUAGE().match(rest) or _begins_code(rest) or before.rstrip()[-1] == ":"):
                return None
            return before, marker, rest
        before, _, rest = line.partition("`")
        marker = "``" if rest.startswith("`") else "`"
        rest = rest.removeprefix("`")
        if "`" not in rest and before.rstrip()[-1:] in ("", ":") and (_begins_code(rest) or not rest.strip()):
            following = self._unread[-1] if self._unread else ""
            return (before, marker, rest) if rest.strip() or _begins_code(following) else None
        return None

    def _fence(self, marker: str, rest: str) -> Iterator[Region]:
        # `import jax.numpy` has the shape of a language with a file name.
        language = None if "." in rest and _begins_code(rest) else _LANGUAGE().match(rest)
        if language:
            yield Region("marker", [marker + rest])
        else:
            yield Region("marker", [marker])
            glued = _GLUED_LANGUAGE().match(rest)
            self._unread.append("> " * min(self._quote_depth, _MAX_QUOTE_DEPTH) + rest[glued.end() if glued else 0 :])
        body = Region("fenced", language=language[1].lower() if language else "")
        closer = self._read_body(body.lines, "</pre>" if marker[0] == "<" else marker)
        if marker[0] == "<":
            body.lines = [_without_html(line) for line in body.lines]
        yield body
        yield Region("marker", [closer] if closer else [])

    def _read_body(self, lines: list[str], marker: str) -> str:
        """Moves the fenced lines to `lines`, and returns the closing marker if there is one."""
        if not (self._unread and _QUOTE().match(self._unread[-1])):
            self._quote_depth = 0
        sign = marker[:3] if marker[0] != "<" else marker
        while self._unread:
            line = self._inside_quote(self._unread.pop())
            if sign in line and (closer := self._close(line, marker, lines)) is not None:
                return closer
            if line.startswith("##") and self._left_unclosed(line, lines, sign):
                self._unread.append(line)
                return ""
            lines.append(line)
        return ""

    def _inside_quote(self, line: str) -> str:
        """Removes only the marks of the quote that holds the fence. Any others are part of the code."""
        for _ in range(min(self._quote_depth, _MAX_QUOTE_DEPTH)):
            if mark := _QUOTE_MARK().match(line):
                line = line[mark.end() :]
        return line

    def _close(self, line: str, marker: str, lines: list[str]) -> str | None:
        if marker[0] == "~":
            return line if line.strip() == marker else None  # Tracebacks underline with tildes.
        sign = marker[:3] if marker[0] == "`" else marker
        before, _, after = line.partition(sign)
        after = after.lstrip("`")
        if not before.strip() and (language := _LANGUAGE().match(after)) and language[1] and after[0] != " ":
            self._unread.append(line)  # The next fence opens, so this one was left open.
            return ""
        if before.strip() and after.strip() and marker[0] == "`" and (sign in after or after[0] in "\"'"):
            return None
        if len(sign) < 3 and after.strip():
            return None
        if before.strip():
            lines.append(before)
        if after.strip():
            self._unread.append(after)
        return marker

    def _left_unclosed(self, line: str, lines: list[str], sign: str) -> bool:
        """Whether the form's next heading stands here, and no marker nearby closes the fence."""
        if not (_FORM_HEADING().match(line) and lines and not lines[-1].strip()):
            return False
        ahead = self._unread[:-_LOOKAHEAD:-1]
        if sign not in "\n".join(ahead) and len(self._unread) >= _LOOKAHEAD:
            return False
        ahead = [self._inside_quote(following) for following in ahead] if self._quote_depth else ahead
        if any(map(starts_code, ahead[:2])):
            return False
        for index, following in enumerate(ahead):
            if sign in following:
                opens_language = following.strip().lstrip("`").isalnum()
                return opens_language or not "".join(ahead[:index]).strip()
        return True


def _begins_code(line: str) -> bool:
    return starts_code(line) or bool(PROMPT().match(line))


def _without_html(line: str) -> str:
    import html  # Its table of entities is slow to load, and few issues need it.

    return html.unescape(line.replace("</code>", "").replace("<code>", ""))


def _without_ticks(line: str) -> str:
    """A line that is one code span is a line of code."""
    span = _CODE_SPAN().match(line)
    return span[2] if span and _begins_code(span[2]) else line
