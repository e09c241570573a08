"""Turns the evidence into a verdict and its one sentence. Pure: every claim that we make is decided here."""

import re
from dataclasses import astuple

from packaging.version import InvalidVersion, Version

from classifiers.failures.comparison import missing_names
from classifiers.failures.logs import find_warnings
from classifiers.projects.registry import project_named
from repro_runner.checks.artifacts import is_api_change
from repro_runner.checks.check import ending_failures
from repro_runner.checks.judgement import Event
from repro_runner.checks.script import read_script
from repro_runner.checks.text.lines import error_line, wording
from repro_runner.context import Context, EnvironmentRun
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.hardware import HardwareMismatch, is_device_known
from repro_runner.replay.repeats import attempts_for_a_fix, attempts_to_show
from repro_runner.replay.telling import telling_line
from repro_runner.result import Change, Result, Run, Verdict
from repro_runner.revisions import states_version

Conclusion = tuple[Verdict, str]
_MOST_NOTES, _MOST_CHANGED_LINES, _LINE_LENGTH = 5, 4, 200
_CONSTRUCTORS_CHECK = re.compile(
    r'-packages/[^"\n]{1,200}", line \d+, in __init__\n +(?:raise |self\._?(?:validate|check))'
)


def conclude(context: Context, evidence: Evidence) -> Result:
    sides = evidence.sides
    verdict, reason = _conclude(context, evidence, sides[0])
    others = [*filter(None, [evidence.cured]), *evidence.controls]
    return Result(
        verdict=verdict,
        reason=reason + _cause(evidence),
        package=next(iter(sides[0].built.packages), None),
        runs=tuple(_record(context, evidence, run) for run in (*sides, *others)),
        change=_change(evidence) if verdict in ("reproduced", "inconclusive") else None,
        notes=notes_on(context, evidence),
        experiments=tuple(filter(None, (evidence.rounding_cure, evidence.library_cure))),
        libraries=evidence.libraries,
        symptom=context.check.symptom,
        first_fixed_commit=evidence.fixing_commit if verdict == "fixed" else None,
    )


def _record(context: Context, evidence: Evidence, run: EnvironmentRun) -> Run:
    record, first = run.record.but(shows=telling_line(context, evidence, run)[:_LINE_LENGTH] or None), evidence.sides[0]
    # Where the reported release passes, what only resembles the failure may as well be its cure.
    is_doubtful = run is evidence.latest and first.outcome == "passed" and run.outcome == "same-failure"
    return (
        record.but(outcome="unjudged", failures=0)
        if is_doubtful and context.check.is_loose_match(run.execution)
        else record
    )


def _cause(evidence: Evidence) -> str:
    needed = evidence.libraries.needed if evidence.libraries else {}
    files, folders = (
        " and ".join(f"`{each}`" for each in [*dict.fromkeys(it)][:3]) for it in (needed, needed.values())
    )
    return f" The loader does not find {files}, which the wheels put in {folders}." if needed else ""


def _change(evidence: Evidence) -> Change | None:
    latest, edits = evidence.latest, evidence.changes[:_MOST_CHANGED_LINES]
    if not latest or not edits or latest.outcome == "same-failure" or evidence.sides[0].outcome == "passed":
        return None
    before, after = (
        "\n".join(line[:_LINE_LENGTH] for line in lines if line) for lines in zip(*map(astuple, edits), strict=True)
    )
    return Change(before=before, after=after, version=latest.built.version)


def _conclude(context: Context, evidence: Evidence, first: EnvironmentRun) -> Conclusion:
    latest = evidence.latest
    if evidence.reported and first.outcome == "same-failure":
        return _after_reproducing(context, evidence, first)
    if latest and latest.outcome == "same-failure" and not context.check.is_loose_match(latest.execution):
        return _only_on_latest(context, evidence, latest)
    if not evidence.reported:
        return (
            "inconclusive",
            f"{_unbuilt(context, first).capitalize()}; on {where(first)} the script {first.judgement.predicate}.",
        )
    if first.outcome == "passed":
        return _after_passing(context, evidence, first)
    if first.outcome == "other-failure":
        return _after_another_failure(context, evidence, first)
    if latest and _change(evidence):
        return "inconclusive", (
            f"The output changes between {first.built.name} and {latest_name(first, latest)} "
            "and the runs cannot tell whether it is right now."
        )
    if latest and evidence.quoted_line:
        return "inconclusive", _prints_as_quoted(first, latest)
    return "inconclusive", f"Inconclusive on {first.built.name}: the script {first.judgement.predicate}."


