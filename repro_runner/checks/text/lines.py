"""A run's output as lines that can be compared with another run's, and with an issue's text."""

import re
from collections.abc import Iterator, Sequence

from classifiers.failures.logs import final_exceptions
from classifiers.text.cleaning import clean_text
from repro_runner.checks.values.printed import without_incidentals
from repro_runner.lab import Execution

Tokens = tuple[str, ...]

VARIES = "…"
_LINE_LENGTH = 2000
_TOKEN = re.compile(r"(?<![\w.])(-?(?:\d{1,60}\.?\d{0,60}|\.\d{1,60})(?:e[-+]?\d{1,3})?)(?!\w)|(\w+|[^\s,'\"`])")
_FRACTIONS = re.compile(r"(?:(?:-?\d+\.\d*(?:e[-+]?\d+)?|\.\.\.)[, ]*)+")
# How releases print the same thing in other ways.
_STYLES = (
    (re.compile(r"\bnp\.(?:float\d*|u?int\d*|complex\d*|str_|bool_?)\(([^()]{0,200})\)"), r"\1"),
    (re.compile(r"\bnp\.(True|False)_"), r"\1"),
    (re.compile(r"\bDevice(?=Array)|,? weak_type=True| (?:Size: )?\d{1,4}[kMG]?B\b"), ""),
    # How many values fit before an ellipsis depends on the width of all else.
    (re.compile(r"(-?\d[\w.+-]{0,30},? ){1,30}\.\.\.,?( -?\d[\w.+-]{0,30},?){1,30}"), "..."),
    (re.compile(r"(?<=<)(class ')?(\w{1,40})(?:\.\w{1,60}){1,8}(?=\.\w)"), r"\1\2"),
)
_SET = re.compile(r"\{([^{}:\n]{1,1000})\}")
_MEMBER = re.compile(r"(?! )(?:[^,()]|\([^()]{0,200}\)|[()])+")
_QUOTED = re.compile(r"'[^']{0,200}'|\[[^\]]{0,400}\]|\([^()]{0,200}\)|\S{0,200}/\S{1,200}|[.:;]")
_WRAPPERS = re.compile(r",? dtype=[\w'<>.]{1,20}|\b(?:[Aa]rray|tensor)(?=\()")


def lines_of(execution: Execution) -> list[str]:
    """What it printed and the error that it ended in, less versions, addresses and timings."""
    lines = [*clean_text(execution.stdout).split("\n"), error_line(execution)]
    cleaned = (" ".join(_sets_in_order(without_incidentals(line[:_LINE_LENGTH])).split()) for line in lines)
    return [line for line in cleaned if line]


def error_line(execution: Execution) -> str:
    if execution.signal:
        return execution.signal
    for last in final_exceptions(execution.stderr)[-1:] if execution.exit_code else ():
        return ": ".join(filter(None, (last.name, last.message.partition("\n")[0])))
    return ""


def steady_lines(executions: Sequence[Execution]) -> list[str] | None:
    """The lines of repeated runs, with the fractions that vary masked. None where more than those varies."""
    first, *others = map(lines_of, executions)
    if any(len(other) != len(first) for other in others):
        return None
    lines = []
    for versions in zip(first, *others, strict=True):
        alike = set(versions) if len(set(versions)) == 1 else set(map(masked, versions))
        lines.append(alike.pop() if len(alike) == 1 else VARIES)
    return lines


def whole_value(line: str, lines: Sequence[str]) -> str:
    """The line together with the others of the bracketed value that it is a row of."""
    return next((" ".join(rows) for rows in _rows_by_value(lines) if line in rows), line)


def whole_values(lines: Sequence[str]) -> list[str]:
    return [" ".join(rows) for rows in _rows_by_value(lines)]


def _rows_by_value(lines: Sequence[str]) -> Iterator[list[str]]:
    rows: list[str] = []
    depth = 0
    for each in lines:
        rows.append(each)
        depth += each.count("[") - each.count("]")
        if depth <= 0:
            yield rows
            rows, depth = [], 0


def masked(line: str) -> str:
    return _FRACTIONS.sub(VARIES, line)


def tokens(text: str) -> Tokens:
    """Words, marks and numbers. The last digits of a fraction move between releases, and are left out."""
    return tuple(word or _number(number) for number, word in _TOKEN.findall(text))


def plain(line: str) -> Tokens:
    """Its tokens, without what is only a release's style of printing."""
    for style, replacement in _STYLES:
        line = style.sub(replacement, line)
    return tokens(_sets_in_order(line))


def words(line: str) -> Tokens:
    """Its values and words alone, so that `Array(1., dtype=float32)` and `1.0` are alike."""
    found = plain(_WRAPPERS.sub("", line))
    return tuple(token.removesuffix(".0") for token in found if token[-1].isalnum())


def skeletons(stdout: str) -> set[Tokens]:
    """Its lines without their numbers."""
    lines = (plain(without_incidentals(line[:_LINE_LENGTH])) for line in stdout.split("\n"))
    return {tuple(token for token in line if not token.lstrip("-")[:1].isdigit()) for line in lines}


def wording(message: str) -> Tokens:
    """A message without the values that it quotes, which may vary from run to run."""
    return tuple(token for token in plain(_QUOTED.sub("", message)) if not any(map(str.isdigit, token)))


def _sets_in_order(line: str) -> str:
    """The order of a set's members means nothing, and may change from run to run."""
    return _SET.sub(lambda found: f"{{{', '.join(sorted(_MEMBER.findall(found[1])))}}}", line)


def _number(text: str) -> str:
    return text if text.lstrip("-").isdigit() else repr(float(f"{float(text):.5g}"))
