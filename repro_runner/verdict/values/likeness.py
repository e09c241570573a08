"""Judges output where the report is sure of the wrong values only, and at most hints at the right ones."""

import re
from collections.abc import Sequence

from classifiers.failure.symptom import Mention
from repro_runner.verdict.values.closeness import is_as_written
from repro_runner.verdict.values.expectation import Expectation, Finding
from repro_runner.verdict.values.printed import Printed, read_printed

_WORD = re.compile(r"\b[A-Za-z]\w{1,40}")
# What a prompt shows of an array and a print does not.
_WRAPPERS = {"Array", "DeviceArray", "array", "dtype", "weak_type", "True", "np"}


def broken_output(mentions: Sequence[Mention], expectation: Expectation, output: Printed) -> Printed | None:
    return next(iter(_broken_outputs(mentions, expectation, output)), None)


def by_hints(mentions: Sequence[Mention], stdout: str) -> Finding:
    """The wrong output has moved to a value that the reporter names."""
    seen = _seen(mentions)
    for hint in (mention for mention in mentions if mention.role == "hint"):
        expectation = Expectation([*seen, hint.model_copy(update={"role": "reference", "place": None})], 0)
        output = read_printed(stdout, expectation.view)
        if not any(quote.anywhere(output) for quote in expectation.right):
            continue
        broken = broken_output(seen, expectation, output)
        is_whole = bool(seen) and len(output.values) > 1 and expectation.right[0].matches(output.values)
        if (broken or is_whole or expectation.view == "text") and expectation.judge(output, broken) == "right":
            return "right"
    return "unknown"


def by_likeness(mentions: Sequence[Mention], expectation: Expectation, stdout: str) -> Finding:
    """Only the reporter's own wrong output can be recognised. Of two outputs that differ, either may be right."""
    output = read_printed(stdout, expectation.view)
    wishes = Expectation([each.model_copy(update={"role": "expected"}) for each in mentions if each.wished], 0)
    if _may_be_mended(_seen(mentions), wishes, stdout):
        return "unknown"
    if broken := _broken_outputs(mentions, expectation, output):
        is_alike = all(all(map(is_as_written, each.values, output.values)) for each in broken)
    else:
        is_alike = expectation.shows_wrong(output) or _has_wrong_element(expectation, wishes, output)
    return "wrong" if is_alike else "unknown"


def _seen(mentions: Sequence[Mention]) -> list[Mention]:
    return [mention for mention in mentions if mention.role in ("shown", "actual")]


def _broken_outputs(mentions: Sequence[Mention], expectation: Expectation, output: Printed) -> list[Printed]:
    """The whole of what the script printed when it was wrong, wherever that is quoted in the shape of this output."""
    seen = (read_printed(each.text, expectation.view) for each in _seen(mentions))
    return [each for each in seen if each.values and list(map(len, each.items)) == list(map(len, output.items))]


def _may_be_mended(seen: Sequence[Mention], wishes: Expectation, stdout: str) -> bool:
    """Whatever else is as quoted, a word has changed, or a wished value has appeared."""
    quoted = "\n".join(each.text for each in seen)
    ours, theirs = (set(_WORD.findall(text)) for text in (stdout, quoted))
    if any(each.whole for each in seen) and ours - theirs and theirs - ours - _WRAPPERS:
        return True
    now, before = (read_printed(text, wishes.view) for text in (stdout, quoted))
    return any(quote.places(now) and not quote.places(before) for quote in wishes.right)


def _has_wrong_element(expectation: Expectation, wishes: Expectation, output: Printed) -> bool:
    """An array holds the value that is called wrong, and not the one that is wished for."""
    is_told = bool(expectation.wrong and wishes.right) and expectation.view == wishes.view
    has_wrong = all(quote.anywhere(output) for quote in expectation.wrong)
    return is_told and has_wrong and not any(quote.anywhere(output) for quote in wishes.right)
