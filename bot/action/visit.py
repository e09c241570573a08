"""The visit that both jobs make: the App's, with each new command heard on the issue as it stood at the time."""

from collections.abc import Callable, Iterator
from functools import partial

from bot.action.event import Event
from bot.action.host import ActionHost
from bot.action.recall import Heard
from bot.action.settings import ActionSettings
from bot.github.client import GitHub
from bot.github.models import PullRequest, Thread
from bot.policy.fetching import fetch_policy
from bot.triage.commands import fingerprint
from bot.triage.issue_visit import TrackedIssue
from bot.triage.pull_visit import TrackedPull
from classifiers.errors import TriageError
from repro_runner.job import Job


class WorkflowVisit:
    def __init__(self, github: GitHub, event: Event, settings: ActionSettings) -> None:
        self._github = github
        self._pull: PullRequest | None = None
        if event.is_pull:
            self._pull, self.thread = github.read_pull(event.ref)
        else:
            self.thread = github.read_issue(event.ref)
        if str(self.thread.ref).lower() != str(event.ref).lower():
            raise TriageError(f"{event.ref} has moved since the event, and was left alone.")
        self.loaded = fetch_policy(github, event.ref.repo)
        self.host = ActionHost(github, event, self.thread, self.loaded.policy, settings)
        self._write: Callable[[], None] = lambda: None
        self.text = ""
        """What there is to say, as last decided."""

    @property
    def basis(self) -> str:
        """A fingerprint of all that the visit goes by, and that people can change between the two jobs."""
        issue, remote, recall = self.thread.issue, self.thread.remote, self.host.recall
        commands = [each.command.comment_id for each in recall.new]
        pull = self._pull and (self._pull.head.sha, self._pull.updated_at)
        facts = str((remote.state, remote.locked, commands, pull))
        return fingerprint(issue.title, issue.body, *issue.follow_ups, recall.ours.body if recall.ours else None, facts)

    def jobs(self, up_to: int | None = None) -> Iterator[tuple[str, Job]]:
        """Each job that is due, with the digest to finish it under. One that is left unfinished ends the series.

        Commands after the comment `up_to` are left to their own workflow run, unless the last of them stops all work.
        """
        new = self.host.recall.new
        if up_to is not None and not (new and self._stops(new[-1])):
            new = [each for each in new if each.command.comment_id <= up_to]
        for each in new:
            self._hear(each)
        if self._pull and not new:
            return
        self._decide(self.thread)
        while pending := self.host.jobs.pending:
            key, job = next(iter(pending.items()))
            yield key[0], job
            if key in self.host.jobs.pending:
                return
            self._decide(self.thread)

    def settle(self) -> None:
        self.host.settle()
        if not self._pull:
            self._decide(self.thread)

    def write(self) -> None:
        self._write()

    def _stops(self, heard: Heard) -> bool:
        return "ignore" in heard.command.verbs and self.host.recall.can_write(heard.command.login)

    def _hear(self, heard: Heard) -> None:
        record = self.host.record
        # The later ones are left out of that thread, and have not been deleted.
        record.state.follow_ups = tuple(each for each in record.state.follow_ups if each <= heard.command.comment_id)
        record.commands = [heard.command]
        self._decide(self.thread if self._pull else heard.thread)
        record.commands = []

    def _decide(self, thread: Thread) -> None:
        host, record, loaded = self.host, self.host.record, self.loaded
        if self._pull:
            pull = TrackedPull(host, self._github, record, self._pull, thread, loaded, host.permissions(False))
            check = pull.decide({each.login for each in record.commands if host.recall.can_write(each.login)})
            self.text, self._write = check.summary, partial(pull.write, check)
            return
        issue = TrackedIssue(host, self._github, record, thread, loaded.policy, loaded.mistake)
        report = issue.decide()

        def write() -> None:
            issue.write(report)
            issue.acknowledge()  # Last, since a command with our reaction is never taken up again.

        self.text, self._write = report.comment, write
