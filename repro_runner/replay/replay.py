"""Replays a report: its script on the reported versions and on the latest, with the controls that the answer needs."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from classifiers.drafts.claims import UnfitDraftError
from classifiers.failures.logs import missing_module
from repro_runner.checks.judgement import Event
from repro_runner.context import Context, EnvironmentRun
from repro_runner.job import Job
from repro_runner.lab import BuildError, BuiltEnvironment, NoIndexError
from repro_runner.replay import comparison, other_releases, repeats, slowdown
from repro_runner.replay.conclusion import conclude
from repro_runner.replay.default_branch import Seen, timed_with_main, try_main, with_main
from repro_runner.replay.drafts import Gate, refused
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.hardware import find_mismatch, other_card
from repro_runner.replay.repairs import lacks_a_name, on_several_devices, repaired_jobs
from repro_runner.replay.settling import settle
from repro_runner.replay.sides import build_sides
from repro_runner.replay.start import Start, with_script
from repro_runner.result import FRAGMENT, Result, Role, not_run
from repro_runner.revisions import dating_packages, states_version

_MOST_REPAIRS = 4
_DECIDED = 4


def replay(context: Context) -> Start | Result:
    """The verdict, with all that a search needs. A bare result where nothing ran."""
    job = context.job
    if job.device == "gpu" and not context.lab.gpus():
        return not_run("A GPU run was asked for, and this machine has no NVIDIA GPU.")
    best = _replay_script(context, job)
    for candidate in job.alternatives:
        if _worth(best) >= _DECIDED or context.is_out_of_time:
            break
        other = _replay_script(context.for_job(job.but(**Job.fields_of(candidate))), job)
        # Another script may be the reporter's example of what works, so only a failure or a change speaks for it.
        if _worth(other) > max(_worth(best), 1) or (_worth(other) and not _worth(best) and _is_modest(other)):
            best = other
    return best


def _worth(answer: Start | Result) -> int:
    if isinstance(answer, Result):
        return 0
    result = answer.result
    if result.verdict in ("reproduced", "fixed") or result.timing:
        return _DECIDED
    return 3 if any(run.outcome == "same-failure" for run in result.runs) else 2 if result.change else 1


def _is_modest(answer: Start | Result) -> bool:
    return isinstance(answer, Start) and answer.result.verdict == "inconclusive"


def _replay_script(context: Context, original: Job) -> Start | Result:
    try:
        context = context.for_job(slowdown.prepared(context))
        context, evidence = _repaired_runs(context.for_job(on_several_devices(context)))
        first = evidence.sides[0]
        if context.job.is_fragment and lacks_a_name(first):
            return not_run(FRAGMENT)
        if not _reaches_the_project(context.job, first.built):
            name = first.built.packages[0]
            return Result(
                verdict="inconclusive", reason=f"The script never calls {name}, so it shows nothing about it."
            )
        if context.check.symptom.slowdown and evidence.reported and first.judgement.event is Event.COST:
            timed = timed_with_main(context, evidence, first)
            return replace(timed, result=with_script(timed.result, context.job, original))
        seen = _go_further(context, evidence)
    except UnfitDraftError as why:
        return refused(why, evidence)
    except (BuildError, NoIndexError) as error:
        if context.job.is_fragment:
            return not_run(FRAGMENT)
        return Result(verdict="inconclusive", reason=f"The script could not be run. {error}")
    result = with_script(conclude(context, evidence), context.job, original)
    cured = evidence.cured.built if evidence.cured else None
    return with_main(Start.after(context, result, [side.built for side in evidence.sides], cured), seen)


def _repaired_runs(context: Context) -> tuple[Context, Evidence]:
    """Runs both sides, and again after each repair that the runs call for."""
    evidence = _first_runs(context)
    for _ in range(_MOST_REPAIRS):
        for job in () if context.is_out_of_time else repaired_jobs(context, evidence.sides[0], evidence.latest):
            # A module that a package lacks may be one that this runner does not install.
            with suppress(BuildError):
                amended = context.for_job(job)
                again = _first_runs(amended)
                still_missing = {missing_module(side.execution.stderr) for side in again.sides}
                if len(again.sides) >= len(evidence.sides) and still_missing.isdisjoint(job.helpers):
                    context, evidence = amended, again
                    break
        else:
            break
    return context, evidence


def _first_runs(context: Context) -> Evidence:
    def run(built: BuiltEnvironment | None, role: Role) -> EnvironmentRun | None:
        return context.run(built, role) if built else None

    sides = build_sides(context)
    reported, latest = context.side_by_side(
        [partial(run, sides.reported, "reported"), partial(run, sides.latest, "latest")]
    )
    return Evidence(
        find_mismatch(context.job, context.lab, context.device),
        reported,
        latest,
        is_latest=sides.is_latest,
        unlike_reported=_why_unlike_reported(context.job, sides.reported) if sides.reported else None,
        notes=[*sides.notes, *filter(None, [other_card(context.job, context.lab, context.device)])],
    )


def _reaches_the_project(job: Job, built: BuiltEnvironment) -> bool:
    """Its name in the script will do, since a script may start it as a program."""
    return (
        not job.package
        or not built.own_modules
        or bool(built.dependent_modules)
        or any(name in job.script for name in built.own_modules)
    )


def _go_further(context: Context, evidence: Evidence) -> Seen | None:
    """Raises UnfitDraftError."""
    if not context.job.proposal:
        _find_the_failure(context, evidence)
    elif evidence.reported:
        _look_closer(context, evidence, evidence.reported)
    gate = Gate(context, context.check.script)
    match = gate.admit(evidence) if context.job.symptom.claim else None
    if evidence.reported:
        settle(context, evidence, evidence.reported)
    seen = try_main(context, evidence)
    if match:
        gate.confirm(match, evidence, seen)
    other_releases.try_git_refs(context, evidence)
    return seen


def _look_closer(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    attempts = 1 if evidence.mismatch else repeats.attempts_to_show(context.check.symptom)
    context.repeat(reported, attempts, while_it_passes=True)
    comparison.notice_error(context, evidence, reported)


def _find_the_failure(context: Context, evidence: Evidence) -> None:
    if evidence.latest:
        other_releases.step_dependencies_back(context, evidence, evidence.latest)
    if reported := evidence.reported:
        _look_closer(context, evidence, reported)
        if reported.outcome != "same-failure":
            other_releases.try_release_before_nightly(context, evidence, reported)
        if evidence.sides[0].outcome != "same-failure":
            other_releases.try_release_of_the_day(context, evidence, reported)
    other_releases.try_refs(context, evidence, evidence.sides[0])


def _why_unlike_reported(job: Job, built: BuiltEnvironment) -> str | None:
    """Why this environment may not be the one that failed. Completes "it passes, but ..."."""
    environment = job.environment
    if built.ref and built.exact:
        return None
    if not states_version(job, built.packages):
        return "the report gives no version"
    if built.packages and environment.unreleased.keys() & {*built.packages, *dating_packages(built.packages)}:
        return "the report is about an unreleased build"
    if not set(environment.uncertain).isdisjoint(built.packages[:1]):
        return "the report leaves it unclear which version fails"
    return None if built.exact else "the reported versions could not be had"
