"""Parses a stranger's Python without running it, and finds where its statements end even when it does not parse."""

import ast
import warnings
from collections.abc import Sequence

from classifiers.text.lazy_regex import Pattern

MAX_SOURCE = 100_000
"""Characters. Longer code is not parsed."""

_FILENAME = "<reported script>"
_TOKEN = Pattern(r"""\\.|\"\"\"|'''|[][(){}"'#]""")
_NEVER_IN_BRACKETS = Pattern(r"\s*+(?:import \w|from [\w.]++ import |def \w|class \w|>>> |In \[\d|Traceback \(|```)")
_PARSER_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)


def parse(source: str) -> ast.Module | None:
    if len(source) > MAX_SOURCE:
        return None
    _silence_warnings()
    try:
        return ast.parse(source, _FILENAME)
    except _PARSER_ERRORS:
        return None


def first_bad_line(source: str) -> int | None:
    """Where the compiler rejects the source, or None if it accepts it. It is stricter than the parser."""
    if len(source) > MAX_SOURCE:
        return 1
    _silence_warnings()
    try:
        compile(source, _FILENAME, "exec", dont_inherit=True)
    except _PARSER_ERRORS as error:
        return getattr(error, "lineno", None) or 1
    return None


def _silence_warnings() -> None:
    # `catch_warnings` is not thread-safe. This filter matches only our file name, so it can stay in place.
    module = warnings.filters[0][3] if warnings.filters else None
    if getattr(module, "pattern", None) != _FILENAME:
        warnings.filterwarnings("ignore", module=_FILENAME)


class Statement:
    """Follows one statement, line by line, through its brackets, strings and backslashes."""

    __slots__ = ("depth", "is_open", "opens_block", "quote")

    def __init__(self) -> None:
        self.depth = 0
        self.quote = ""
        self.is_open = False
        self.opens_block = False

    def feed(self, line: str) -> None:
        code = line
        for token in _TOKEN().finditer(line):
            text = token[0]
            if self.quote:
                if text.startswith(self.quote):
                    self.quote = ""
            elif text == "#":
                code = line[: token.start()]
                break
            elif text[0] in "\"'":
                self.quote = text
            elif len(text) == 1:
                self.depth += 1 if text in "([{" else -1
        continued = code.endswith("\\")
        if len(self.quote) == 1 and not continued:
            self.quote = ""
        self.is_open = self.depth > 0 or bool(self.quote) or continued
        self.opens_block = not self.is_open and code.rstrip().endswith(":")

    def takes(self, line: str) -> bool:
        """Whether `line` goes on with this statement. A bracket that was never closed must not swallow the rest."""
        return self.is_open and (bool(self.quote) or not _NEVER_IN_BRACKETS().match(line))


def statement_end(lines: Sequence[str], start: int) -> tuple[int, Statement]:
    """The index after the last line of the statement that begins at `start`."""
    statement, end = Statement(), start + 1
    statement.feed(lines[start])
    while end < len(lines) and statement.takes(lines[end]):
        statement.feed(lines[end])
        end += 1
    return end, statement


def is_statement(text: str, opens_block: bool) -> bool:
    """Whether one statement, or the first line of a compound one, is Python wherever it stands."""
    text = text.lstrip()
    if text.startswith("@"):
        return parse(text[1:]) is not None
    if text.startswith(("else", "elif ")):
        text = "if x: pass\n" + text
    elif text.startswith(("except", "finally")):
        text = "try: pass\n" + text
    elif text.startswith(("try:", "match ", "case ")) and (opens_block or text[0] == "t"):
        return True
    tree = parse(text + "\n pass" if opens_block else text)
    return tree is not None


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
