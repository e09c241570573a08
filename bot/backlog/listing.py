"""The open issues of a repository on GitHub, or of a file, one at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from bot.backlog.selection import Filter
from bot.github.reference import IssueRef, parse_reference
from bot.sources import SavedIssue, read_saved
from bot.triage.local import LocalTriage, Tracker
from classifiers.errors import TriageError
from repro_runner.lab import Progress

if TYPE_CHECKING:
    from bot.github.client import GitHub

_A_FILE = re.compile(r"(?i)\.(jsonl?|ndjson|gz|md|txt)$")


@dataclass(frozen=True)
class Listing:
    name: str
    tracker: Tracker
    issues: Iterator[SavedIssue | TriageError]
    github: "GitHub | None" = None


def open_listing(source: str, triage: LocalTriage, wanted: Filter) -> Listing:
    if parse_reference(source):
        raise TriageError(f"{source} is one issue: give OWNER/REPO, or use `triage replay`")
    if reference := _repository_in(source):
        github = triage.connect(reference)
        repo = github.repository(reference.repo).full_name
        tracker = triage.github_tracker(github, repo)
        return Listing(repo, tracker, _on_github(github, repo, wanted, triage.progress), github)
    if source.startswith(("http://", "https://")):
        raise TriageError(f"{source} is not a repository's URL: expected https://HOST/OWNER/REPO")
    if triage.post:
        raise TriageError("--post needs OWNER/REPO, not a file")
    name = "standard input" if source == "-" else Path(source).name
    return Listing(name, triage.file_tracker, _in_file(source, wanted))


def _repository_in(source: str) -> IssueRef | None:
    """A reference whose number means nothing. `data/issues.jsonl` has the form of a repository's name too."""
    name = source.removesuffix("/").removesuffix("/issues") if source.count("/") > 1 else source
    if "github.com/" in source or "://" in source:
        return parse_reference(f"{name}/issues/1")
    return None if _A_FILE.search(source) or Path(source).is_file() else parse_reference(f"{source}#1")


def _in_file(source: str, wanted: Filter) -> Iterator[SavedIssue | TriageError]:
    count = 0
    for saved in read_saved(source):
        if isinstance(saved, TriageError):
            yield saved
        elif saved.is_open and wanted.admits(saved.issue):
            yield saved
            if (count := count + 1) == wanted.limit:
                return


def _on_github(github: "GitHub", repo: str, wanted: Filter, progress: Progress) -> Iterator[SavedIssue | TriageError]:
    from bot.backlog.pacing import patiently
    from bot.github.client import issue_path
    from bot.github.errors import GitHubError, RateLimitedError
    from bot.github.models import Comment, RemoteIssue, Thread
    from bot.sources.attachments import with_attachments

    def open_issues() -> Iterator[RemoteIssue]:
        seen: set[int] = set()
        for remote in (remote for page in github.issue_pages(repo, "open") for remote in page):
            # One that is updated while we are paging comes again.
            if remote.number not in seen and wanted.admits(remote.to_issue()):
                seen.add(remote.number)
                yield remote

    def comments(ref: IssueRef) -> tuple[Comment, ...]:
        return tuple(github.transport.each(Comment, f"{issue_path(ref)}/comments"))

    for remote in islice(open_issues(), wanted.limit):
        ref = IssueRef(repo, remote.number)
        try:
            thread = Thread(ref, remote, () if remote.comments == 0 else patiently(partial(comments, ref), progress))
        except RateLimitedError:
            raise
        except GitHubError as error:
            yield TriageError(f"#{remote.number} was left out. {error}")
        else:
            yield SavedIssue(issue=with_attachments(thread.issue), address=remote.html_url)