def _after_reproducing(context: Context, evidence: Evidence, reported: EnvironmentRun) -> Conclusion:
    run, latest = reported.record, evidence.latest
    if evidence.rounding_cure:
        return "inconclusive", (
            f"The values are off on {reported.built.name} only at the GPU's default matmul precision (TF32), "
            "and right at the highest, which points to rounding and not to a bug."
        )
    # An error that a later release cures on this same machine is not the machine's.
    is_cured = (
        run.summary in (each.name for each in context.job.symptom.failures) and latest and latest.outcome == "passed"
    )
    if evidence.is_loose_match and not is_cured and (mismatch := evidence.mismatch) and mismatch.explains_errors:
        return "inconclusive", f"The script goes wrong on {where(reported)} ({run.summary}), but {lack(mismatch)}."
    if evidence.is_only_as_quoted and (not latest or latest.outcome == "same-failure"):
        return "inconclusive", _prints_as_quoted(reported, latest)
    is_a_guess = (
        evidence.unlike_reported if reported.judgement.event is Event.WRONG_VALUES else not reported.built.exact
    )
    if (
        evidence.is_loose_match
        and is_a_guess
        and not any(each and each.outcome == "passed" for each in (latest, evidence.cured))
    ):
        why = evidence.unlike_reported or "that is not the reported release"
        return "inconclusive", f"{_loosely(reported, latest)} That may be the reported failure, but {why}."
    detail = f" in {run.failures} of {run.attempts} runs" if run.failures < run.attempts else ""
    opening = f"Reproduced on {where(reported)}" + (f" ({run.summary})" if reported.execution.limit else detail)
    if not latest:
        rest = ", the latest release" if evidence.is_latest else "; the latest release could not be tried"
        return "reproduced", f"{opening}{'' if reported.built.ref and evidence.is_latest else rest}."
    if latest.outcome == "same-failure" and latest.built.name == reported.built.name:
        return "reproduced", f"{opening}{', the latest release' if latest.built.exact else ''}."
    verdict, rest = _about_latest(context, evidence, reported, latest)
    return verdict, f"{opening}{rest}."


def _loosely(reported: EnvironmentRun, latest: EnvironmentRun | None) -> str:
    opening = f"On {where(reported)} the script {reported.judgement.predicate}"
    if not latest or latest.outcome != "same-failure" or latest.built.name == reported.built.name:
        return f"{opening}."
    how = " with another message" if _is_reworded(reported, latest) else ""
    return f"{opening}, as it does on {latest_name(reported, latest).removesuffix('' if how else ',')}{how}."


def _about_latest(context: Context, evidence: Evidence, reported: EnvironmentRun, latest: EnvironmentRun) -> Conclusion:
    run, name = latest.judgement, latest_name(reported, latest)
    if run.outcome == "same-failure" and not run.is_error and (warning := _wished_warning(context, reported, latest)):
        return "reproduced", f"; {name} does the same, but now gives a {warning}"
    if run.outcome == "same-failure" and _is_reworded(reported, latest):
        return "reproduced", f"; {name} raises it too, but with another message"
    if run.outcome == "same-failure":
        return "reproduced", f" and on {name.removesuffix(',')}"
    if run.outcome == "passed":
        doubt = _doubt_about_a_fix(context, reported, latest)
        return "reproduced" if doubt else "fixed", f"; {name} {run.summary}{f', but {doubt}' if doubt else ''}"
    if (cured := evidence.cured) and cured.outcome == "passed" and not _doubt_about_a_fix(context, reported, cured):
        story = f"; {cured.built.version} {cured.judgement.summary}"
        if lost := _lost_subject(context, latest):
            return "fixed", f"{story}, and {name} no longer has `{lost}`"
        return "reproduced", f"{story}, so it was fixed by then; {name} cannot run the script"
    if run.event in (Event.UNJUDGED_VALUES, Event.WRONG_VALUES):
        # Its values changed, and "reproduced" would be as much a guess about that release as "fixed".
        return "inconclusive", f"; {name} prints other values, which could not be confirmed as right"
    errors = [each for each in ending_failures(latest.execution)[-1:] if each.kind == "exception"]
    if reported.execution.signal and run.is_error and errors and not is_api_change(errors[0]):
        # For a bad argument that is the fix, and no run tells whether the argument is bad.
        return "reproduced", f"; {name} raises {run.summary} in place of the crash, which may be the fix"
    how = run.predicate
    if run.is_error:
        is_reworded = run.summary == reported.judgement.summary
        how = f"fails with another {run.summary}" if is_reworded else f"fails in another way ({run.summary})"
    return "reproduced", f"; {name} {how}, so a fix could not be checked"


