"""Weighs every kind of evidence on whether printed values are right."""

import re
from collections.abc import Sequence

from classifiers.facts import Environment
from classifiers.symptom.symptom import QuotedValue, Symptom
from repro_runner.checks.script import Script, read_script
from repro_runner.checks.values.agreement import Pair, find_pairs, judge_pairs
from repro_runner.checks.values.checks import by_checks, by_own_word, by_quality
from repro_runner.checks.values.closeness import ROUGHLY, Tolerance
from repro_runner.checks.values.expectation import Answer, Expectation
from repro_runner.checks.values.likeness import broken_output, by_likeness
from repro_runner.checks.values.printed import Printed, View, read_printed

_GIVEN = re.compile(r"(?im)^(?:before|inputs?|initial|original)\b.{0,400}\n?")
_LABEL = re.compile(r"(?m)^[A-Za-z][A-Za-z_ -]{0,30}")
_SPELLS_NAN = re.compile(r"(?m)^[^#\n]{0,300}[.'\"](?:nan|inf)\b")
_DRAWS = re.compile(r"PRNGKey\(|random\.key\(|Rngs\(")


def judge_values(code: str, symptom: Symptom, stdout: str) -> Answer:
    """A line such as "before [0.]" may hold the wrong value rightly, so a second look leaves it out."""
    finding = _weigh(code, symptom, stdout)
    if finding != "unknown" or not _GIVEN.search(stdout) or symptom.should_agree:
        return finding
    mentions = tuple(each.but(text=_GIVEN.sub("", each.text)) for each in symptom.mentions)
    return _weigh(code, symptom.but(mentions=mentions, fix=None), _GIVEN.sub("", stdout))


def _weigh(code: str, symptom: Symptom, stdout: str) -> Answer:
    """By the reporter's quoted values first, then by what the script compares, then by likeness to their output."""
    script, mentions = read_script(code), symptom.mentions
    expectation = Expectation(mentions, symptom.prints)
    output = read_printed(stdout, expectation.view)
    broken = broken_output(mentions, expectation, output)
    quoted = _first(expectation.judge(output, broken), _without_references(expectation, script, output))
    if quoted == "right" and expectation.view == "dtypes" and not _has_its_numbers(expectation, stdout):
        quoted = "wrong"
    if quoted != "right" and _DRAWS.search(code) and not is_as_quoted(symptom, stdout):
        # A key gives other numbers in other releases, so the reporter's figures say nothing here.
        mentions, expectation, broken, quoted = (), Expectation([], 0), None, "unknown"
        output = read_printed(stdout)
    if not symptom.wrong_values:
        return quoted
    paired = _by_pairs(script, output, broken, told_to_agree=_should_agree(script, symptom, stdout))
    if {quoted, paired} == {"right", "wrong"}:
        return _settle(expectation, output, quoted)
    if (finding := _first(quoted, paired)) != "unknown":
        return finding
    own = _first(
        "unknown" if _complains_of_true(symptom) else by_checks(script, output, broken),
        by_own_word(stdout, code),
        _by_right_output(code, symptom, stdout, expectation.view),
    )
    if own != "unknown" or expectation.right:
        return own
    # A script that spells out nan or inf may print them on purpose.
    is_deliberate = symptom.quality == "finite" and not broken and _SPELLS_NAN.search(code)
    return _first(
        by_quality(None if is_deliberate else symptom.quality, output, broken),
        by_likeness(mentions, expectation, stdout),
    )


def has_expectation(code: str, symptom: Symptom, stdout: str) -> bool:
    """Whether anything says what is right, and not only what the reporter saw."""
    script, mentions = read_script(code), symptom.mentions
    return bool(
        Expectation(mentions, symptom.prints).right
        or symptom.quality
        or any(each.is_check or each.is_difference for line in script.prints for each in line.shown)
        or by_own_word(stdout, code) != "unknown"
        or find_pairs(script.prints, read_printed(stdout), told_to_agree=_should_agree(script, symptom, stdout))
    )


