"""Turns the evidence into a verdict and its one sentence. Pure: every claim that we make is decided here."""

from packaging.version import InvalidVersion, Version

from repro_runner.result import Experiment, Result, Run, Verdict
from repro_runner.verdict.evidence import Evidence, Side
from repro_runner.verdict.hardware import Gap
from repro_runner.verdict.judge import NOTHING_TO_FIND, UNJUDGED_VALUES, WRONG_VALUES, is_loose_match
from repro_runner.verdict.repeats import attempts_for_a_fix
from repro_runner.verdict.running import describe
from repro_runner.verdict.values.judging import rests_on_a_guess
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
        runs=(*(side.run for side in sides), *evidence.other_runs),
        notes=tuple(dict.fromkeys(_notes(evidence, sides)))[:_MOST_NOTES],
        experiments=(_PRECISION,) if evidence.only_rounding else (),
    )


def _conclude(evidence: Evidence, first: Side) -> Conclusion:
    latest = evidence.latest
    if evidence.reported and first.run.outcome == "same-failure":
        return _after_reproducing(evidence, first)
    if latest and latest.run.outcome == "same-failure" and not is_loose_match(evidence.job, latest.seen.execution):
        return _only_on_latest(evidence, latest)
    if not evidence.reported:
        return (
            "inconclusive",
            f"{_unbuilt(evidence, first).capitalize()}; on {_on(first)} the script {_does(first.run)}.",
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
    if evidence.is_loose_match and (gap := evidence.gap) and gap.explains_errors:
        return "inconclusive", f"The script goes wrong on {_on(reported)} ({run.summary}), but {_lack(gap)}."
    detail = f" in {run.failures} of {run.attempts} runs" if run.failures < run.attempts else ""
    opening = f"Reproduced on {_on(reported)}" + (f" ({run.summary})" if reported.seen.execution.limit else detail)
    if not latest:
        rest = ", the latest release" if evidence.is_latest else "; the latest release could not be tried"
        return "reproduced", f"{opening}{rest}."
    if latest.run.outcome == "same-failure" and describe(latest.built) == describe(reported.built):
        return "reproduced", f"{opening}{', the latest release' if latest.built.exact else ''}."
    verdict, rest = _about_latest(evidence, reported, latest)
    return verdict, f"{opening}{rest}."


def _about_latest(evidence: Evidence, reported: Side, latest: Side) -> Conclusion:
    run, name = latest.run, _latest_name(reported, latest)
    if run.outcome == "same-failure":
        return "reproduced", f" and on {name.removesuffix(',')}"
    if run.outcome == "passed":
        doubt = _doubt_about_a_fix(evidence, reported, latest)
        return "reproduced" if doubt else "fixed", f"; {name} {run.summary}{f', but {doubt}' if doubt else ''}"
    if run.summary in (UNJUDGED_VALUES, WRONG_VALUES):
        # Its values changed, and "reproduced" would be as much a guess about that release as "fixed".
        return "inconclusive", f"; {name} prints other values, which could not be confirmed as right"
    how = _does(run)
    if run.summary[0].isupper():
        is_reworded = run.summary == reported.run.summary
        how = f"fails with another {run.summary}" if is_reworded else f"fails in another way ({run.summary})"
    return "reproduced", f"; {name} {how}, so a fix could not be checked"


def _doubt_about_a_fix(evidence: Evidence, reported: Side, latest: Side) -> str | None:
    if not latest.built.exact:
        return "it may not be the latest release"
    if _is_ahead(evidence, latest):
        return "the reporter's version is newer still"
    if latest.run.attempts < attempts_for_a_fix(evidence.job.symptom, reported.run):
        return "time ran out before enough runs could confirm it"
    if reported.seen.execution.limit and latest.seen.execution.seconds > reported.seen.execution.seconds / 2:
        return "only just within our time limit"
    return None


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
            f"Reproduced on {_on(latest)}, the latest release; {_unbuilt(evidence, latest)}.",
        )
    how = f"on {describe(reported.built)} the script {_does(reported.run)}"
    if not evidence.unlike_reported and reported.run.outcome == "passed":
        return "inconclusive", f"The failure shows on the latest release, {name}, but not on the reported one: {how}."
    return "reproduced", f"Reproduced on {_on(latest)}, the latest release; {how}."


def _after_passing(evidence: Evidence, reported: Side) -> Conclusion:
    name, run = describe(reported.built), reported.run
    if gap := evidence.gap:
        return "inconclusive", f"Passes on {name}, but {_lack(gap)}."
    if evidence.unlike_reported:
        return "inconclusive", f"Passes on {name}, but {evidence.unlike_reported}."
    if evidence.job.symptom.pass_in_doubt:
        return "inconclusive", f"Passes on {name}, but by the report the failure may take more than this script."
    if evidence.job.symptom.should_raise == "" and reported.seen.execution.exit_code:
        return (
            "inconclusive",
            f"The script raises an error on {name}, but perhaps not the one that is asked for.",
        )
    if rests_on_a_guess(evidence.job, reported.seen.execution.stdout):
        return "inconclusive", f"Seems to pass on {name}, but the report does not say plainly which value is right."
    if "indentation" in evidence.job.symptom.guessed:
        return "inconclusive", f"Passes on {name}, but the script had lost its indentation, which had to be inferred."
    if evidence.latest and evidence.latest.run.outcome == "same-failure":
        return (
            "inconclusive",
            f"Passes on {name}, but on {describe(evidence.latest.built)} it {_does(evidence.latest.run)}.",
        )
    times = f" in all {run.attempts} runs" if run.attempts > 1 else ""
    return "not-reproduced", f"Not reproduced: the script {_does(run)} on {_on(reported)}{times}."


def _after_another_failure(evidence: Evidence, reported: Side) -> Conclusion:
    what = f"The script fails on {_on(reported)} with {reported.run.summary}"
    if (gap := evidence.gap) and gap.explains_errors:
        return "inconclusive", f"{what}, but {_lack(gap)}."
    if evidence.unlike_reported:
        return "inconclusive", f"{what}, but {evidence.unlike_reported}."
    return "different-failure", f"{what}, which is not the reported failure."


def _lack(gap: Gap) -> str:
    return f"the report is about {gap.theirs} and the run was on {gap.ours}"


def _unbuilt(evidence: Evidence, latest: Side) -> str:
    is_stated = states_version(evidence.job, latest.built.packages)
    return f"the {'reported versions' if is_stated else 'release of the day of the report'} could not be installed"


def _does(run: Run) -> str:
    """Completes "the script ..."."""
    if run.summary == UNJUDGED_VALUES:
        return "runs, but its values could not be judged"
    if run.summary == WRONG_VALUES:
        return "prints other values than the report expects"
    if run.summary == NOTHING_TO_FIND:
        return "runs to its end, and the report names no failure to look for"
    if run.summary.startswith("no end"):
        return f"comes to {run.summary}"
    if run.summary[0].islower():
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
    elif (
        evidence.reported
        and not job.environment.unreleased.keys().isdisjoint(first.built.packages)
        and first.built.exact
    ):
        notes.append(f"The reporter's build is not a release; {describe(first.built)} stands in for it.")
    if (gap := evidence.gap) and first.run.outcome not in ("passed", "other-failure"):
        notes.append(f"The report is about {gap.theirs}; the run was on {gap.ours}.")
    return [*notes, *(note for side in sides for note in side.built.notes), *evidence.notes]
