"""The Action's side of a visit: state in our own comment, and jobs that last for one workflow run."""

import time

from bot.action import quota
from bot.action.event import Event
from bot.action.jobs import RunJobs
from bot.action.memory import Kept, Memory, fitted
from bot.action.recall import Recall, guidance_key, links_key
from bot.action.settings import ActionSettings
from bot.github.client import GitHub
from bot.github.mirror import source_key
from bot.github.models import Permissions, Thread
from bot.github.plan import NOTHING_TO_SAY
from bot.policy.model import Policy
from bot.settings import load_settings
from bot.triage.commands import Command
from bot.triage.host import Record, VisitSettings
from bot.triage.state import IssueState
from repro_runner.settings import RunnerSettings

CANNOT = "Here gpu-triage runs as a workflow, so it suggests no labels or duplicates, and does not watch for releases."
_MOST_USES = 100


class ActionHost:
    model = None  # A workflow keeps no script between its runs, and its key would be on the runner.

    def __init__(self, github: GitHub, event: Event, thread: Thread, policy: Policy, given: ActionSettings) -> None:
        self._github, self._event, self._thread, self._policy, self._given = github, event, thread, policy, given
        limits, key = load_settings(RunnerSettings).limits, source_key(github, event.repository.id)
        self.settings = VisitSettings(given.run_for, limits, given.as_of, key, history=None)
        self.recall = recall = Recall(github, thread, event.repository.id, event)
        self.jobs = RunJobs(recall.memory.state.digest, recall.memory.results)
        self.record = Record(
            engaged=not event.is_pull and (event.engages or bool(recall.ours or recall.past)),
            is_open=thread.remote.state == "open",
            state=recall.state(),
            commands=[],
            reactions={},
        )
        self.troubles: set[str] = set()
        self.is_settled = False
        self._quota_uses = quota.recent(recall.memory.quota_uses)

    def settle(self) -> None:
        """Starts no more, and cuts the results to what can be remembered, so that the next visit says the same."""
        self.is_settled = True
        if digest := self.record.state.digest:
            self.jobs.results[digest] = fitted(self.jobs.results.get(digest, {}))

    def count_lost_run(self) -> None:
        """Or else an author could have runs without end, by undoing each edit before its result is posted."""
        self._quota_uses += (time.time(),)

    def save(self) -> None:
        """The comment is all that lasts."""

    def comment(self, text: str) -> str:
        return f"{self._memory().line}\n{text or NOTHING_TO_SAY}" if text or self.recall.ours else ""

    def acknowledged(self) -> None:
        """The reactions are their own record."""

    def state_of(self, other: Thread) -> IssueState:
        return Recall(self._github, other, self._event.repository.id).state()

    def use_quota(self, author: str, in_repository: int | None) -> bool:
        this_use = self.record.state.digest_since
        if this_use in self._quota_uses:
            return True
        # With no comment to count in, only the one event that cannot be repeated gets a run.
        can_count = self.recall.ours and self._policy.mode == "comment"
        if not can_count and self._event.action != "opened":
            return False
        most = self._given.daily_quota if in_repository is None else min(self._given.daily_quota, in_repository)
        if not quota.has_room(self._github, self._event.repository.id, self._thread, most - len(self._quota_uses)):
            return False
        self._quota_uses += (this_use,)
        return True

    def may_follow_up(self) -> bool:
        return self.record.state.digest in self.jobs.finished and not self.is_settled

    def permissions(self, recheck: bool) -> Permissions:
        """No check run: any workflow's job could pass for ours."""
        return Permissions(pull_requests="write")

    def caveat(self, command: Command) -> str:
        return "" if {"help", "accept"}.isdisjoint(command.verbs) else CANNOT

    def note_trouble(self, repo: str, trouble: str) -> None:
        self.troubles.add(trouble)

    def _memory(self) -> Memory:
        before, state = self.recall.memory, self.record.state
        results = self.jobs.results.get(state.digest or "", {})
        tasks = tuple(task for task in state.tasks if task in results)
        kept = Kept.of(state).but(tasks=tasks, approved=state.approved or before.state.approved)
        now = before.but(state=kept, guidance=guidance_key(state), links=links_key(state), results=results)
        # The passing of time is not worth an edit.
        is_same = now.but(state=kept.but(digest_since=before.state.digest_since)) == before
        if is_same and self._quota_uses == quota.recent(before.quota_uses):
            return before
        return now.but(quota_uses=self._quota_uses[-_MOST_USES:])
