"""Judges output where the report is sure of the wrong values only."""

import re
from collections import Counter
from collections.abc import Sequence

from classifiers.symptom.symptom import QuotedValue
from repro_runner.checks.values.closeness import is_as_written
from repro_runner.checks.values.expectation import Answer, Expectation
from repro_runner.checks.values.printed import Printed, read_printed

_WORD = re.compile(r"\b[A-Za-z]\w{1,40}")
# What a prompt shows of an array and a print does not.
_WRAPPERS = {"Array", "DeviceArray", "array", "dtype", "weak_type", "True", "np"}


def broken_output(mentions: Sequence[QuotedValue], expectation: Expectation, output: Printed) -> Printed | None:
    return next(iter(_broken_outputs(mentions, expectation, output)), None)


def by_likeness(mentions: Sequence[QuotedValue], expectation: Expectation, stdout: str) -> Answer:
    """Only the reporter's own wrong output can be recognised. Of two outputs that differ, either may be right."""
    output = read_printed(stdout, expectation.view)
    if _has_other_words(_seen(mentions), stdout):
        return "unknown"
    if broken := _broken_outputs(mentions, expectation, output):
        is_alike = all(all(map(is_as_written, each.values, output.values)) for each in broken)
    else:
        is_alike = expectation.shows_wrong(output)
    return "wrong" if is_alike else "unknown"


def _seen(mentions: Sequence[QuotedValue]) -> list[QuotedValue]:
    return [mention for mention in mentions if mention.role in ("shown", "actual")]


def _broken_outputs(mentions: Sequence[QuotedValue], expectation: Expectation, output: Printed) -> list[Printed]:
    """The whole of what the script printed when it was wrong, wherever that is quoted in the shape of this output."""
    seen = (read_printed(each.text, expectation.view) for each in _seen(mentions))
    return [each for each in seen if each.values and list(map(len, each.items)) == list(map(len, output.items))]


def _has_other_words(seen: Sequence[QuotedValue], stdout: str) -> bool:
    """Whatever else is as quoted, a word has changed."""
    quoted = "\n".join(each.text for each in seen)
    ours, theirs = (Counter(_WORD.findall(text)) for text in (stdout, quoted))
    has_come = ours.keys() - theirs and (theirs - ours).keys() - _WRAPPERS
    has_gone = theirs.keys() - ours - _WRAPPERS and ours - theirs
    return any(each.whole for each in seen) and bool(has_come or has_gone)
