"""Weighs every kind of evidence on whether printed values are right."""

import re
from collections.abc import Callable, Sequence

from classifiers.facts import Environment
from classifiers.failure.symptom import Mention, Quality, Symptom
from repro_runner.job import Job
from repro_runner.verdict.script import Script, read_script
from repro_runner.verdict.values.agreement import Pair, find_pairs, judge_pairs
from repro_runner.verdict.values.closeness import Tolerance, is_as_written
from repro_runner.verdict.values.expectation import Expectation, Finding
from repro_runner.verdict.values.printed import Printed, read_printed

# More than anyone quotes. It bounds the cost of matching a quote at every position.
_MOST_CHARACTERS = 20_000
_NOT_REPRODUCED = re.compile(
    r"\b(?:NOT[ _]REPRODUCED|NO (?:BUG|MISMATCH)|PASS(?:ED)?|(?i:not reproduced|no mismatch))\b"
)
_REPRODUCED = re.compile(r"\b(?:REPRODUCED|BUG|MISMATCH|FAIL(?:ED)?|WRONG)\b")
_SPELLS_NAN = re.compile(r"(?m)^[^#\n]{0,300}[.'\"](?:nan|inf)\b")
_DRAWS = re.compile(r"PRNGKey\(|random\.key\(|Rngs\(")
_HOLDS: dict[Quality, Callable[[float], bool]] = {
    "finite": lambda number: abs(number) < float("inf"),
    "positive": lambda number: 0 < number < float("inf"),
    "non-negative": lambda number: 0 <= number < float("inf"),
    "non-zero": lambda number: 0 < abs(number) < float("inf"),
}


def judge_values(job: Job, stdout: str) -> Finding:
    """By the reporter's quoted values first, then by what the script compares, then by likeness to their output."""
    symptom, script, stdout = job.symptom, read_script(job.script), stdout[:_MOST_CHARACTERS]
    mentions = _oriented(symptom.mentions, job.environment)
    expectation = Expectation(mentions, symptom.prints)
    output = read_printed(stdout, expectation.view)
    broken = _broken_output(mentions, expectation, output)
    quoted = expectation.judge(output, broken)
    if quoted == "right" and expectation.view == "dtypes" and not _has_its_numbers(expectation, stdout):
        quoted = "wrong"
    if quoted != "right" and _DRAWS.search(job.script) and not is_as_quoted(job, stdout):
        # A key gives other numbers in other releases, so the reporter's figures say nothing here.
        mentions, expectation, broken, quoted = [], Expectation([], 0), None, "unknown"
        output = read_printed(stdout)
    if not symptom.wrong_values:
        return quoted
    paired = _by_pairs(symptom, script, output, broken)
    if {quoted, paired} == {"right", "wrong"}:
        return _settle(expectation, output, quoted)
    if (finding := _first(quoted, paired)) != "unknown":
        return finding
    own = _first(_by_checks(script, output, broken), _by_own_word(stdout, job.script))
    if own != "unknown" or expectation.right:
        return own
    # A script that spells out nan or inf may print them on purpose.
    is_deliberate = symptom.quality == "finite" and not broken and _SPELLS_NAN.search(job.script)
    return _first(
        _by_hints(mentions, stdout),
        _by_quality(None if is_deliberate else symptom.quality, output, broken),
        _by_likeness(expectation, output, _broken_outputs(mentions, expectation, output)),
    )


def has_expectation(job: Job, stdout: str) -> bool:
    """Whether anything says what is right, and not only what the reporter saw."""
    symptom, script = job.symptom, read_script(job.script)
    mentions = _oriented(symptom.mentions, job.environment)
    return bool(
        Expectation(mentions, symptom.prints).right
        or symptom.quality
        or any(each.is_check or each.is_difference for line in script.prints for each in line.shown)
        or _by_own_word(stdout, job.script) != "unknown"
        or find_pairs(script.prints, read_printed(stdout[:_MOST_CHARACTERS]), told_to_agree=symptom.should_agree)
    )


def is_as_quoted(job: Job, stdout: str) -> bool:
    """False where the reporter quotes wrong output and this is other output, which may then vary from run to run."""
    quoted = [mention for mention in job.symptom.mentions if mention.role in ("shown", "actual")]
    seen = read_printed(stdout[:_MOST_CHARACTERS]).values
    tolerance = Tolerance(near_zero=0)
    values = (value for mention in quoted for value in read_printed(mention.text).values[:20])
    return all(any(tolerance.close(value, other) for other in seen) for value in values)


def _first(*findings: Finding) -> Finding:
    return next((finding for finding in findings if finding != "unknown"), "unknown")


