"""Picks the line of a run that the table shows as its evidence."""

from collections.abc import Sequence
from dataclasses import astuple

from classifiers.failures.comparison import compare_chains
from classifiers.failures.logs import find_failures, find_warnings
from repro_runner.checks.judgement import Event
from repro_runner.checks.text.lines import error_line, lines_of, whole_value, whole_values, words
from repro_runner.checks.text.quoting import Haystack
from repro_runner.context import Context, EnvironmentRun
from repro_runner.replay.evidence import Evidence

# As much as fits in a cell of the table.
_SHORT_OUTPUT = 70


def telling_line(context: Context, evidence: Evidence, run: EnvironmentRun) -> str:
    printed = lines_of(run.execution)
    if run.judgement.is_error:
        return error_line(run.execution) or _logged_error(context, run)
    if evidence.changes and not any(side.judgement.is_error for side in evidence.sides):
        edit = evidence.changes[0]
        is_shown = [edit.old] if run is evidence.reported else [edit.new] if run is evidence.latest else astuple(edit)
        return whole_value(next((each for each in is_shown if each in printed), ""), printed)
    if run not in evidence.sides:
        return ""
    wrong = _wrong_output(context, printed) if run.judgement.event is Event.WRONG_VALUES else ""
    return wrong if wrong and len(printed) > 1 else whole_value(evidence.quoted_line or wrong, printed)


def _logged_error(context: Context, run: EnvironmentRun) -> str:
    """The reported warning, or the reported error where the script caught it."""
    log, name = f"{run.execution.stdout}\n{run.execution.stderr}", run.judgement.summary
    logged = (each for each in find_failures(log) + find_warnings(log) if each.name == name and each.message)
    found = (each for each in logged if compare_chains(context.check.symptom.failures, [each]) == "same")
    return next((f"{name}: {each.message.splitlines()[0]}" for each in found), "")


def _wrong_output(context: Context, printed: Sequence[str]) -> str:
    """All of a short output. Of a longer one, only a value that the issue marks as wrong: any other may be right."""
    # A line that the script spells out is only a heading.
    values = [each for each in whole_values(printed) if words(each) and each not in context.check.script]
    if len(printed) == 1:
        return printed[0]
    if len(values) == 1 or len(", ".join(values)) <= _SHORT_OUTPUT:
        return ", ".join(values)
    quotes = context.job.quotes
    pasted, wanted = Haystack(quotes.pasted), Haystack(quotes.wanted)
    has_expected_output = any(map(wanted.has_line, values)) or any(
        each.role == "expected" and each.whole for each in context.job.symptom.mentions
    )
    unwanted = (each for each in values if has_expected_output and not wanted.has_line(each))
    return next((each for each in unwanted if pasted.has_line(each)), "")
