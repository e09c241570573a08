"""Runs what an export needs: the outputs to assert on."""

from dataclasses import replace

from classifiers.errors import TriageError
from repro_runner.checks.kinds import MissingErrorCheck, ValueCheck
from repro_runner.export.files import Case
from repro_runner.lab import BuiltEnvironment
from repro_runner.replay.start import Start
from repro_runner.search.experiments import changes_for


def gather_case(start: Start, script: str, *, for_test: bool) -> Case:
    context, job = start.context, start.context.job
    case = Case(
        summary=start.result.reason,
        script=script,
        variables=job.variables,
        versions=start.built.versions,
        seconds=job.limits.run_seconds,
        should_raise=job.symptom.should_raise if isinstance(context.check, MissingErrorCheck) else None,
    )
    if not for_test or case.should_raise is not None:
        return case
    wrong = context.run(start.built, "experiment", context.request(script=script)).execution
    if not isinstance(context.check, ValueCheck):
        if wrong.exit_code == 0:
            raise TriageError("The script exits 0 even as it fails, so a test of it would always pass. Drop --pytest.")
        return case
    return replace(case, wrong_output=wrong.stdout, right_output=_right_output(start, script))


def _right_output(start: Start, script: str) -> str | None:
    """From the release that fixed it, or else from a switch that cures it."""
    ways: list[tuple[BuiltEnvironment, dict[str, str]]] = [(start.passing, {})] if start.passing else []
    ways += [
        (start.built, change.variables) for change in changes_for(start.context.job, start.run) if change.variables
    ]
    for built, variables in ways:
        run = start.context.run(built, "experiment", start.context.request(variables, script))
        if run.outcome == "passed":
            return run.execution.stdout
    return None