def is_as_quoted(symptom: Symptom, stdout: str) -> bool:
    """False where the reporter quotes wrong output and this is other output, which may then vary from run to run."""
    quoted = [mention for mention in symptom.mentions if mention.role in ("shown", "actual")]
    seen = read_printed(stdout).values
    tolerance = Tolerance(near_zero=0)
    values = (value for mention in quoted for value in read_printed(mention.text).values[:20])
    return all(any(tolerance.close(value, other) for other in seen) for value in values)


def _complains_of_true(symptom: Symptom) -> bool:
    """Then a printed comparison is not there to hold."""
    return any((each.role, each.text) == ("actual", "True") for each in symptom.mentions)


def _first(*findings: Answer) -> Answer:
    return next((finding for finding in findings if finding != "unknown"), "unknown")


def _without_references(expectation: Expectation, script: Script, output: Printed) -> Answer:
    """The expected value proves nothing on a line that is there to show it."""
    if len(script.prints) != len(output.rows):
        return "unknown"
    rows = zip(script.prints, output.rows, strict=True)
    tested = Printed(tuple(row for line, row in rows if not all(each.is_reference for each in line.shown)))
    is_wrong = expectation.shows_wrong(tested) and not any(quote.anywhere(tested) for quote in expectation.right)
    return "wrong" if expectation.right and is_wrong and len(tested.rows) < len(output.rows) else "unknown"


def _by_right_output(code: str, symptom: Symptom, stdout: str, view: View) -> Answer:
    """Holds the lines that the fix changed against what it changed them to."""
    if not symptom.fix or _DRAWS.search(code):
        return "unknown"
    outputs = (read_printed(text, view) for text in (*symptom.fix, stdout))
    broken, right, seen = ([Printed((line,)).values for line in each.lines] for each in outputs)
    if not len(broken) == len(right) == len(seen):
        return "unknown"
    lines = zip(broken, right, seen, strict=True)
    mended = [(goal, now) for before, goal, now in lines if not ROUGHLY.all_close(goal, before)]
    return "unknown" if all(ROUGHLY.all_close(*pair) for pair in mended) else "wrong"


def _has_its_numbers(expectation: Expectation, stdout: str) -> bool:
    """The right data type does not make up for wrong values."""
    numbers = Expectation([quote.mention for quote in expectation.right], 0)
    return numbers.view != "numbers" or all(quote.anywhere(read_printed(stdout)) for quote in numbers.right)


def _settle(expectation: Expectation, output: Printed, quoted: Answer) -> Answer:
    """The quotes and the script's own comparison disagree."""
    if quoted == "wrong":
        return "wrong" if any(quote.mention.role == "expected" for quote in expectation.right) else "unknown"
    roles = {quote.mention.role for quote in expectation.right if quote.mention.whole and quote.matches(output.values)}
    # A block that was taken for another library's output may hold both sides.
    return "right" if "expected" in roles else "unknown" if roles else "wrong"


def oriented(mentions: Sequence[QuotedValue], environment: Environment) -> tuple[QuotedValue, ...]:
    """Makes a reference of output from another version or device than the failing one."""
    failing = {environment.device, *environment.versions.values()}
    working = {version for versions in environment.working.values() for version in versions}
    has_failing = any(mention.setting in failing for mention in mentions)
    turned = []
    for mention in mentions:
        is_elsewhere = mention.setting and mention.setting not in failing and mention.role in ("shown", "actual")
        if not is_elsewhere:
            turned.append(mention)
        elif mention.setting in working or (has_failing and mention.setting in ("cpu", "gpu")):
            turned.append(mention.model_copy(update={"role": "reference"}))
        elif not has_failing:
            turned.append(mention)
    return tuple(turned)


def _should_agree(script: Script, symptom: Symptom, stdout: str) -> bool:
    """The report says so, or the two lines of output are labelled as two ways, such as "eager" and "jit"."""
    labels = _LABEL.findall(stdout)
    return symptom.should_agree or (
        len(labels) == 2 and script.sides.of_label(labels[0]) * script.sides.of_label(labels[1]) < 0
    )


def _by_pairs(script: Script, output: Printed, broken: Printed | None, *, told_to_agree: bool) -> Answer:
    def pairs(printed: Printed | None) -> list[Pair]:
        return find_pairs(script.prints, printed, told_to_agree=told_to_agree) if printed else []

    return judge_pairs(pairs(output), pairs(broken))
