"""Lets the runs say what the report is about, where its words alone did not."""

import re
from collections.abc import Sequence
from functools import partial

from classifiers.failures.comparison import compare, quotes
from classifiers.failures.failure import Failure
from repro_runner.checks.artifacts import find_artifact, is_api_change
from repro_runner.checks.check import ending_failures
from repro_runner.checks.judgement import Event
from repro_runner.checks.script import read_script
from repro_runner.checks.text.difference import Edit
from repro_runner.checks.text.lines import error_line, lines_of, plain, steady_lines, words
from repro_runner.checks.text.quoting import Haystack
from repro_runner.checks.text.weighing import Weighing
from repro_runner.checks.values.judging import has_expectation
from repro_runner.context import Context, EnvironmentRun
from repro_runner.replay.evidence import Evidence

# Fewer words of a message turn up in an issue by chance.
_MESSAGE_WORDS = 4
_SCRIPT_FRAME = re.compile(r'repro\.py", line \d+, in \S+\n(.+)')


def notice_error(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    """Takes an error for the reported one if the issue has its message, or it is the project's own and is gone."""
    symptom = context.check.symptom
    if _is_expected_too(context, reported):
        context.learn(symptom.but(failure=None, other_failures=()), reported, evidence.latest)
        return
    if reported.outcome in ("same-failure", "limit") or symptom.should_raise is not None:
        return
    failure = _quoted_error(context, reported) or _cured_error(context, evidence, reported)
    if failure:
        sharper = symptom.but(failure=failure, other_failures=symptom.failures, wrong_values=False, mentions=())
        context.learn(sharper, reported, evidence.latest)


def compare_outputs(context: Context, evidence: Evidence, reported: EnvironmentRun, latest: EnvironmentRun) -> None:
    """Finds the lines that differ, and judges by them from now on if the issue shows them to have come right."""
    sides = (reported, latest)
    if not all(_got_there(context, side) for side in sides):
        return
    if lines_of(reported.execution) != lines_of(latest.execution):
        context.side_by_side([partial(context.repeat, side, 2) for side in sides])
    before, after = (steady_lines([execution for execution, _ in side.attempts]) for side in sides)
    if before is None or after is None:
        return
    weighing = Weighing(before, after, context.job.quotes)
    evidence.changes = _changes(context, weighing, reported, latest)
    # Beside a reported error, or on other hardware, a line that the issue quotes is only the way to the bug.
    is_about_output = not (context.check.symptom.failure or evidence.mismatch or error_line(reported.execution))
    if not evidence.changes and reported.outcome == "unjudged" and is_about_output:
        evidence.quoted_line = _quoted_line(context, before)
    contrast = weighing.mended() if _is_open(context, reported, latest) else None
    # The reported error is the bug, whatever else has changed.
    if contrast and (not error_line(reported.execution) or before[-1] in contrast.wrong):
        symptom = context.check.symptom
        context.learn(symptom.but(contrast=contrast), *sides)
        if (reported.outcome, latest.outcome) != ("same-failure", "passed"):
            context.learn(symptom, *sides)


def is_only_as_quoted(context: Context, reported: EnvironmentRun) -> bool:
    """The values count as wrong only because the issue shows them, and they may be its example of what is right."""
    symptom, stdout = context.check.symptom, reported.execution.stdout
    if reported.judgement.event is not Event.WRONG_VALUES or has_expectation(context.check.script, symptom, stdout):
        return False
    is_called_wrong = (
        any(each.role == "actual" for each in symptom.mentions) or "wrong-result" in context.job.signatures
    )
    blocks = {each.text for each in symptom.mentions if each.whole and each.role in ("shown", "actual")}
    has_rival = len(blocks) > 1 and not all(Haystack(stdout).has_run(plain(block)) for block in blocks)
    return has_rival or not is_called_wrong


def _changes(context: Context, weighing: Weighing, reported: EnvironmentRun, latest: EnvironmentRun) -> list[Edit]:
    """Where the bug has not shown, a change needs some tie to the issue."""
    if reported.outcome == "same-failure":
        return weighing.changes()
    if error_line(reported.execution):
        # One error that the issue never mentions giving way to another says nothing of its bug.
        is_aside = error_line(latest.execution) and not any(map(weighing.was_quoted, weighing.changes()))
        return [] if is_aside else weighing.changes()
    script, news = context.check.script, weighing.news()
    # A new error says only that the script has aged, and a value that only we print may be of no interest.
    is_incidental = error_line(latest.execution) or script.count("print(") == script.count("print(repr(") > 0
    return [] if is_incidental and not any(map(weighing.was_quoted, news)) else news


def _quoted_line(context: Context, lines: Sequence[str]) -> str | None:
    """The last line that the issue does not also expect, if it quotes them all."""
    pasted, wanted = Haystack(context.job.quotes.pasted), Haystack(context.job.quotes.wanted)
    # A line that the script spells out is only a heading.
    computed = [line for line in lines if words(line) and line not in context.check.script]
    if not all(map(pasted.has_line, computed)):
        return None
    return next((line for line in reversed(computed) if not wanted.has_line(line)), None)


def _is_expected_too(context: Context, run: EnvironmentRun) -> bool:
    """The script prints an error that it caught, in a line that the expected output has too. The bug is elsewhere."""
    failures, wanted = context.check.symptom.failures, Haystack(context.job.quotes.wanted)
    if run.outcome != "same-failure" or run.execution.exit_code != 0 or not failures:
        return False
    lines = [line for line in lines_of(run.execution) if wanted.has_exactly(line)]
    return len(lines_of(run.execution)) > 1 and all(any(quotes(line, it.message) for line in lines) for it in failures)


def _is_open(context: Context, reported: EnvironmentRun, latest: EnvironmentRun) -> bool:
    """Whether the report's own words have left the matter undecided."""
    symptom = context.check.symptom
    if error_line(reported.execution):
        is_reworded = reported.judgement.summary == latest.judgement.summary
        return reported.outcome == "same-failure" and is_reworded and latest.outcome != "passed"
    names_an_error = any(failure.name for failure in symptom.failures) and not symptom.wrong_values
    is_decided = latest.outcome == "same-failure" or (reported.outcome, latest.outcome) == ("same-failure", "passed")
    return not names_an_error and not is_decided and reported.outcome != "passed"


def _got_there(context: Context, run: EnvironmentRun) -> bool:
    """The run was not stopped by our limits, our sandbox or a name that its release lacks."""
    if run.execution.limit or run.outcome == "broken-environment":
        return False
    ending = ending_failures(run.execution)[-1:]
    if not ending or run.outcome in ("same-failure", "passed"):
        return True
    is_of_the_reported_type = any(failure.name == ending[0].name for failure in context.check.symptom.failures)
    return not find_artifact(ending[0], context.check.script) and (
        is_of_the_reported_type or not is_api_change(ending[0])
    )


def _quoted_error(context: Context, run: EnvironmentRun) -> Failure | None:
    text, script = context.job.quotes, context.check.script
    ending = [failure for failure in ending_failures(run.execution)[-1:] if not find_artifact(failure, script)]
    for failure in ending:
        is_long = len(failure.message.split()) >= _MESSAGE_WORDS
        if is_long and quotes(f"{text.title}\n{text.said}\n{text.pasted}", failure.message):
            return None if quotes(text.wanted, failure.message) else failure
    is_printed = len(text.title.split()) >= _MESSAGE_WORDS and quotes(run.execution.stdout, text.title)
    if is_printed and read_script(script).handlers and not quotes(script, text.title):
        return Failure(kind="exception", message=text.title)
    return None


def _cured_error(context: Context, evidence: Evidence, run: EnvironmentRun) -> Failure | None:
    """An error that the latest release does not raise, if it is like the reported one or the report names none."""
    symptom, ending = context.check.symptom, ending_failures(run.execution)[-1:]
    if not ending or run.execution.signal or not evidence.latest or evidence.latest.execution.exit_code != 0:
        return None
    if find_artifact(ending[0], context.check.script):
        return None
    if named := [failure for failure in symptom.failures if failure.name]:
        return ending[0] if any(each.message and compare(each, ending[0]) == "unsure" for each in named) else None
    is_the_projects = not symptom.mentions and not is_api_change(ending[0]) and _is_in_the_named_call(context, run)
    return ending[0] if is_the_projects else None


def _is_in_the_named_call(context: Context, run: EnvironmentRun) -> bool:
    """The error comes from the project's own code, under a call that the title names."""
    traceback = run.execution.stderr.rpartition("Traceback")[2]
    calls = re.findall(r"(\w{4,60})\(", "".join(_SCRIPT_FRAME.findall(traceback)[-1:]))
    is_named = not set(calls).isdisjoint(re.findall(r"\w+", context.job.quotes.title))
    return is_named and any(f"-packages/{module}/" in traceback for module in run.built.own_modules)
