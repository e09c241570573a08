"""Reads printed output as values, so that `Array([0., 1.], dtype=float32)`, `[0. 1.]` and `[0, 1]` are alike."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

View = Literal["numbers", "dtypes", "text"]
"""What counts as a value: numbers and truth values, the names of data types, or every word and bracket."""

_NUMBER = r"[-+]?(?:(?:\d{1,400}\.?\d{0,400}|\.\d{1,400})(?:[eE][-+]?\d{1,4})?|(?i:nan|inf(?:inity)?))"
_TOKENS = {
    "numbers": re.compile(rf"[\[\]()]|(?:(?<![\w.])|(?=[-+])){_NUMBER}(?=j?(?!\w))|\b(?:True|False|None)(?=_?\b)"),
    "dtypes": re.compile(r"\b(?:b?float\d{1,3}\w{0,12}|u?int\d{1,2}|complex\d{2,3}|bool|float0)\b"),
    "text": re.compile(rf"(?<![\w.]){_NUMBER}(?!\w)|\w+|[\[\]()]"),
}
VALUE = re.compile(r"(?i)-?(?:\d+\.?\d*(?:e[+-]?\d+)?|\b(?:nan|inf|true|false)\b)")
"""Any number or truth value, for comparing two outputs of one script."""
_ANNOTATION = re.compile(r"\b(?:weak_type|requires_grad|device|grad_fn)=[^\s,)]{1,60}")
# Versions, addresses, device lists and timings change from run to run without meaning anything.
_INCIDENTAL = re.compile(
    r"(?<![\w.])v?\d{1,4}(?:\.\d{1,4}){2,3}[\w.+]{0,40}|\b0x[0-9a-f]{4,16}|\[?\w{0,12}Device\([^)]{0,80}\)\]?"
    r"|\b(?:cuda|cpu|gpu):\d\b|(?<![\w.])\d[\d.e-]{0,24} ?(?:[mµun]?s|sec|seconds)\b"
    r"|(?i:\b(?:time|elapsed|took)\b[ :=]{1,3})\d{1,6}\.\d{1,20}"
)
_NOISE = re.compile(r"\w{0,40}Warning: |^(?:WARNING|INFO)\b|^[IWE]\d{4} |^\s{0,8}warnings\.warn|^No GPU/TPU found")


@dataclass(frozen=True, slots=True)
class Value:
    text: str
    number: float | None = None

    @property
    def is_finite(self) -> bool:
        return self.number is None or math.isfinite(self.number)


Item = tuple[Value, ...]
"""A scalar, or all the values of one array or tuple."""


@dataclass(frozen=True)
class Printed:
    lines: tuple[tuple[Item, ...], ...]
    """An array that wraps is one line. Blank lines are left out."""

    @property
    def items(self) -> list[Item]:
        return [item for line in self.lines for item in line]

    @property
    def values(self) -> Item:
        return tuple(value for item in self.items for value in item)

    @property
    def rows(self) -> list[tuple[Item, ...]]:
        """The lines that hold a value."""
        return [line for line in self.lines if line]

    def spans(self) -> list[range]:
        """Where each item lies in `values`."""
        spans, start = [], 0
        for item in self.items:
            spans.append(range(start, start + len(item)))
            start += len(item)
        return spans


def read_printed(text: str, view: View = "numbers") -> Printed:
    lines = (without_incidentals(_ANNOTATION.sub("", line)) for line in _logical_lines(text.replace("\u2212", "-")))
    return Printed(tuple(_items(line, view) for line in lines))


def without_incidentals(line: str) -> str:
    return _INCIDENTAL.sub(" ", line)


def _logical_lines(text: str) -> Iterator[str]:
    held: list[str] = []
    depth = 0
    for line in text.split("\n"):
        if not line.strip() or _NOISE.search(line[:300]):
            continue
        if held and not line[0].isspace() and line[0] not in "])":
            yield " ".join(held)  # An array's further lines are indented, so that bracket was never closed.
            held, depth = [], 0
        held.append(line)
        depth += line.count("[") + line.count("(") - line.count("]") - line.count(")")
        if depth <= 0:
            yield " ".join(held)
            held, depth = [], 0
    if held:
        yield " ".join(held)


def _items(line: str, view: View) -> tuple[Item, ...]:
    tokens = _TOKENS[view].findall(line)
    if view != "numbers":
        return tuple((_value(token),) for token in tokens)
    items: list[list[Value]] = []
    depth = 0
    for token in tokens:
        if token in "[(":
            items += [] if depth else [[]]
            depth += 1
        elif token in "])":
            depth = max(0, depth - 1)
        elif depth:
            items[-1].append(_value(token))
        else:
            items.append([_value(token)])
    return tuple(tuple(item) for item in items if item)


def _value(token: str) -> Value:
    try:
        return Value(token, float(token))
    except ValueError:
        return Value(token)
