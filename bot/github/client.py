"""All that we read from GitHub."""

import base64
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal
from urllib.parse import quote

from bot.github.errors import FinalError, NotFoundError
from bot.github.hosts import api_of, configured_api, serves
from bot.github.models import (
    CHECK_NAME,
    Account,
    CheckRun,
    Comment,
    Edited,
    IssueEvent,
    Pointer,
    PullRequest,
    Reaction,
    RemoteIssue,
    Repository,
    Thread,
)
from bot.github.reference import IssueRef, is_repo_name
from bot.github.transport import FixedToken, Transport, parse
from bot.settings import Settings
from classifiers.errors import TriageError

# `permission` has the first two on github.com, where the maintain role reads as write. `role_name` has all three.
_WRITE_ROLES = {"admin", "write", "maintain"}
_LAST_EDITED = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issueOrPullRequest(number: $number) { ... on Comment { lastEditedAt } } }
}"""


def repo_path(repo: str) -> str:
    if not is_repo_name(repo):
        raise TriageError(f"{repo!r} is not a repository's name: expected OWNER/REPO.")
    return f"/repos/{repo}"


def issue_path(ref: IssueRef) -> str:
    return f"{repo_path(ref.repo)}/issues/{ref.number}"


class GitHub:
    def __init__(
        self, transport: Transport, login: str | None = None, renamed: Callable[[], str] | None = None
    ) -> None:
        """`renamed` asks for the login afresh, where it can change."""
        self.transport = transport
        self._login, self._renamed = login, renamed
        self._is_login_a_guess = False

    def login(self) -> str:
        """The account that our writes appear under."""
        if self._login is None:
            if self.transport.credentials is None:
                raise TriageError(f"Writing to GitHub needs a token. {self.transport.advice}")
            try:
                self._login = self.transport.get(Account, "/user").login
            except FinalError as error:
                if error.status not in (403, 404):
                    raise
                known = self._bot_login()
                if not known and not os.environ.get("GITHUB_ACTIONS"):
                    raise
                self._login, self._is_login_a_guess = known or "github-actions[bot]", not known
        return self._login

    def _bot_login(self) -> str | None:
        """An App's token, such as a workflow's, may ask who it is only through GraphQL."""
        login = (self.transport.query("{ viewer { login } }").get("viewer") or {}).get("login")
        return f"{login.removesuffix('[bot]')}[bot]" if login else None

    def our_reports(self, thread: Thread) -> tuple[Comment, ...]:
        """A token that cannot learn its own name takes the first report by any App for its own, and so posts once."""
        authors = [each.user.login for each in thread.comments if each.is_marked and each.user.is_bot]
        if not thread.reports_by(self.login()) and authors:
            self._login = authors[0] if self._is_login_a_guess else self._login_now()
        return thread.reports_by(self.login())

    def _login_now(self) -> str:
        """For when what looks like our work has another App's name: ours may have been renamed. It asks once."""
        if self._renamed:
            self._login, self._renamed = self._renamed(), None
        return self.login()

    def read_issue(self, ref: IssueRef) -> Thread:
        remote = self.transport.get(RemoteIssue, issue_path(ref))
        if remote.pull_request is not None:
            raise FinalError(f"{ref} is a pull request, not an issue.")
        _, found, repo = remote.repository_url.rpartition("/repos/")
        actual = IssueRef(repo if found else ref.repo, remote.number, ref.origin)
        return Thread(actual, remote, tuple(self.transport.each(Comment, f"{issue_path(actual)}/comments")))

    def read_pull(self, ref: IssueRef) -> tuple[PullRequest, Thread]:
        pull = self.transport.get(PullRequest, f"{repo_path(ref.repo)}/pulls/{ref.number}")
        actual = IssueRef(pull.base.repo.full_name if pull.base.repo else ref.repo, ref.number, ref.origin)
        return pull, Thread(actual, pull, tuple(self.transport.each(Comment, f"{issue_path(actual)}/comments")))

    def merge_base(self, repo: str, base: str, head: str) -> str:
        path = f"{repo_path(repo)}/compare/{base}...{head}"
        return parse(Pointer, self.transport.request("GET", path, query={"per_page": "1"}).get("merge_base_commit")).sha

    def default_commit(self, repo: str) -> str:
        branch = quote(self.repository(repo).default_branch)
        return parse(
            Pointer, self.transport.request("GET", f"{repo_path(repo)}/git/ref/heads/{branch}").get("object")
        ).sha

    def tag_names(self, repo: str) -> list[str]:
        refs = self.transport.request("GET", f"{repo_path(repo)}/git/matching-refs/tags/")
        return [str(each.get("ref")) for each in refs]

    def our_check(self, repo: str, commit: str) -> CheckRun | None:
        """The newest. Any App can use our name, so the author counts too."""
        pages = self.transport.pages(
            f"{repo_path(repo)}/commits/{commit}/check-runs", {"check_name": CHECK_NAME, "filter": "all"}, "check_runs"
        )
        runs = (parse(CheckRun, item) for page in pages for item in page)
        authored = [(run, f"{run.app.slug}[bot]") for run in runs if run.app]
        login = self._login_now() if any(author != self.login() for _, author in authored) else self.login()
        return max((run for run, author in authored if author == login), key=lambda run: run.id, default=None)

    def issue_pages(
        self,
        repo: str,
        state: Literal["open", "closed", "all"] = "all",
        since: datetime | None = None,
        creator: str | None = None,
    ) -> Iterator[list[RemoteIssue]]:
        """Issues without pull requests, least recently updated first, so that `since` resumes a listing."""
        query = {"state": state, "sort": "updated", "direction": "asc"} | ({"creator": creator} if creator else {})
        if since:
            query["since"] = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        for page in self.transport.pages(f"{repo_path(repo)}/issues", query):
            yield [parse(RemoteIssue, item) for item in page if not item.get("pull_request")]

    def label_events(self, ref: IssueRef) -> tuple[IssueEvent, ...]:
        """Who put each label on or took it off, oldest first."""
        events = self.transport.each(IssueEvent, f"{issue_path(ref)}/events")
        return tuple(event for event in events if event.event in ("labeled", "unlabeled") and event.label)

    def last_edited(self, thread: Thread) -> datetime | None:
        """When the title or the body was last written, or None where GitHub does not say."""
        owner, name = thread.ref.repo.split("/")
        data = self.transport.query(_LAST_EDITED, owner=owner, name=name, number=thread.ref.number)
        if not (found := (data.get("repository") or {}).get("issueOrPullRequest")):
            return None
        events = self.transport.each(IssueEvent, f"{issue_path(thread.ref)}/events")
        renamed = (event.created_at for event in events if event.event == "renamed")
        return max(filter(None, (thread.remote.created_at, parse(Edited, found).at, *renamed)), default=None)

    def our_reactions(self, repo: str, comment_id: int) -> set[str]:
        try:
            found = list(self.transport.each(Reaction, f"{repo_path(repo)}/issues/comments/{comment_id}/reactions"))
        except NotFoundError:
            return set()
        return {each.content for each in found if each.user.login.lower() == self.login().lower()}

    def has_label(self, repo: str, name: str) -> bool:
        return self._find(f"{repo_path(repo)}/labels/{quote(name, safe='')}") is not None

    def repository(self, repo: str) -> Repository:
        return self.transport.get(Repository, repo_path(repo))

    def name_of(self, repository_id: int, known: str) -> str:
        """A repository's present name. The one that we know stops redirecting once another repository takes it."""
        with suppress(NotFoundError):
            if (found := self.repository(known)).id == repository_id:
                return found.full_name
        # This is where GitHub's own redirects lead.
        return self.transport.get(Repository, f"/repositories/{repository_id}").full_name

    def can_write(self, repo: str, login: str) -> bool:
        access = self._find(f"{repo_path(repo)}/collaborators/{quote(login, safe='')}/permission") or {}
        return bool(_WRITE_ROLES & {access.get("permission"), access.get("role_name")})

    def read_file(self, repo: str, path: str) -> str | None:
        """A text file of the default branch, or None where there is none."""
        entry = self._find(f"{repo_path(repo)}/contents/{quote(path)}")
        if not isinstance(entry, dict) or entry.get("type") != "file":
            return None
        if entry.get("encoding") != "base64":
            raise FinalError(f"{path} in {repo} is too large to read.")
        return base64.b64decode(entry["content"]).decode("utf-8-sig", errors="replace")

    def read_folder(self, repo: str, path: str, suffixes: tuple[str, ...] = ("",)) -> dict[str, str]:
        """The text files directly in a folder of the default branch, by name."""
        entries = self._find(f"{repo_path(repo)}/contents/{quote(path)}")
        if not isinstance(entries, list):
            return {}
        names = [entry["name"] for entry in entries if entry["type"] == "file" and entry["name"].endswith(suffixes)]
        texts = {name: self.read_file(repo, f"{path}/{name}") for name in names}
        return {name: text for name, text in texts.items() if text is not None}

    def _find(self, path: str) -> Any:
        try:
            return self.transport.request("GET", path)
        except NotFoundError:
            return None


def connect(settings: Settings, ref: IssueRef | None = None) -> GitHub:
    """The token belongs to the configured API. A host that only a pasted URL names is read without it."""
    # A workflow is told its API, and its token must go to no other.
    configured = configured_api(settings.github_api_url or os.environ.get("GITHUB_API_URL"))
    if ref and ref.origin and not serves(configured, ref.origin):
        api_url = api_of(ref.origin)
        return GitHub(Transport(api_url, advice=f"To send GITHUB_TOKEN there, set TRIAGE_GITHUB_API_URL={api_url}."))
    if settings.github_token is None:
        return GitHub(Transport(configured, advice="Set GITHUB_TOKEN to sign in."))
    token = settings.github_token.get_secret_value().strip()
    if not (token.isascii() and token.isprintable()):
        raise TriageError("GITHUB_TOKEN holds characters that no token has.")
    return GitHub(Transport(configured, FixedToken(token)))
