"""Picks the line of a run that the table shows as its evidence."""

import re
from collections.abc import Sequence
from dataclasses import astuple

from classifiers.failures.comparison import compare_chains
from classifiers.failures.logs import find_failures, find_warnings
from repro_runner.checks.judgement import Event
from repro_runner.checks.script import read_script
from repro_runner.checks.text.lines import error_line, lines_of, skeletons, whole_value, whole_values, words
from repro_runner.checks.text.quoting import Haystack
from repro_runner.context import Context, EnvironmentRun
from repro_runner.replay.evidence import Evidence

# As much as fits in a cell of the table.
_SHORT_OUTPUT = 70
_ASSERT = re.compile(r"(?m)^ +(assert .{1,200})\n(?: +[~^]+\n)?AssertionError$")


def telling_line(context: Context, evidence: Evidence, run: EnvironmentRun) -> str:
    if run.judgement.is_error or run.judgement.event is Event.FAILED_ASSERTION:
        return _error(run) or _logged_error(context, run)
    printed = lines_of(run.execution)
    is_wrong = run in evidence.sides and run.judgement.event is Event.WRONG_VALUES
    wrong = _wrong_output(context, printed) if is_wrong else ""
    # Where both sides are wrong, the line that differs between them need not be the one that shows it.
    if wrong and all(side.outcome == "same-failure" for side in evidence.sides):
        return wrong
    if evidence.changes and not any(side.judgement.is_error for side in evidence.sides):
        edit = evidence.changes[0]
        is_shown = [edit.old] if run is evidence.reported else [edit.new] if run is evidence.latest else astuple(edit)
        return whole_value(next((each for each in is_shown if each in printed), ""), printed)
    return wrong or (whole_value(evidence.quoted_line or "", printed) if run in evidence.sides else "")


def _error(run: EnvironmentRun) -> str:
    """An assertion with no message is told by its source."""
    line, asserts = error_line(run.execution), _ASSERT.findall(run.execution.stderr)
    return f"{line}: {asserts[-1]}" if line == "AssertionError" and asserts else line


def _logged_error(context: Context, run: EnvironmentRun) -> str:
    """The reported warning, or the reported error where the script caught it."""
    log, name = f"{run.execution.stdout}\n{run.execution.stderr}", run.judgement.summary
    logged = (each for each in find_failures(log) + find_warnings(log) if each.name == name and each.message)
    found = (each for each in logged if compare_chains(context.check.symptom.failures, [each]) == "same")
    return next((f"{name}: {each.message.splitlines()[0]}" for each in found), "")


def _wrong_output(context: Context, printed: Sequence[str]) -> str:
    """All of a short output. Of a longer one, only a value that the issue marks as wrong: any other may be right."""
    # A line that the script spells out is only a heading.
    headings = "\n".join(read_script(context.check.script).texts)
    values = [each for each in whole_values(printed) if words(each) and each not in headings]
    if len(printed) == 1:
        return printed[0]
    if len(values) == 1 or len(", ".join(values)) <= _SHORT_OUTPUT:
        return ", ".join(values)
    called_wrong = {words(each.text) for each in context.job.symptom.mentions if each.role == "actual"}
    if named := [each for each in values if words(each) in called_wrong]:
        return named[0]
    quotes = context.job.quotes
    pasted, wanted = Haystack(quotes.pasted), Haystack(quotes.wanted)
    has_expected_output = any(map(wanted.has_line, values)) or any(
        each.role == "expected" and each.whole for each in context.job.symptom.mentions
    )
    unwanted = [each for each in values if has_expected_output and not wanted.has_line(each) and pasted.has_line(each)]
    # The expected output may leave out lines that do not matter. One that matters has a twin there, with other numbers.
    twins = skeletons("\n".join(whole_values([each.strip() for each in quotes.wanted.split("\n")])))
    return next((each for each in unwanted if skeletons(each) <= twins), unwanted[0] if len(unwanted) == 1 else "")