def _is_reworded(reported: EnvironmentRun, latest: EnvironmentRun) -> bool:
    """The issue may be about the message, and then "it still fails" would hide its fix."""
    before, after = (wording(error_line(run.execution).partition(": ")[2]) for run in (reported, latest))
    return bool(before and after) and before != after


def _wished_warning(context: Context, reported: EnvironmentRun, latest: EnvironmentRun) -> str | None:
    """A new warning, where the complaint is of silence: it may be the fix."""
    quotes = context.job.quotes
    before, after = ({each.name for each in find_warnings(run.execution.stderr)} for run in (reported, latest))
    is_wished = re.search(r"(?i)silent|warn", f"{quotes.title} {quotes.said} {quotes.wanted}")
    return min(after - before - {"DeprecationWarning", "FutureWarning"}, default=None) if is_wished else None


def _lost_subject(context: Context, latest: EnvironmentRun) -> str | None:
    """The name that the latest release lacks, if the issue speaks of it: then the bug cannot have come back there."""
    prose = f"{context.job.quotes.title} {context.job.quotes.said}".lower()
    names = (name for each in ending_failures(latest.execution)[-1:] for name in missing_names(each.message))
    return next((name for name in names if all(word in prose for word in name.lower().split("_"))), None)


def _doubt_about_a_fix(context: Context, reported: EnvironmentRun, latest: EnvironmentRun) -> str | None:
    if not latest.built.exact:
        return "it may not be the latest release"
    if is_ahead(context, latest) and not latest.built.ref:
        return "the reporter's version is newer still"
    if len(latest.attempts) < attempts_for_a_fix(context.check.symptom, reported.record):
        return "time ran out before enough runs could confirm it"
    if reported.execution.limit and latest.execution.seconds > reported.execution.seconds / 2:
        return "only just within our time limit"
    if method := _unreached_validation(context, reported):
        return f"the script never calls `{method}`, to which the check may have moved"
    return None


def _unreached_validation(context: Context, reported: EnvironmentRun) -> str:
    """The method that validates in later releases, if a constructor's own check failed and the script stops short."""
    method = project_named(next(iter(reported.built.packages), "")).validates_in
    is_refused = _CONSTRUCTORS_CHECK.search(reported.execution.stderr.rpartition("Traceback")[2])
    return method if is_refused and f".{method}" not in context.check.script else ""


def is_ahead(context: Context, latest: EnvironmentRun) -> bool:
    """The reporter's version is newer than any release that we can see."""
    stated = context.job.environment.versions
    try:
        return any(
            Version(stated[name]) > Version(latest.built.versions[name])
            for name in latest.built.packages
            if name in stated
        )
    except InvalidVersion:
        return True


def _only_on_latest(context: Context, evidence: Evidence, latest: EnvironmentRun) -> Conclusion:
    name, reported = latest.built.name, evidence.reported
    if not reported:
        return (
            "reproduced",
            f"Reproduced on {where(latest)}, the latest release; {_unbuilt(context, latest)}.",
        )
    how = f"on {reported.built.name} the script {reported.judgement.predicate}"
    # A build between two releases may have the bug that the earlier lacks. A new error may also be the cure.
    may_be_theirs = context.job.environment.unreleased and context.check.symptom.should_raise is None
    if reported.outcome == "passed" and not may_be_theirs:
        return "inconclusive", f"The failure shows on the latest release, {name}, but not on the reported one: {how}."
    return "reproduced", f"Reproduced on {where(latest)}, the latest release; {how}."


def _after_passing(context: Context, evidence: Evidence, reported: EnvironmentRun) -> Conclusion:
    if doubt := _doubt_about_a_pass(context, evidence, reported):
        return "inconclusive", f"Passes on {reported.built.name}, but {doubt}."
    times = f" in all {len(reported.attempts)} runs" if len(reported.attempts) > 1 else ""
    return "not-reproduced", f"Not reproduced: the script {reported.judgement.predicate} on {where(reported)}{times}."


