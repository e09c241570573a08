"""Settles what counts as the failure and as its cure on two sides, and makes the runs that either claim needs."""

from functools import partial

from repro_runner.checks.judgement import Event
from repro_runner.context import Context, EnvironmentRun
from repro_runner.replay import citing, comparison, controls, libraries, other_releases, repeats
from repro_runner.replay.evidence import Evidence


def settle(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    controls.notice_disagreement(context, evidence, reported)
    if context.check.symptom.wrong_values:
        controls.learn_right_values(context, evidence, reported)
    if has_failed := reported.outcome == "same-failure":
        _hold_latest_to_it(context, evidence, reported)
    if evidence.latest:
        comparison.compare_outputs(context, evidence, reported, evidence.latest)
        citing.settle_change(context, evidence, reported, evidence.latest)
    if has_failed or reported.outcome == "same-failure":
        controls.look_past_other_packages(context, evidence, reported)
        _confirm(context, evidence, reported)


def _hold_latest_to_it(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    evidence.is_only_as_quoted = comparison.is_only_as_quoted(context, reported)
    evidence.is_loose_match = context.check.is_loose_match(reported.execution)
    context.learn(context.check.calibrated(reported.execution), evidence.latest)


def _confirm(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    """Counts a failure that has shown, repeats a pass until it can be trusted, and runs the controls."""
    symptom, latest, execution = context.check.symptom, evidence.latest, reported.execution
    if latest and latest.outcome not in ("passed", "same-failure"):
        other_releases.look_in_between(context, evidence, reported, latest)
    later = evidence.cured or latest
    has_wrong_values = reported.judgement.event is Event.WRONG_VALUES
    is_unstable = execution.signal or symptom.intermittent or (has_wrong_values and evidence.is_loose_match)
    # A bug may depend on where memory happens to lie, whatever the report says, so no fix rests on one run a side.
    if (is_unstable or (later and later.outcome == "passed")) and not execution.limit:
        steady = partial(context.repeat, later, repeats.STEADY, while_it_passes=True)
        context.side_by_side([partial(context.repeat, reported, repeats.STEADY), steady])
        context.repeat(reported, repeats.attempts_to_count(reported.record))
    context.repeat(later, repeats.attempts_for_a_fix(symptom, reported.record), while_it_passes=True)
    if has_wrong_values and later and later.outcome == "passed" and not symptom.intermittent:
        # Once a later release is found right, a third answer on another release is known to be wrong.
        context.learn(symptom.but(fix=(execution.stdout, later.execution.stdout)))
    if execution.device == "gpu":
        is_about_values = has_wrong_values or "AssertionError" in execution.stderr
        controls.check_on_gpu(context, evidence, reported, is_about_values=is_about_values)
        libraries.explain_failure(context, evidence, reported)
