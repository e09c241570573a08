"""Runs the project's default branch beside its releases, and says what that does to the verdict."""

from copy import copy
from dataclasses import dataclass, replace

from packaging.version import Version

from repro_runner.checks.judgement import Event
from repro_runner.checks.text.lines import lines_of
from repro_runner.context import Context, EnvironmentRun
from repro_runner.lab import BuildError, BuiltEnvironment, NoBuildError, NoIndexError, SourceError
from repro_runner.replay import slowdown
from repro_runner.replay.conclusion import conclude, is_ahead
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.settling import settle
from repro_runner.replay.sides import releases_of
from repro_runner.replay.start import Main, Start
from repro_runner.result import Run
from repro_runner.revisions import Commit, Nightly


@dataclass(frozen=True)
class Seen:
    """What main did, and what may be made of it."""

    main: Main
    run: Run
    is_cure: bool
    """It is right where the newest other revision fails, by the standard that `fixed` is held to."""
    is_doubtful: bool = False
    """Its failure may not be the reported one."""


def try_main(context: Context, evidence: Evidence) -> Seen | None:
    if not (main := _main(context, evidence)):
        return None
    newest, run = _newest(context, evidence), context.run(main.built, "main")
    is_cure = main.is_current and newest.outcome != "passed" and _cures(context, evidence, newest, run)
    if not is_cure and any(side.outcome == "same-failure" for side in evidence.sides):
        # A failure that comes and goes must get its chance there too.
        context.repeat(run, evidence.sides[0].record.attempts, while_it_passes=True)
    is_doubtful = bool(
        evidence.is_only_as_quoted
        or evidence.rounding_cure
        or newest.outcome == "same-failure"
        or context.check.is_loose_match(run.execution)
    )
    printed, is_about_values = lines_of(run.execution), evidence.sides[0].judgement.event is Event.WRONG_VALUES
    shows = printed[-1][:200] if printed and (run.judgement.is_error or (is_about_values and not printed[1:])) else None
    return Seen(main, run.record.but(shows=shows), is_cure, is_doubtful)


def timed_with_main(context: Context, evidence: Evidence, first: EnvironmentRun) -> Start:
    main = _main(context, evidence)
    start = slowdown.replay(context, evidence, first)
    if not main or not isinstance(start, slowdown.TimedStart):
        return start
    run = start.rerun(main.built, "main")
    still_slow = all(each.outcome == "same-failure" for each in start.result.runs if each.role == "latest")
    return with_main(start, Seen(main, run, is_cure=still_slow and run.outcome == "passed"))


def _main(context: Context, evidence: Evidence) -> Main | None:
    if context.job.proposal or context.is_out_of_time:
        return None
    return _build_main(context, _newest(context, evidence).built, evidence.notes)


def _newest(context: Context, evidence: Evidence) -> EnvironmentRun:
    """The reporter's own commit may be newer than any release."""
    first, last = evidence.sides[0], evidence.sides[-1]
    return first if first.built.commit and first.built.ref and is_ahead(context, last) else last


def _cures(context: Context, evidence: Evidence, before: EnvironmentRun, after: EnvironmentRun) -> bool:
    """Puts two runs to the test that a fixed release must pass, and keeps what that teaches only if they do."""
    if after.outcome == "same-failure" and (after.judgement.is_error or before.outcome != "same-failure"):
        return False
    symptom, trial = context.check.symptom, copy(context)
    pair = Evidence(evidence.mismatch, before, after, unlike_reported=evidence.unlike_reported)
    settle(trial, pair, before)
    is_cure = conclude(trial, pair).verdict == "fixed"
    context.learn(trial.check.symptom if is_cure else symptom, *evidence.sides, after)
    return is_cure


def _build_main(context: Context, newest: BuiltEnvironment, notes: list[str]) -> Main | None:
    """None where there is none besides `newest`, or with a note where it could not be tried."""
    name = "The default branch"
    try:
        if newest.packages and context.lab.has_nightly(newest.packages[0]):
            name, built = "The nightly build", context.build(Nightly(newest))
        elif context.repository and (branch := context.repository.default_branch).sha != newest.commit:
            name, built = f"The branch {branch.name}", context.build(Commit(branch.sha, branch.name, newest))
        else:
            return None
        if isinstance(built, BuildError):
            raise built
        is_current = not _is_older(context, built, newest)
    except NoBuildError:
        return None
    except (BuildError, NoIndexError) as error:
        notes.append(f"{name} was not tried. {error}")
        return None
    if not is_current:
        notes.append(f"{name} is older than {newest.name}, so it does not count.")
    return Main(built, newest, is_current)


def with_main(start: Start, seen: Seen | None) -> Start:
    if not seen:
        return start
    main, run, result = seen.main, seen.run, start.result
    sides = [each for each in result.runs if each.role in ("reported", "latest")]
    result = result.but(runs=(*sides, run, *(each for each in result.runs if each not in sides)))
    start = replace(start, result=result, main=main)
    if not main.is_current:
        return start
    name, story = _named(main.built), result.reason.removesuffix(".")
    if seen.is_cure and result.verdict == "reproduced":
        reason = f"{story}. It is fixed on {name}."
        return replace(start, result=result.but(reason=reason, fixed_on_main=True), passing=main.built)
    if run.outcome != "same-failure":
        return start
    has_failed = any(each.outcome == "same-failure" for each in sides)
    if result.verdict == "reproduced":
        return replace(start, result=result.but(reason=f"{story}. It fails on {name} too."))
    if result.verdict != "fixed" and seen.is_doubtful:
        return start
    package = main.built.packages[0]
    others = " and ".join(dict.fromkeys(it.versions[package] for it in sides if it.outcome == "passed"))
    though = f", though {others} {'pass' if ' and ' in others else 'passes'}" if others else ""
    reason = f"Reproduced on {package} at {name}{though}."
    start = replace(start, result=result.but(verdict="reproduced", reason=reason, change=None))
    if sides[-1].outcome == "passed" or not has_failed:
        return replace(
            start, built=main.built, run=run, passing=main.release if sides[-1].outcome == "passed" else None
        )
    return start


def _named(built: BuiltEnvironment) -> str:
    return f"{built.ref} ({built.commit[:7]})" if built.commit else f"the nightly build ({built.version})"


def _is_older(context: Context, main: BuiltEnvironment, newest: BuiltEnvironment) -> bool:
    """A checkout may not have been pulled for months, and a release's tag need not be on the default branch."""
    if not (main.commit and context.repository):
        return Version(main.version) < Version(newest.version)
    repository, package = context.repository, newest.packages[0]
    tag = repository.releases(package).get(Version(newest.version))
    if sha := newest.commit or (tag and tag.sha):
        try:
            if repository.contains(main.commit, sha):
                return False
            return (
                repository.contains(sha, main.commit) or repository.entry(main.commit).time < repository.entry(sha).time
            )
        except SourceError:
            return True
    days = [each.released for each in releases_of(context, package) if each.version == newest.version]
    return not days or repository.entry(main.commit).day < days[0]
