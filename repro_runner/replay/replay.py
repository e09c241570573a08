"""Replays a report: its script on the reported versions and on the latest, with the controls that the answer needs."""

from functools import partial

from packaging.version import InvalidVersion, Version

from repro_runner.checks.judgement import Event
from repro_runner.context import Context, EnvironmentRun, together
from repro_runner.job import Job
from repro_runner.lab import BuildError, BuiltEnvironment, NoIndexError, NoSandboxError
from repro_runner.replay import controls, repeats
from repro_runner.replay.conclusion import conclude
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.hardware import find_mismatch, other_card
from repro_runner.replay.start import Start
from repro_runner.result import Result, Role, not_run
from repro_runner.revisions import Latest, Pinned, Reported, Revision, dating_packages, states_version


def replay(context: Context) -> Start | Result:
    """The verdict, with all that a search needs. A bare result where nothing ran."""
    if context.job.device == "gpu" and not context.lab.gpus():
        return not_run("A GPU run was asked for, and this machine has no NVIDIA GPU.")
    try:
        evidence = _gather(context)
    except NoSandboxError as error:
        return not_run(str(error))
    except (BuildError, NoIndexError) as error:
        return Result(verdict="inconclusive", reason=f"The script could not be run. {error}")
    built = [side.built for side in (evidence.reported, evidence.latest) if side]
    return Start.after(context, conclude(context, evidence), built)


def _gather(context: Context) -> Evidence:
    evidence = Evidence(find_mismatch(context.job, context.lab, context.device))

    def run(built: BuiltEnvironment | None, role: Role) -> EnvironmentRun | None:
        return context.run(built, role) if built else None

    reported, latest = _environments(context, evidence)
    evidence.reported, evidence.latest = context.side_by_side(
        [partial(run, reported, "reported"), partial(run, latest, "latest")]
    )
    if note := other_card(context.job, context.lab, context.device):
        evidence.notes.append(note)
    if not evidence.reported:
        return evidence
    attempts = 1 if evidence.mismatch else repeats.attempts_to_show(context.check.symptom)
    context.repeat(evidence.reported, attempts, while_it_passes=True)
    if evidence.reported.outcome != "same-failure":
        _try_release_before_nightly(context, evidence, evidence.reported)
    controls.notice_disagreement(context, evidence, evidence.reported)
    if context.check.symptom.wrong_values:
        controls.learn_right_values(context, evidence, evidence.reported)
    if evidence.reported.outcome == "same-failure":
        _confirm(context, evidence, evidence.reported)
    return evidence


def _environments(context: Context, evidence: Evidence) -> tuple[BuiltEnvironment | None, BuiltEnvironment | None]:
    """The reported one, and the latest if that is another. Raises BuildError if neither can be built."""
    distinct = Reported().spec(context.job, context.lab) != Latest().spec(context.job, context.lab)
    revisions: list[Revision] = [Reported(), Latest()] if distinct else [Latest()]
    built = together([partial(context.build, each) for each in revisions])
    reported, latest = built[0], built[-1]
    if isinstance(reported, BuildError):
        if isinstance(latest, BuildError):
            raise reported
        evidence.notes.append(str(reported))
        return None, latest
    evidence.unlike_reported = _why_unlike_reported(context.job, reported)
    if isinstance(latest, BuildError):
        evidence.notes.append(str(latest))
        return reported, None
    is_same = reported.versions == latest.versions
    evidence.is_latest = is_same and latest.exact
    return reported, None if is_same else latest


def _why_unlike_reported(job: Job, built: BuiltEnvironment) -> str | None:
    """Why this environment may not be the one that failed. Completes "it passes, but ..."."""
    environment = job.environment
    if not states_version(job, built.packages):
        return "the report gives no version"
    if built.packages and environment.unreleased.keys() & {*built.packages, *dating_packages(built.packages)}:
        return "the report is about an unreleased build"
    if not set(environment.uncertain).isdisjoint(built.packages[:1]):
        return "the report leaves it unclear which version fails"
    return None if built.exact else "the reported versions could not be had"


def _release_before(context: Context, package: str) -> str | None:
    """The last release before the reporter's version."""
    try:
        theirs = Version(context.job.environment.versions.get(package, ""))
        releases = context.lab.releases(package, context.job.as_of)
    except (InvalidVersion, NoIndexError):
        return None
    earlier = [release.version for release in releases if not release.yanked and Version(release.version) < theirs]
    return earlier[-1] if earlier else None


def _try_release_before_nightly(context: Context, evidence: Evidence, later: EnvironmentRun) -> None:
    """Runs the release before a nightly too: a nightly lies between two, and the lab chose the later."""
    job = context.job
    package = next((name for name in later.built.packages if name in job.environment.unreleased), None)
    version = _release_before(context, package) if package else None
    if not package or not version or version == later.built.versions[package]:
        return
    if not (built := context.build_exactly(Pinned({package: version}))):
        return
    earlier = context.run(built, "control")
    if earlier.outcome != "same-failure":
        evidence.controls.append(earlier)
        return
    evidence.reported, earlier.role = earlier, "reported"
    if evidence.is_latest:
        evidence.latest, later.role, evidence.is_latest = later, "latest", False
    else:
        later.role = "control"
        evidence.controls.append(later)


def _confirm(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    """Counts a failure that has shown, holds the latest release to it, and runs the controls."""
    symptom, latest, execution = context.check.symptom, evidence.latest, reported.execution
    has_wrong_values = reported.judgement.event is Event.WRONG_VALUES
    evidence.is_loose_match = context.check.is_loose_match(execution)
    context.learn(context.check.calibrated(execution), latest)
    is_unstable = has_wrong_values and evidence.is_loose_match
    if (execution.signal or symptom.intermittent or is_unstable) and not execution.limit:
        steady = partial(context.repeat, latest, repeats.STEADY, while_it_passes=True)
        context.side_by_side([partial(context.repeat, reported, repeats.STEADY), steady])
        context.repeat(reported, repeats.attempts_to_count(reported.record))
    context.repeat(latest, repeats.attempts_for_a_fix(symptom, reported.record), while_it_passes=True)
    if has_wrong_values and latest and latest.outcome == "passed" and not symptom.intermittent:
        # Once the latest release is found right, a third answer on another release is known to be wrong.
        context.learn(context.check.symptom.but(fix=(execution.stdout, latest.execution.stdout)))
    if execution.device == "gpu":
        is_about_values = has_wrong_values or "AssertionError" in execution.stderr
        controls.check_on_gpu(context, evidence, reported, is_about_values=is_about_values)
