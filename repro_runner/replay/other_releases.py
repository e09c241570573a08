"""Runs on other releases than the two sides: before a nightly, in between, and those that someone asked for."""

from packaging.version import InvalidVersion, Version

from repro_runner.checks.artifacts import is_api_change
from repro_runner.checks.check import ending_failures
from repro_runner.context import Context, EnvironmentRun
from repro_runner.lab import BuildError
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.repeats import STEADY
from repro_runner.replay.sides import build_named, releases_of, stepped_back
from repro_runner.revisions import Pinned

_MOST_PROBES = 6


def try_release_before_nightly(context: Context, evidence: Evidence, later: EnvironmentRun) -> None:
    """A nightly lies between two releases, and the lab chose the later."""
    job = context.job
    package = next((name for name in later.built.packages if name in job.environment.unreleased), None)
    version = _release_before(context, package) if package else None
    if later.built.ref or not package or not version or version == later.built.versions[package]:
        return
    if built := context.build_exactly(Pinned({package: version})):
        _weigh_in(evidence, context.run(built, "control"))


def try_release_of_the_day(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    """Where the issue names several versions, the one that was read may not be the one that fails."""
    job = context.job
    package = next((name for name in reported.built.packages[:1] if name in job.environment.uncertain), None)
    if not package or not job.reported_on:
        return
    current = [each.version for each in releases_of(context, package) if each.released <= job.reported_on][-1:]
    for version in set(current) - {side.built.version for side in evidence.sides}:
        built = context.build_exactly(Pinned({package: version}))
        if built and (run := context.run(built, "control")).outcome == "same-failure":
            _weigh_in(evidence, run)


def try_refs(context: Context, evidence: Evidence, first: EnvironmentRun) -> None:
    for ref in (ref for ref in context.job.refs if not ref.is_git):
        held = dict.fromkeys(first.built.packages[:1], first.built.version)
        package = ref.package or next(iter(held), "python")
        built = context.build(
            Pinned(held, ref.version) if package == "python" else Pinned(held | {package: ref.version})
        )
        if isinstance(built, BuildError):
            evidence.notes.append(f"{ref} was not run. {built}")
        elif package not in built.versions:
            evidence.notes.append(f"{ref} was not run: the script does not use that package.")
        elif not f"{built.versions[package]}.".startswith(f"{ref.version}."):
            evidence.notes.append(f"{ref} was not run: it cannot be installed here.")
        else:
            _weigh_in(evidence, context.run(built, "control", variation=f"{package} {ref.version}, as asked"))


def try_git_refs(context: Context, evidence: Evidence) -> None:
    """Nothing says whether a branch is newer than a release, so it is shown and decides nothing."""
    for name in (ref.version for ref in context.job.refs if ref.is_git):
        if isinstance(built := build_named(context, name, evidence.sides[-1].built), BuildError):
            evidence.notes.append(f"{name} was not run. {built}")
        else:
            evidence.controls.append(context.run(built, "control", attempts=STEADY))


def step_dependencies_back(context: Context, evidence: Evidence, latest: EnvironmentRun) -> None:
    """Where the latest release trips over a name that the latest of some dependency has dropped."""
    ending = ending_failures(latest.execution)[-1:]
    is_in_a_library = "-packages/" in latest.execution.stderr.rpartition('  File "')[2]
    if latest.outcome == "same-failure" or not (ending and is_api_change(ending[0]) and is_in_a_library):
        return
    for built in stepped_back(context):
        if (
            built.versions != latest.built.versions
            and (run := context.run(built, "latest")).record.output != latest.record.output
        ):
            if run.execution.exit_code == 0 or run.outcome == "same-failure":
                evidence.latest = run
                evidence.notes.append(f"{built.name} fails with the latest dependencies, so it got earlier ones.")
            return


def look_in_between(context: Context, evidence: Evidence, reported: EnvironmentRun, latest: EnvironmentRun) -> None:
    """Where the latest release has lost the script's API, halves the releases in between until one passes."""
    if (
        latest.built.ref
        or not reported.built.packages
        or not any(map(is_api_change, ending_failures(latest.execution)[-1:]))
    ):
        return
    package, (low, high) = reported.built.packages[0], (Version(side.built.version) for side in (reported, latest))
    left = [each.version for each in releases_of(context, package) if low < Version(each.version) < high]
    for _ in range(_MOST_PROBES):
        if not left or context.is_out_of_time:
            return
        middle = len(left) // 2
        built = context.build_exactly(Pinned({package: left[middle]}, reported.built.versions["python"]))
        run = context.run(built, "control") if built else None
        if run and run.outcome == "passed":
            evidence.cured = run
            return
        left = left[middle + 1 :] if run and run.outcome == "same-failure" else left[:middle]


def _weigh_in(evidence: Evidence, run: EnvironmentRun) -> None:
    """A run that shows the failure takes the place of a reported side that did not."""
    former = evidence.reported
    if run.outcome != "same-failure" or (former and former.outcome == "same-failure"):
        evidence.controls.append(run)
        return
    evidence.reported, run.role = run, "reported"
    if former and evidence.is_latest:
        evidence.latest, former.role, evidence.is_latest = former, "latest", False
    elif former:
        former.role = "control"
        evidence.controls.append(former)


def _release_before(context: Context, package: str) -> str | None:
    """The last release before the reporter's version."""
    try:
        theirs = Version(context.job.environment.versions.get(package, ""))
    except InvalidVersion:
        return None
    earlier = [release.version for release in releases_of(context, package) if Version(release.version) < theirs]
    return earlier[-1] if earlier else None