def _has_its_numbers(expectation: Expectation, stdout: str) -> bool:
    """The right data type does not make up for wrong values."""
    numbers = Expectation([quote.mention for quote in expectation.right], 0)
    return numbers.view != "numbers" or all(quote.anywhere(read_printed(stdout)) for quote in numbers.right)


def _settle(expectation: Expectation, output: Printed, quoted: Finding) -> Finding:
    """The quotes and the script's own comparison disagree."""
    if quoted == "wrong":
        return "wrong" if any(quote.mention.role == "expected" for quote in expectation.right) else "unknown"
    return (
        "right" if any(quote.mention.whole and quote.matches(output.values) for quote in expectation.right) else "wrong"
    )


def _oriented(mentions: Sequence[Mention], environment: Environment) -> list[Mention]:
    """Output from a version or a device other than the failing one is there to show what is right."""
    failing = {environment.device, *environment.versions.values()}
    working = {version for versions in environment.working.values() for version in versions}
    has_failing = any(mention.setting in failing for mention in mentions)
    oriented = []
    for mention in mentions:
        is_elsewhere = mention.setting and mention.setting not in failing and mention.role in ("shown", "actual")
        if not is_elsewhere:
            oriented.append(mention)
        elif mention.setting in working or (has_failing and mention.setting in ("cpu", "gpu")):
            oriented.append(mention.model_copy(update={"role": "reference"}))
        elif not has_failing:
            oriented.append(mention)
    return oriented


def _broken_outputs(mentions: Sequence[Mention], expectation: Expectation, output: Printed) -> list[Printed]:
    """The whole of what the script printed when it was wrong, wherever that is quoted in the shape of this output."""
    seen = (read_printed(each.text, expectation.view) for each in mentions if each.role in ("shown", "actual"))
    return [each for each in seen if each.values and list(map(len, each.items)) == list(map(len, output.items))]


def _broken_output(mentions: Sequence[Mention], expectation: Expectation, output: Printed) -> Printed | None:
    return next(iter(_broken_outputs(mentions, expectation, output)), None)


def _by_hints(mentions: Sequence[Mention], stdout: str) -> Finding:
    """The wrong output has moved to a value that the reporter names."""
    seen = [mention for mention in mentions if mention.role in ("shown", "actual")]
    for hint in (mention for mention in mentions if mention.role == "hint"):
        expectation = Expectation([*seen, hint.model_copy(update={"role": "reference", "place": None})], 0)
        output = read_printed(stdout, expectation.view)
        is_placed = any(quote.anywhere(output) for quote in expectation.right)
        broken = _broken_output(seen, expectation, output)
        if is_placed and (broken or expectation.view == "text") and expectation.judge(output, broken) == "right":
            return "right"
    return "unknown"


def _by_pairs(symptom: Symptom, script: Script, output: Printed, broken: Printed | None) -> Finding:
    def pairs(printed: Printed | None) -> list[Pair]:
        return find_pairs(script.prints, printed, told_to_agree=symptom.should_agree) if printed else []

    before = [pair._replace(trusted=None) if symptom.jit_is_right else pair for pair in pairs(broken)]
    return judge_pairs(pairs(output), before)


def _by_checks(script: Script, output: Printed, broken: Printed | None) -> Finding:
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


def _by_own_word(stdout: str, code: str) -> Finding:
    """The script announces its own verdict, and could have announced the other."""
    if not (_NOT_REPRODUCED.search(code) and _REPRODUCED.search(_NOT_REPRODUCED.sub("", code))):
        return "unknown"
    if _REPRODUCED.search(_NOT_REPRODUCED.sub("", stdout)):
        return "wrong"
    return "right" if _NOT_REPRODUCED.search(stdout) else "unknown"


def _by_quality(quality: Quality | None, output: Printed, broken: Printed | None) -> Finding:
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


def _lacking(quality: Quality, printed: Printed) -> set[tuple[int, int]]:
    results = (
        (row, item) for row, line in enumerate(printed.rows) for item in (line if quality == "finite" else line[-1:])
    )
    return {
        (row, column)
        for row, item in results
        for column, value in enumerate(item)
        if value.number is not None and not _HOLDS[quality](value.number)
    }


def _by_likeness(expectation: Expectation, output: Printed, broken: Sequence[Printed]) -> Finding:
    """With nothing to say what is right, only the reporter's own wrong output can be recognised.

    Of two outputs that differ, either may be the right one.
    """
    if not broken:
        return "wrong" if expectation.shows_wrong(output) else "unknown"
    return "wrong" if all(all(map(is_as_written, each.values, output.values)) for each in broken) else "unknown"
