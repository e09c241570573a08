"""The two releases that a report of a slowdown compares."""

from collections.abc import Sequence
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from classifiers.projects.registry import project_named
from classifiers.symptom.symptom import Slowdown
from repro_runner.context import Context
from repro_runner.job import Job
from repro_runner.lab import BuiltEnvironment
from repro_runner.replay.sides import releases_of, subject_of
from repro_runner.revisions import Pinned


class Baseline(NamedTuple):
    built: BuiltEnvironment
    is_told: bool
    """The report calls this release fast. Otherwise it is our guess."""


def on_the_slow_release(context: Context, slowdown: Slowdown) -> Job:
    """Such a report names two releases, and the one that was read as the reporter's may be the fast one."""
    job = context.job
    for package in subject_of(context):
        releases, stated = _versions(context, package), job.environment.versions
        slow = _release(slowdown.slow, releases) or (None if package in stated else _release(slowdown.since, releases))
        if slow:
            is_moved = slow != _release(stated.get(package), releases)
            stale = project_named(package).companions if is_moved else ()
            versions = {name: it for name, it in stated.items() if name not in stale} | {package: str(slow)}
            uncertain = tuple(name for name in job.environment.uncertain if name != package)
            return job.but(environment=job.environment.but(versions=versions, uncertain=uncertain))
    return job


def find_baseline(context: Context, slowdown: Slowdown, slow: BuiltEnvironment) -> Baseline | None:
    for package in slow.packages[:1]:
        releases = [each for each in _versions(context, package) if each < Version(slow.version)]
        working = context.job.environment.working
        said = [
            slowdown.fast,
            *(it for name in (package, *project_named(package).companions) for it in working.get(name, ())[::-1]),
        ]
        since = _release(slowdown.since, [*releases, Version(slow.version)])
        told = [
            *(_release(each, releases) for each in said),
            *[each for each in releases if since and each < since][-1:],
        ]
        named = sorted(filter(None, (_release(each, releases) for each in slowdown.named)))
        for version in dict.fromkeys(filter(None, (*told, *named[:1], *releases[-1:]))):
            if built := context.build_exactly(Pinned({package: str(version)}, slow.versions["python"])):
                return Baseline(built, version in told)
    return None


def _versions(context: Context, package: str) -> list[Version]:
    return [Version(release.version) for release in releases_of(context, package)]


def _release(text: str | None, releases: Sequence[Version]) -> Version | None:
    try:
        return next((each for each in releases if each == Version(text or "")), None)
    except InvalidVersion:
        return None
