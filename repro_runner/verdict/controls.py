"""Further runs that say what is right where the report does not, and that guard against blaming rounding."""

from collections.abc import Iterator
from dataclasses import replace

from classifiers.failure.symptom import Mention
from repro_runner.job import Job
from repro_runner.verdict.evidence import Side
from repro_runner.verdict.judge import NOTHING_TO_FIND, UNJUDGED_VALUES, calibrated, judge
from repro_runner.verdict.repeats import attempts_to_clear
from repro_runner.verdict.running import describe, make_trial
from repro_runner.verdict.script import read_script
from repro_runner.verdict.session import Session
from repro_runner.verdict.values.agreement import Pair, find_pairs, judge_pairs
from repro_runner.verdict.values.judging import has_expectation
from repro_runner.verdict.values.printed import read_printed

HIGHEST_PRECISION = {"JAX_DEFAULT_MATMUL_PRECISION": "highest", "NVIDIA_TF32_OVERRIDE": "0"}
_BEYOND_ROUNDING = 0.1


def notice_disagreement(session: Session, reported: Side) -> None:
    """Where the words name no failure, a script that prints one thing in two ways, with two results, does."""
    if reported.run.summary == NOTHING_TO_FIND:
        output = read_printed(reported.seen.execution.stdout)
        pairs = find_pairs(read_script(session.job.script).prints, output, told_to_agree=False)
        if any(pair.gap >= _BEYOND_ROUNDING for pair in pairs):
            session.adopt(_with(session.job, wrong_values=True), reported, session.evidence.latest)


def remember_the_fix(session: Session, reported: Side) -> None:
    """Once the latest release is found right, a third answer on another release is known to be wrong."""
    latest = session.evidence.latest
    if latest and latest.run.outcome == "passed" and not session.job.symptom.intermittent:
        session.adopt(_with(session.job, fix=(reported.seen.execution.stdout, latest.seen.execution.stdout)))


def learn_right_values(session: Session, reported: Side) -> None:
    """For a run that ended well in a report about values, and that the report alone cannot settle."""
    execution = reported.seen.execution
    if reported.run.outcome not in ("same-failure", "unjudged") or execution.exit_code != 0:
        return
    if not has_expectation(session.job, execution.stdout):
        _learn_from_a_control(session, reported)
    if reported.run.summary == UNJUDGED_VALUES and (latest := session.evidence.latest):
        # If the latest release moves a value to the expected one, that is the value which the reporter means.
        mentions = tuple(each for each in session.job.symptom.mentions if each.role != "hint" or each.wished)
        supposed = calibrated(_with(session.job, mentions=mentions), execution)
        if [judge(supposed, side.seen.execution).outcome for side in (reported, latest)] == ["same-failure", "passed"]:
            session.adopt(supposed, reported)


def check_on_gpu(session: Session, reported: Side, *, is_about_values: bool) -> None:
    """After a failure on a GPU: is it only TF32, and does the CPU show it too?"""
    evidence, bench = session.evidence, session.bench(reported.built)
    if is_about_values:
        precise = make_trial(session.job, "gpu", HIGHEST_PRECISION)
        seen = bench.until_it_fails(precise, "control", attempts_to_clear(reported.run), "highest matmul precision")
        evidence.other_runs.append(seen.run)
        evidence.only_rounding = seen.run.outcome == "passed"
    has_run_on_cpu = any(run.device == "cpu" for run in evidence.other_runs)
    # What exhausts a GPU's memory would only run into our own limit on the host.
    if not has_run_on_cpu and "RESOURCE_EXHAUSTED" not in reported.run.output:
        evidence.other_runs.append(bench.once(replace(session.trial, device="cpu"), "control").run)


def _learn_from_a_control(session: Session, reported: Side) -> None:
    """Only a control that differs teaches anything: one that agrees may be wrong in the same way."""
    for control, source in _controls(session, reported):
        is_telling = _differ(reported, control)
        if is_telling:
            session.adopt(_expecting(session.job, reported, control), reported, control)
            session.evidence.notes.append(f"The expected values are those {source}.")
        session.evidence.other_runs.append(control.run)
        if is_telling:
            return


def _controls(session: Session, reported: Side) -> Iterator[tuple[Side, str]]:
    """The ways of running that the reporter says are right."""
    job, built, trial = session.job, reported.built, session.trial
    if job.symptom.differs_from == "eager" and "jax" in built.versions:
        eager = make_trial(job, trial.device, {"JAX_DISABLE_JIT": "1"})
        yield Side(built, session.bench(built).once(eager, "control", "jit off")), "with jit off"
    if job.symptom.differs_from == "cpu" and trial.device == "gpu":
        yield Side(built, session.bench(built).once(replace(trial, device="cpu"), "control")), "on the CPU"
    package = next((name for name in built.packages if job.environment.working.get(name)), None)
    if package and (side := session.run_on_release(package, job.environment.working[package][-1], "control")):
        yield side, f"of {describe(side.built)}, which the reporter says works"


def _differ(reported: Side, control: Side) -> bool:
    ours, theirs = (read_printed(side.seen.execution.stdout).items for side in (reported, control))
    if control.seen.execution.exit_code != 0 or len(ours) != len(theirs):
        return False
    return judge_pairs(list(map(Pair, ours, theirs))) == "wrong"


def _expecting(job: Job, reported: Side, control: Side) -> Job:
    mentions = (
        Mention(role="actual", text=reported.seen.execution.stdout, whole=True),
        Mention(role="expected", text=control.seen.execution.stdout, whole=True, rough=True),
    )
    return _with(job, mentions=mentions)


def _with(job: Job, **learned: object) -> Job:
    return job.model_copy(update={"symptom": job.symptom.model_copy(update=learned)})
