"""Runs what an export needs: the lines to assert on, and the finished test on both sides."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from classifiers.errors import TriageError
from repro_runner.checks.check import ending_failures
from repro_runner.checks.judgement import Event
from repro_runner.checks.kinds import MissingErrorCheck
from repro_runner.checks.text.lines import lines_of
from repro_runner.checks.values.printed import without_incidentals
from repro_runner.context import EnvironmentRun
from repro_runner.export.files import Case, regression_test
from repro_runner.lab import BuiltEnvironment, Execution
from repro_runner.replay.repeats import attempts_to_clear
from repro_runner.replay.start import Start
from repro_runner.search.experiments import changes_for

_MOST_LINES = 6
_CALL_THE_TEST = "\nimport pathlib, tempfile\ntest_regression(pathlib.Path(tempfile.mkdtemp()))\n"

Way = tuple[BuiltEnvironment, dict[str, str]]


def plain_case(start: Start, script: str) -> Case:
    job = start.context.job
    case = Case(start.result.reason, script, job.variables, start.built.versions, job.limits.run_seconds)
    return replace(case, author="a model") if job.symptom.claim else case


def tested_case(start: Start, script: str) -> Case:
    """A case whose test was seen to fail on the bug, and to pass where that is cured. Raises TriageError."""
    if start.result.timing:
        raise TriageError("A slowdown shows only beside another release, so no one test can hold it. Drop --pytest.")
    cure = next((way for way in _cures(start) if _run(start, way, script).outcome == "passed"), None)
    for case in _cases(start, script, cure):
        if not _passes(start, (start.built, {}), case) and (not cure or _passes(start, cure, case)):
            return case
    raise TriageError("No test of this script both fails on the bug and passes without it. Drop --pytest.")


def _cures(start: Start) -> Iterator[Way]:
    """The release that fixed it, or else a switch that may cure it."""
    if start.passing:
        yield start.passing, {}
    yield from ((start.built, each.variables) for each in changes_for(start.context.job, start.run) if each.variables)


def _cases(start: Start, script: str, cure: Way | None) -> Iterator[Case]:
    """The most lenient first."""
    case, check = plain_case(start, script), start.context.check
    if isinstance(check, MissingErrorCheck):
        yield replace(case, should_raise=check.symptom.should_raise)
        return
    failing, right = _run(start, (start.built, {}), script), _run(start, cure, script) if cure else None
    if failing.judgement.event is not Event.WRONG_VALUES and not check.symptom.contrast:
        yield case
        return
    is_about_the_error = bool(ending_failures(failing.execution) and right and ending_failures(right.execution))
    wrong = _steady_lines(start, failing, is_about_the_error)
    good = _steady_lines(start, right, is_about_the_error) if right else Counter[str]()
    telling = [line for line in good if good[line] > wrong[line]]
    if contrast := check.symptom.contrast:
        telling.sort(key=lambda line: " ".join(line.split()) not in contrast.right)
        telling = telling[: len(contrast.right)]
    case = replace(
        case,
        is_about_the_error=is_about_the_error,
        ends_well=(right or failing).execution.exit_code == 0,
        right_lines={line: good[line] for line in telling[:_MOST_LINES]},
        wrong_lines=dict([each for each in wrong.items() if each[1] > good[each[0]]][-_MOST_LINES:]),
    )
    if case.right_lines or case.wrong_lines:
        yield from (case, replace(case, is_exact=True))


def _steady_lines(start: Start, run: EnvironmentRun, is_about_the_error: bool) -> Counter[str]:
    """The lines that two runs print alike, and that hold no version, address or timing."""

    def printed(execution: Execution) -> Counter[str]:
        lines = lines_of(execution)[-1:] if is_about_the_error else execution.stdout.splitlines()
        return Counter(line for line in lines if line.strip() and without_incidentals(line) == line)

    start.context.repeat(run, 2)
    return printed(run.attempts[0][0]) & printed(run.attempts[-1][0])


def _run(start: Start, way: Way, script: str) -> EnvironmentRun:
    built, variables = way
    attempts = attempts_to_clear(start.run) if built is start.built and not variables else 1
    return start.context.run(built, "experiment", start.context.request(variables, script), attempts=attempts)


def _passes(start: Start, way: Way, case: Case) -> bool:
    """Every time, as often as the failure's rate calls for."""
    built, variables = way
    request = start.context.request(variables)
    # The test sets the script's variables itself, and would undo a switch that is added to one of them.
    test = regression_test(replace(case, variables=request.variables))
    start.context.progress(f"Trying the test on {built.name}")
    attempts = 1 if start.run.failures == start.run.attempts else attempts_to_clear(start.run)
    runs = (start.context.lab.run(built, replace(request, script=test + _CALL_THE_TEST)) for _ in range(attempts))
    return all(execution.exit_code == 0 for execution in runs)
