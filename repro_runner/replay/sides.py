"""Finds the environments that stand for the reported release and for the latest, where the plain ones do not work."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from packaging.version import InvalidVersion, Version

from classifiers.projects.registry import foundations, project_named
from repro_runner.context import Context, together
from repro_runner.job import Proposal
from repro_runner.lab import BuildError, BuiltEnvironment, NoIndexError, Release, SourceError
from repro_runner.revisions import Commit, Latest, Pinned, Reported, Revision, suspects

_STEPS_BACK = 2
_STEPS_FORWARD = (0, 1, 3, 7)


@dataclass(frozen=True)
class Sides:
    reported: BuiltEnvironment | None
    latest: BuiltEnvironment | None
    """None where it cannot be built, or is the very environment of `reported`."""
    is_latest: bool
    notes: tuple[str, ...]


def build_sides(context: Context) -> Sides:
    """Raises BuildError if neither can be built."""
    if context.job.proposal:
        return _proposed(context, context.job.proposal)
    distinct = Reported().spec(context.job, context.lab) != Latest().spec(context.job, context.lab)
    revisions: list[Revision] = [Reported(), Latest()] if distinct else [Latest()]
    built = together([partial(context.build, each) for each in revisions])
    errors = [each for each in built if isinstance(each, BuildError)]
    latest = next(stepped_back(context), None) if isinstance(built[-1], BuildError) else built[-1]
    reported = built[0] if distinct else latest
    if isinstance(reported, BuildError):
        reported = next(_stand_ins(context), None) if latest else None
    if not (reported or latest):
        raise errors[0]
    is_same = bool(reported and latest and reported.versions == latest.versions)
    notes = () if reported and latest else tuple(dict.fromkeys(map(str, errors)))
    return Sides(reported, None if is_same else latest, bool(is_same and latest and latest.exact), notes)


def build_named(context: Context, name: str, beside: BuiltEnvironment | None) -> BuiltEnvironment | BuildError:
    """A branch or a commit of the project's repository."""
    if not context.repository:
        return SourceError("The project's repository is not at hand.")
    try:
        sha = context.repository.resolve(name)
    except SourceError as error:
        return error
    if not sha:
        return SourceError("The repository has no such branch or commit.")
    return context.build(Commit(sha, sha[:7] if sha.startswith(name) else name, beside))


def _proposed(context: Context, proposal: Proposal) -> Sides:
    if isinstance(base := build_named(context, proposal.base, None), BuildError):
        raise BuildError(f"The base cannot be had. {base}")
    if isinstance(head := build_named(context, proposal.head, base), BuildError):
        return Sides(base, None, False, (f"The head was not run. {head}",))
    moved = [name for name, version in head.versions.items() if version != base.versions.get(name)]
    others = ", ".join([name for name in moved if name != head.packages[0]][:8])
    return Sides(base, head, False, (f"The head has other dependencies: {others}.",) if others else ())


def releases_of(context: Context, package: str) -> list[Release]:
    """Empty where they cannot be listed."""
    with suppress(BuildError, NoIndexError):
        return [release for release in context.lab.releases(package, context.job.as_of) if not release.yanked]
    return []


def stepped_back(context: Context) -> Iterator[BuiltEnvironment]:
    """The latest release with the other packages of its day, and then with earlier releases of what it rests on."""
    for package in subject_of(context):
        releases = releases_of(context, package)
        pins = {package: releases[-1].version} if releases else {}
        stated = context.job.environment.versions
        bases = [project_named(package).framework, *(each.name for each in foundations() if each.name in stated)]
        base = next((name for name in bases if name != package), None)
        earlier = [{base: each.version} for each in releases_of(context, base)[-2::-1][:_STEPS_BACK]] if base else []
        for held in [{}, *earlier] if pins else ():
            if not context.is_out_of_time and (built := context.build_exactly(Pinned(pins | held, python=""))):
                yield built


def _stand_ins(context: Context) -> Iterator[BuiltEnvironment]:
    """The reported release without the reporter's other versions, or else the oldest later one that works."""
    job = context.job
    for package in subject_of(context):
        releases, is_stated = releases_of(context, package), package in job.environment.versions
        try:
            stated = Version(job.environment.versions.get(package, ""))
            first = sum(Version(release.version) < stated for release in releases)
        except InvalidVersion:
            first = max(0, sum(release.released <= (job.reported_on or date.max) for release in releases) - 1)
        for release in (releases[first + step] for step in _STEPS_FORWARD if first + step < len(releases) - 1):
            if context.is_out_of_time:
                return
            if isinstance(built := context.build(Pinned({package: release.version})), BuiltEnvironment):
                is_other = is_stated and not release.version.startswith(f"{job.environment.versions[package]}.")
                notes = (f"{built.name} stands in for the reported release.",) if is_other else ()
                yield replace(built, exact=False, notes=notes)


def subject_of(context: Context) -> tuple[str, ...]:
    with suppress(BuildError):
        return suspects(context.job, context.lab)[:1]
    return ()
