"""Names the commits and the dependencies that broke or fixed it. Links are made here, never taken from a runner."""

import re
from collections.abc import Iterator

from bot.comment.escaping import code, prose
from bot.report import Report
from classifiers.projects.registry import project_named
from repro_runner.result import Boundary, Commit, Dependency, Result
from repro_runner.search.changes import changes_url, upstream_link

_HASH = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_ADDRESS = re.compile(r"https?://[\w.:-]+(?:/[\w.-]+){2}", re.ASCII)
_VERBS = {"broke": "Broken", "fixed": "Fixed"}


def with_links(result: Result, repository_url: str | None) -> Result:
    profiled = project_named(result.package).repository if result.package else ""
    address = repository_url or f"https://github.com/{profiled}"

    def linked(commit: Commit | None) -> Commit | None:
        if not commit or not _HASH.fullmatch(commit.sha):
            return None
        return commit.but(url=f"{address}/commit/{commit.sha}" if _ADDRESS.fullmatch(address) else None)

    return result.but(
        first_bad_commit=linked(result.first_bad_commit), first_fixed_commit=linked(result.first_fixed_commit)
    )


def culprits(report: Report) -> Iterator[str]:
    lines = []
    for effect, commit in (("broke", report.first_bad_commit), ("fixed", report.first_fixed_commit)):
        causes = [_dependency(each, report) for each in report.dependencies if each.effect == effect]
        lines += [f"- {_VERBS[effect]} by {cause}" for cause in ([_commit(commit)] if commit else causes[:1])]
    if lines:
        yield "\n".join(lines)


def _commit(commit: Commit) -> str:
    """The subject is set as code, where a name pings no one."""
    name = f"[{commit.sha[:7]}]({commit.url})" if commit.url else code(commit.sha[:7])
    if commit.url and commit.pull:
        name += f" in [#{commit.pull}]({commit.url.rpartition('/commit/')[0]}/pull/{commit.pull})"
    return f"{name}: {code(commit.subject, 120)}"


def _dependency(moved: Dependency, report: Report) -> str:
    text = prose(f"{moved.package} {moved.version}, and by no commit of {report.package}.", 200)
    if link := upstream_link(moved):
        return f"{text} See [{link[0]}'s changes]({link[1]})."
    is_own = project_named(moved.package).name == report.package
    url = changes_url(Boundary(package=moved.package, version=moved.version, previous=moved.previous))
    return f"{text} See [its changes]({url})." if url and not is_own else text
