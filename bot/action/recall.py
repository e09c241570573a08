"""Rebuilds an issue's record from GitHub: its state from our comment, and its commands from everyone else's.

GitHub drops a pending workflow run when a newer one joins its group, so the commands come from the thread, and not
from the event alone. One has been dealt with once our comment remembers it or we have reacted to it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property, partial

from bot.action.event import Event
from bot.action.memory import Memory, read_memory
from bot.github.client import GitHub
from bot.github.errors import TransientError
from bot.github.models import Comment, RemoteIssue, Thread
from bot.sources.attachments import fetch_attachments
from bot.triage.approval import DONE, NOT_POSSIBLE, REFUSED
from bot.triage.arguments import guided_by, starts_runs
from bot.triage.commands import SAME_MOMENT, Command, fingerprint, read_command
from bot.triage.state import IssueState

_LAPSES_AFTER = timedelta(days=1)
"""A command that is this much older than the event was meant for someone else, such as the App."""


@dataclass(frozen=True)
class Heard:
    command: Command
    thread: Thread
    """As it stood then. The workflow may come minutes later, when the reporter has said more."""


def guidance_key(state: IssueState) -> str:
    return fingerprint(state.guidance.model_dump_json(exclude_defaults=True))


def links_key(state: IssueState) -> str:
    return fingerprint(*(each.text for each in state.attachments)) if state.attachments else ""


def _was_edited(comment: Comment) -> bool:
    """GitHub's times are whole seconds."""
    made, changed = comment.created_at, comment.updated_at
    return not (made and changed and changed - made < timedelta(seconds=1))


class Recall:
    def __init__(self, github: GitHub, thread: Thread, repository: int, event: Event | None = None) -> None:
        """Without an event, the issue is only looked at."""
        self._github, self._thread, self._event = github, thread, event
        self.can_write: Callable[[str], bool] = cache(partial(github.can_write, thread.ref.repo))
        self.ours = next(iter(github.our_reports(thread)), None)
        self.memory: Memory = read_memory(self.ours, repository, thread.ref.number)
        self.past: list[Command] = []
        """Those of people with write access that have been dealt with."""
        self.new: list[Heard] = []
        for comment in self._comments():
            self._sort(comment)

    def state(self) -> IssueState:
        memory, state = self.memory, IssueState(**dict(self.memory.state))
        for command in self.past:
            state.guidance = guided_by(command, state.guidance)
            # `ignore` leaves our comment as it is, and there may be no comment.
            if command.verbs and command.comment_id > state.last_command:
                state.last_command, state.ignored = command.comment_id, "ignore" in command.verbs
        # Every workflow writes under one name, so our comment's word alone approves nothing.
        if not any(map(starts_runs, self.past)):
            state.approved = ""
        if memory.links:
            fetched = fetch_attachments(self._thread.issue)
            state.attachments = fetched.attachments
            # No copy is kept here, so going on would take the script for withdrawn, and drop its results.
            if not fetched.is_whole and links_key(state) != memory.links:
                raise TransientError(f"The script that {self._thread.ref} links to is out of reach. Try again later.")
        if guidance_key(state) != memory.guidance or links_key(state) not in ("", memory.links):
            state.text = ""  # As after an edit.
        return state

    def _comments(self) -> Iterator[Comment]:
        """The event's own as it was written, whatever has become of it."""
        comments = {comment.id: comment for comment in self._thread.comments}
        if own := self._event and self._event.new_comment:
            comments[own.id] = own
        return (each for _, each in sorted(comments.items()) if not each.user.is_bot and not each.is_marked)

    def _sort(self, comment: Comment) -> None:
        event, remote = self._event, self._thread.remote
        is_own = bool(event and event.new_comment and event.new_comment.id == comment.id)
        if event and is_own:
            remote = event.issue
        elif event:
            remote = remote.but(pull_request=event.issue.pull_request)
        if not (command := read_command(comment, remote)):
            return
        if not self.can_write(command.login):
            if is_own and not self._has_reacted(comment):
                self.new.append(Heard(command, self._thread))
        elif comment.id <= self.memory.state.last_command:
            self.past.append(command)
        elif not is_own and self._has_lapsed(command):
            self.past += [] if _was_edited(comment) else [command]
        elif self._has_reacted(comment):
            self.past.append(command)
        elif is_own:
            self.new.append(Heard(command, self._as_of(command, remote)))
        elif not _was_edited(comment):  # An edited comment is no command.
            self.new.append(Heard(self._without_its_event(command), self._as_of(command, remote)))

    def _has_lapsed(self, command: Command) -> bool:
        now = (self._event and self._event.issue.updated_at) or datetime.now(UTC)
        return command.written_at < now - _LAPSES_AFTER

    def _has_reacted(self, comment: Comment) -> bool:
        return bool(self._github.our_reactions(self._thread.ref.repo, comment.id) & {DONE, REFUSED, NOT_POSSIBLE})

    def _without_its_event(self, command: Command) -> Command:
        """Nothing shows the text that its author saw, so GitHub's times must show that it is the present one."""
        is_seen = self.can_write(self._thread.remote.user.login) or self._is_unedited_since(command.written_at)
        return command.but(issue_text=command.issue_text if is_seen else "", issue_updated_at=None, comment_count=0)

    def _is_unedited_since(self, moment: datetime) -> bool:
        if self._last_edited:
            return self._last_edited < moment
        touched = self._thread.remote.updated_at
        return bool(touched and touched <= moment + SAME_MOMENT)

    @cached_property
    def _last_edited(self) -> datetime | None:
        return self._github.last_edited(self._thread)

    def _as_of(self, command: Command, then: RemoteIssue) -> Thread:
        thread = self._thread
        comments = tuple(each for each in thread.comments if each.id <= command.comment_id or each.is_marked)
        return Thread(thread.ref, thread.remote.but(title=then.title, body=then.body), comments)
