"""Turns the evidence into a verdict and its one sentence. Pure: every claim that we make is decided here."""

from packaging.version import InvalidVersion, Version

from repro_runner.result import Experiment, Result, Run, Verdict
from repro_runner.verdict.evidence import Evidence, Side
from repro_runner.verdict.judge import UNJUDGED_VALUES, WRONG_VALUES
from repro_runner.verdict.repeats import attempts_to_clear
from repro_runner.verdict.running import FELL_BACK, describe
from repro_runner.verdict.wanted import states_version

Conclusion = tuple[Verdict, str]
_MOST_NOTES = 5
_PRECISION = Experiment(
    kind="workaround", name="highest matmul precision", setting="JAX_DEFAULT_MATMUL_PRECISION=highest"
)


def conclude(evidence: Evidence) -> Result:
    sides = [side for side in (evidence.reported, evidence.latest) if side]
    verdict, reason = _conclude(evidence, sides[0])
    return Result(
        verdict=verdict,
        reason=reason,
        package=next(iter(sides[0].built.packages), None),
        runs=(*(run for side in sides for run in (side.run, *side.seen.controls)), *evidence.other_runs),
        notes=tuple(dict.fromkeys(_notes(evidence, sides)))[:_MOST_NOTES],
        experiments=(_PRECISION,) if evidence.only_rounding else (),
    )


def _conclude(evidence: Evidence, first: Side) -> Conclusion:
    latest = evidence.latest
    if evidence.reported and first.run.outcome == "same-failure":
        return _after_reproducing(evidence, first)
    if latest and latest.run.outcome == "same-failure":
        return _only_on_latest(evidence, latest)
    if not evidence.reported:
        return (
            "inconclusive",
            f"The reported versions could not be installed; on {_on(first)} the script {_does(first.run)}.",
        )
    if first.run.outcome == "passed":
        return _after_passing(evidence, first)
    if first.run.outcome == "other-failure":
        return _after_another_failure(evidence, first)
    return "inconclusive", f"Inconclusive on {describe(first.built)}: the script {_does(first.run)}."


def _after_reproducing(evidence: Evidence, reported: Side) -> Conclusion:
    run, latest = reported.run, evidence.latest
    if evidence.only_rounding:
        return "inconclusive", (
            f"The values are off on {describe(reported.built)} only at the GPU's default matmul precision (TF32), "
            "and right at the highest, which points to rounding and not to a bug."
        )
    detail = f" in {run.failures} of {run.attempts} runs" if run.failures < run.attempts else ""
    detail = f" ({run.summary})" if reported.seen.execution.limit else detail
    opening = f"Reproduced on {_on(reported)}{detail}"
    if evidence.is_latest:
        return "reproduced", f"{opening}, the latest release."
    if not latest:
        return "reproduced", f"{opening}; the latest release could not be tried."
    name = _latest_name(reported, latest)
    if latest.run.outcome == "same-failure":
        return "reproduced", f"{opening}, and on {name.removesuffix(',')}."
    if latest.run.outcome == "passed":
        return "fixed" if _proves_a_fix(
            evidence, reported, latest
        ) else "reproduced", f"{opening}; {name} {_does(latest.run)}."
    if latest.run.summary in (UNJUDGED_VALUES, WRONG_VALUES):
        # Saying "reproduced" of the latest release would be as much a guess as saying "fixed".
        doubt = (
            "the report does not say what they should be" if not evidence.knows_right else "they could not be judged"
        )
        return "inconclusive", f"{opening}; {name} prints other values, and {doubt}."
    how = f"fails in another way ({latest.run.summary})" if latest.run.outcome == "other-failure" else _does(latest.run)
    return "reproduced", f"{opening}; {name} {how}, so a fix could not be checked."


def _proves_a_fix(evidence: Evidence, reported: Side, latest: Side) -> bool:
    is_enough = latest.run.attempts >= attempts_to_clear(reported.run)
    if reported.seen.execution.limit:
        # A script that only just beats our limit says nothing about one that only just missed it.
        is_enough &= latest.seen.execution.seconds < reported.seen.execution.seconds / 2
    return latest.built.exact and is_enough and not _is_ahead(evidence, latest)


