"""Judges values by what needs no quoted figure: the script's own checks, and a quality such as being finite."""

import re
from collections.abc import Callable, Sequence

from classifiers.symptom.symptom import Quality
from repro_runner.checks.script import Script
from repro_runner.checks.values.expectation import Answer
from repro_runner.checks.values.printed import Printed

_NOT_REPRODUCED = re.compile(
    r"\b(?:NOT[ _]REPRODUCED|NO (?:BUG|MISMATCH)|PASS(?:ED)?|(?i:not reproduced|no mismatch))\b"
)
_REPRODUCED = re.compile(r"\b(?:REPRODUCED|BUG|MISMATCH|FAIL(?:ED)?|WRONG)\b")
_HOLDS: dict[Quality, Callable[[float], bool]] = {
    "finite": lambda number: abs(number) < float("inf"),
    "positive": lambda number: 0 < number < float("inf"),
    "non-negative": lambda number: 0 <= number < float("inf"),
    "non-zero": lambda number: 0 < abs(number) < float("inf"),
}


def by_checks(script: Script, output: Printed, broken: Printed | None) -> Answer:
    """The script prints `allclose(a, b)`, or how far apart they are."""
    shown = [each for line in script.prints for each in line.shown]
    flags = [value.text for value in output.values if value.text in ("True", "False")]
    was_false = not broken or any(value.text == "False" for value in broken.values)
    if flags and was_false and any(each.is_check for each in shown):
        return "wrong" if "False" in flags else "right"
    if len(script.prints) != len(output.rows):
        return "unknown"
    rows = [number for number, line in enumerate(script.prints) if line.shown[-1].is_difference]
    if not rows:
        return "unknown"
    now, before = (_largest(printed, rows) for printed in (output, broken or output))
    if broken and before:
        return "right" if now <= min(before / 100, 1e-3) else "wrong" if now >= before / 2 else "unknown"
    return "right" if now <= 1e-6 else "wrong" if now >= 1e-2 else "unknown"


def _largest(printed: Printed, rows: Sequence[int]) -> float:
    values = [value for number, row in enumerate(printed.rows) if number in rows for value in row[-1]]
    return max((abs(value.number or 0.0) if value.is_finite else float("inf") for value in values), default=0.0)


def by_own_word(stdout: str, code: str) -> Answer:
    """The script announces its own verdict, and could have announced the other."""
    if not (_NOT_REPRODUCED.search(code) and _REPRODUCED.search(_NOT_REPRODUCED.sub("", code))):
        return "unknown"
    if _REPRODUCED.search(_NOT_REPRODUCED.sub("", stdout)):
        return "wrong"
    return "right" if _NOT_REPRODUCED.search(stdout) else "unknown"


def by_quality(quality: Quality | None, output: Printed, broken: Printed | None) -> Answer:
    if not quality or not output.values:
        return "unknown"
    lacking = _lacking(quality, output)
    if broken:
        before = _lacking(quality, broken)
        if not before:
            return "unknown"
        return "right" if not lacking else "wrong" if lacking == before else "unknown"
    if not lacking:
        return "right"
    # Without the reporter's output, a zero or a minus sign may belong to an input.
    return "wrong" if quality == "finite" or len(output.rows) == 1 else "unknown"


def _lacking(quality: Quality, printed: Printed) -> set[tuple[int, int, str]]:
    """Where, and how: a NaN that has become -inf may be right now."""
    results = (
        (row, item) for row, line in enumerate(printed.rows) for item in (line if quality == "finite" else line[-1:])
    )
    return {
        (row, column, "" if value.is_finite else repr(value.number))
        for row, item in results
        for column, value in enumerate(item)
        if value.number is not None and not _HOLDS[quality](value.number)
    }
