"""The newest revisions that a result has tried, which the watch compares with what there is now."""

from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

from classifiers.projects.registry import project_named
from repro_runner.result import Result


def newest_tried(result: Result) -> dict[str, str]:
    """The newest release that was run of the package at fault, and of the framework that it is built on."""
    names = (result.package, project_named(result.package).framework) if result.package else ()
    tried = {name: newest_version(run.versions.get(name, "") for run in result.runs) for name in names}
    return {name: str(version) for name, version in tried.items() if version}


def newest_commit_tried(result: Result) -> str | None:
    """Where the default branch is the latest tag, that release's run stands for it."""
    commits = {run.role: run.commit[:64] for run in result.runs if run.commit}
    return commits.get("main") or commits.get("latest") or commits.get("reported")


def newest_version(versions: Iterable[str]) -> Version | None:
    """These may be a runner's words."""
    valid = []
    for version in versions:
        try:
            valid.append(Version(version[:100]))
        except InvalidVersion:
            continue
    return max(valid, default=None)