def _is_ahead(evidence: Evidence, latest: Side) -> bool:
    """The reporter's version is newer than any release that we can see."""
    stated = evidence.job.environment.versions
    try:
        return any(
            Version(stated[name]) > Version(latest.built.versions[name])
            for name in latest.built.packages
            if name in stated
        )
    except InvalidVersion:
        return True


def _only_on_latest(evidence: Evidence, latest: Side) -> Conclusion:
    name, reported = describe(latest.built), evidence.reported
    if not reported:
        return (
            "reproduced",
            f"Reproduced on {_on(latest)}, the latest release; the reported versions could not be installed.",
        )
    how = f"on {describe(reported.built)} the script {_does(reported.run)}"
    if evidence.is_faithful and reported.run.outcome == "passed":
        return "inconclusive", f"The failure shows on the latest release, {name}, but not on the reported one: {how}."
    return "reproduced", f"Reproduced on {_on(latest)}, the latest release; {how}."


def _after_passing(evidence: Evidence, reported: Side) -> Conclusion:
    name, run = describe(reported.built), reported.run
    if gap := evidence.gap:
        return "inconclusive", f"Passes on {name}, but the report is about {gap.theirs} and the run was on {gap.ours}."
    if not evidence.is_faithful:
        return "inconclusive", f"Passes on {name}, but {_why_unfaithful(evidence, reported)}."
    times = f" in all {run.attempts} runs" if run.attempts > 1 else ""
    return "not-reproduced", f"Not reproduced: the script {_does(run)} on {_on(reported)}{times}."


def _after_another_failure(evidence: Evidence, reported: Side) -> Conclusion:
    what = f"The script fails on {_on(reported)} with {reported.run.summary}"
    if (gap := evidence.gap) and gap.explains_errors:
        return "inconclusive", f"{what}, but the report is about {gap.theirs} and the run was on {gap.ours}."
    if not evidence.is_faithful:
        return "inconclusive", f"{what}, but {_why_unfaithful(evidence, reported)}."
    return "different-failure", f"{what}, which is not the reported failure."


def _why_unfaithful(evidence: Evidence, reported: Side) -> str:
    if not states_version(evidence.job, reported.built.packages):
        return "the report gives no version"
    if evidence.job.environment.unreleased:
        return "the report is about an unreleased build"
    return "the reported versions could not be had"


def _does(run: Run) -> str:
    """Completes "the script ..."."""
    if run.summary == UNJUDGED_VALUES:
        return "runs, but its values could not be judged"
    if run.summary == "runs to its end":
        return "runs to its end, and the report names no failure to look for"
    if run.summary == FELL_BACK or run.summary.split(" ")[0].islower():
        return run.summary
    return f"fails with {run.summary}" + (", which could not be matched to the report" * (run.outcome == "unjudged"))


def _on(side: Side) -> str:
    return describe(side.built) + (" on a GPU" if side.run.device == "gpu" else "")


def _latest_name(reported: Side, latest: Side) -> str:
    """As in "the latest release, 0.12.1,"."""
    name = describe(latest.built)
    if not latest.built.exact:
        return name
    if name == describe(reported.built):
        return "the same release with the latest dependencies"
    return f"the latest release, {name.rpartition(' ')[2]},"


def _notes(evidence: Evidence, sides: list[Side]) -> list[str]:
    job, first, notes = evidence.job, sides[0], []
    if evidence.reported and not states_version(job, first.built.packages) and first.built.exact:
        chosen = "the latest" if evidence.is_latest else "the latest on the day of the report"
        notes.append(f"The report gives no version, so the run used {describe(first.built)}, {chosen}.")
    elif evidence.reported and job.environment.unreleased and not first.built.notes:
        notes.append(f"The reporter's build is not a release; {describe(first.built)} stands in for it.")
    if (gap := evidence.gap) and first.run.outcome not in ("passed", "other-failure"):
        notes.append(f"The report is about {gap.theirs}; the run was on {gap.ours}.")
    notes += [evidence.build_error] if evidence.build_error else []
    return [*notes, *(note for side in sides for note in side.built.notes), *evidence.notes]
