"""Replays a report: its script on the reported versions and on the latest, with the controls that the answer needs."""

from dataclasses import dataclass, replace
from functools import partial

from repro_runner.job import Job
from repro_runner.lab import BuildError, Built, Lab, NoIndexError, NoSandboxError, Progress
from repro_runner.result import Result, Role, not_run
from repro_runner.verdict import controls, repeats
from repro_runner.verdict.conclusion import conclude
from repro_runner.verdict.evidence import Side
from repro_runner.verdict.hardware import other_card
from repro_runner.verdict.judge import WRONG_VALUES, calibrated, is_loose_match
from repro_runner.verdict.session import Session, together
from repro_runner.verdict.values.judging import is_as_quoted
from repro_runner.verdict.wanted import release_before, wanted_latest, wanted_reported, why_unlike_reported


@dataclass(frozen=True)
class Replay:
    """A verdict, and what a search needs to go on from it."""

    result: Result
    job: Job
    """Judge other releases against this job: it has learned what the failure looks like here."""
    reported: Built | None = None
    latest: Built | None = None


def replay(job: Job, lab: Lab, progress: Progress) -> Result:
    return replay_in_full(job, lab, progress).result


def replay_in_full(job: Job, lab: Lab, progress: Progress) -> Replay:
    if job.device == "gpu" and not lab.gpus():
        return Replay(not_run("A GPU run was asked for, and this machine has no NVIDIA GPU."), job)
    session = Session(job, lab, progress)
    try:
        _gather(session)
    except NoSandboxError as error:
        return Replay(not_run(str(error)), job)
    except (BuildError, NoIndexError) as error:
        return Replay(Result(verdict="inconclusive", reason=f"The script could not be run. {error}"), job)
    evidence = session.evidence
    reported, latest = (side.built if side else None for side in (evidence.reported, evidence.latest))
    return Replay(conclude(evidence), evidence.job, reported, reported if evidence.is_latest else latest)


def _gather(session: Session) -> None:
    evidence, symptom = session.evidence, session.job.symptom
    reported, latest = _environments(session)
    evidence.reported, evidence.latest = session.side_by_side(
        [partial(session.run_on, reported, "reported"), partial(session.run_on, latest, "latest")]
    )
    if note := other_card(session.job, session.lab, session.trial.device):
        evidence.notes.append(note)
    if not evidence.reported:
        return
    session.repeat(evidence.reported, 1 if evidence.gap else repeats.attempts_to_show(symptom), while_it_passes=True)
    if evidence.reported.run.outcome != "same-failure":
        _try_release_before_nightly(session, evidence.reported)
    controls.notice_disagreement(session, evidence.reported)
    if session.job.symptom.wrong_values:
        controls.learn_right_values(session, evidence.reported)
    if evidence.reported.run.outcome == "same-failure":
        _confirm(session, evidence.reported)


def _environments(session: Session) -> tuple[Built | None, Built | None]:
    """The reported one, and the latest if that is another. Raises BuildError if neither can be built."""
    evidence, job = session.evidence, session.job
    first, second = wanted_reported(job, session.lab), wanted_latest(job, session.lab)
    built = together([partial(session.build, wanted) for wanted in ([first] if first == second else [first, second])])
    reported, latest = built[0], built[-1]
    if isinstance(reported, BuildError):
        if isinstance(latest, BuildError):
            raise reported
        evidence.notes.append(str(reported))
        return None, latest
    evidence.unlike_reported = why_unlike_reported(job, reported)
    if isinstance(latest, BuildError):
        evidence.notes.append(str(latest))
        return reported, None
    is_same = reported.versions == latest.versions
    evidence.is_latest = is_same and latest.exact
    return reported, None if is_same else latest


def _try_release_before_nightly(session: Session, later: Side) -> None:
    """A nightly lies between two releases, and the lab chose the later."""
    evidence, environment = session.evidence, session.job.environment
    package = next((name for name in later.built.packages if name in environment.unreleased), None)
    version = release_before(session.job, session.lab, package) if package else None
    if not package or not version or version == later.built.versions[package]:
        return
    if not (earlier := session.run_on_release(package, version, "reported")):
        return
    if earlier.run.outcome != "same-failure":
        evidence.other_runs.append(_as("control", earlier).run)
        return
    evidence.reported = earlier
    if evidence.is_latest:
        evidence.latest, evidence.is_latest = _as("latest", later), False
    else:
        evidence.other_runs.append(_as("control", later).run)


def _as(role: Role, side: Side) -> Side:
    return Side(side.built, replace(side.seen, run=side.run.model_copy(update={"role": role})))


def _confirm(session: Session, reported: Side) -> None:
    """The failure has shown. Count it, hold the latest release to it, and run the controls."""
    job, latest, execution = session.job, session.evidence.latest, reported.seen.execution
    has_wrong_values = reported.run.summary == WRONG_VALUES
    is_unstable = has_wrong_values and not is_as_quoted(job, execution.stdout)
    session.evidence.is_loose_match = is_loose_match(job, execution)
    session.adopt(calibrated(job, execution), latest)
    if (execution.signal or job.symptom.intermittent or is_unstable) and not execution.limit:
        steady = partial(session.repeat, latest, repeats.STEADY, while_it_passes=True)
        session.side_by_side([partial(session.repeat, reported, repeats.STEADY), steady])
        session.repeat(reported, repeats.attempts_to_count(reported.run))
    session.repeat(latest, repeats.attempts_for_a_fix(job.symptom, reported.run), while_it_passes=True)
    if has_wrong_values:
        controls.remember_the_fix(session, reported)
    if execution.device == "gpu":
        is_about_values = has_wrong_values or "AssertionError" in execution.stderr
        controls.check_on_gpu(session, reported, is_about_values=is_about_values)
