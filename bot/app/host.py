"""The App's side of a visit: state in the database, and jobs in the run queue."""

from collections.abc import Collection
from dataclasses import dataclass

from bot.app.events import key_of
from bot.app.questions import StoredQuestions
from bot.app.services import Services
from bot.app.store import IssueRecord
from bot.github.client import GitHub
from bot.github.mirror import source_key
from bot.github.models import Permissions, Thread
from bot.run_queue.queue import RunQueue
from bot.triage.commands import Command
from bot.triage.host import VisitSettings
from bot.triage.state import IssueState
from bot.triage.status import RunStatus
from repro_runner.job import Job


class IssueGoneError(Exception):
    """Deleted, transferred or forgotten."""


@dataclass(frozen=True)
class QueuedJobs:
    queue: RunQueue
    issue_key: str

    def submit(self, job: Job, digest: str) -> None:
        self.queue.submit(self.issue_key, job, job.task == "watch", digest)

    def status(self, digest: str) -> RunStatus:
        return self.queue.status(self.issue_key, digest)

    def keep_only(self, digests: Collection[str]) -> None:
        self.queue.keep_only(self.issue_key, digests)


class AppHost:
    def __init__(self, services: Services, github: GitHub, record: IssueRecord) -> None:
        self._services, self._record, self._ids = services, record, record.issue_id
        given, key = services.settings, source_key(github, record.issue_id.repository)
        self.settings = VisitSettings(given.run_for, services.limits, given.as_of, key, history=given.home)
        self.jobs = QueuedJobs(services.queue, record.issue_id.key)
        model, name = services.model, str(record.ref)
        self.model = StoredQuestions(services, record.issue_id, name, model.model_attempts) if model else None

    def save(self) -> None:
        if not self._services.store.save(self._record):
            raise IssueGoneError

    def comment(self, text: str) -> str:
        return text

    def acknowledged(self) -> None:
        self._services.store.acknowledge(self._ids.key, self._record.reactions)

    def state_of(self, other: Thread) -> IssueState:
        return self._services.store.state_of(key_of(self._ids.installation, self._ids.repository, other.ref.number))

    def use_quota(self, author: str, in_repository: int | None) -> bool:
        quota = self._services.settings.daily_quota
        own = quota if in_repository is None else in_repository
        return self._services.store.use_quota(self._record, author, quota, own)

    def may_follow_up(self) -> bool:
        return True

    def permissions(self, recheck: bool) -> Permissions:
        return self._services.app.permissions(self._ids.installation, recheck)

    def caveat(self, command: Command) -> str:
        return ""

    def note_trouble(self, repo: str, trouble: str) -> None:
        self._services.store.note_failure(key_of(self._ids.installation, self._ids.repository), repo, trouble)