def _doubt_about_a_pass(context: Context, evidence: Evidence, reported: EnvironmentRun) -> str | None:
    symptom, latest = context.check.symptom, evidence.latest
    if evidence.mismatch:
        return lack(evidence.mismatch)
    if evidence.unlike_reported:
        return evidence.unlike_reported
    if symptom.pass_in_doubt or read_script(context.check.script).only_imports:
        return "by the report the failure may take more than this script"
    if symptom.should_raise == "" and reported.execution.exit_code:
        return "the error that it raises may not be the one that is asked for"
    if "indentation" in symptom.guessed:
        return "the script had lost its indentation, which had to be inferred"
    if not symptom.failure and read_script(context.check.script).is_a_test and not reported.execution.stdout.strip():
        return "its assertions may state the bug and not the wish"
    if latest and latest.outcome == "same-failure":
        return f"on {latest.built.name} it {latest.judgement.predicate}"
    if len(reported.attempts) < attempts_to_show(symptom):
        return "time ran out before enough runs could rule the failure out"
    if not is_device_known(context.job, reported.built.versions):
        return "the report does not say which device it is about"
    return None


def _after_another_failure(context: Context, evidence: Evidence, reported: EnvironmentRun) -> Conclusion:
    what = f"The script fails on {where(reported)} with {reported.judgement.summary}"
    if (mismatch := evidence.mismatch) and mismatch.explains_errors:
        return "inconclusive", f"{what}, but {lack(mismatch)}."
    if evidence.unlike_reported:
        return "inconclusive", f"{what}, but {evidence.unlike_reported}."
    if any(map(is_api_change, ending_failures(reported.execution)[-1:])):
        return "inconclusive", f"{what}, and so may have been written for another release."
    symptom = context.check.symptom
    if not (symptom.failures or symptom.mentions or symptom.slowdown or symptom.should_raise is not None):
        return "inconclusive", f"{what}, but the report quotes no error or value to hold that against."
    return "different-failure", f"{what}, which is not the reported failure."


def _prints_as_quoted(reported: EnvironmentRun, latest: EnvironmentRun | None) -> str:
    also = f" and on {latest_name(reported, latest).removesuffix(',')}" if latest else ""
    return f"The script prints what the issue quotes on {reported.built.name}{also}."


def lack(mismatch: HardwareMismatch) -> str:
    return f"the report is about {mismatch.theirs} and the run was on {mismatch.ours}"


def _unbuilt(context: Context, latest: EnvironmentRun) -> str:
    is_stated = states_version(context.job, latest.built.packages)
    return f"the {'reported versions' if is_stated else 'release of the day of the report'} could not be installed"


def where(side: EnvironmentRun) -> str:
    return side.built.name + (" on a GPU" if side.execution.device == "gpu" else "")


def latest_name(reported: EnvironmentRun, latest: EnvironmentRun) -> str:
    """As in "the latest release, 0.12.1,"."""
    name = latest.built.name
    if not latest.built.exact or latest.built.ref:
        return name
    if name == reported.built.name:
        return "the same release with the latest dependencies"
    return f"the latest release, {latest.built.version},"


def notes_on(context: Context, evidence: Evidence) -> tuple[str, ...]:
    """How the runs differ from the reporter's set-up."""
    job, first, notes = context.job, evidence.sides[0], []
    is_a_release = evidence.reported and not first.built.ref
    if is_a_release and not states_version(job, first.built.packages):
        chosen = "the latest" if evidence.is_latest else "the latest on the day of the report"
        chosen = chosen if first.built.exact else "the nearest to its day that works here"
        notes.append(f"The report gives no version, so the run used {first.built.name}, {chosen}.")
    elif is_a_release and not job.environment.unreleased.keys().isdisjoint(first.built.packages) and first.built.exact:
        notes.append(f"The reporter's build is not a release; {first.built.name} stands in for it.")
    if (mismatch := evidence.mismatch) and first.outcome not in ("passed", "other-failure"):
        notes.append(f"The report is about {mismatch.theirs}; the run was on {mismatch.ours}.")
    if job.helpers:
        notes.append(f"{' and '.join(job.helpers)} had to be installed too.")
    notes += [*(note for side in evidence.sides for note in side.built.notes), *evidence.notes]
    return tuple(dict.fromkeys(notes))[:_MOST_NOTES]
