"""Reads and writes one issue's record."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Engine, case, func, select, update

from bot.app.events import IssueId
from bot.comment.escaping import printable
from bot.database.locking import exclusive
from bot.database.tables import (
    ISSUES_WITH_NAMES,
    commands,
    failures,
    insert_new,
    issues,
    quota_uses,
    repositories,
    upsert,
)
from bot.github.reference import IssueRef
from bot.triage.commands import Command
from bot.triage.host import Record
from bot.triage.state import IssueState

DAY = 86_400


def repository_is(installation: int, repository: int) -> ColumnElement[bool]:
    return (repositories.c.installation == installation) & (repositories.c.id == repository)


def named(name: str) -> dict[str, object]:
    """The changes that give a repository this name. Its history is kept by name, so a new one calls for training."""
    return {"name": name, "train_at": case((repositories.c.name == name, repositories.c.train_at), else_=0)}


def rename(connection: Connection, installation: int, repository: int, name: str) -> None:
    misnamed = repository_is(installation, repository) & (repositories.c.name != name)
    connection.execute(update(repositories).where(misnamed).values(named(name)))


@dataclass(kw_only=True)
class IssueRecord(Record):
    issue_id: IssueId
    ref: IssueRef
    prompts: int
    attempts: int
    is_pull: bool = False
    revisit_at: float | None = None
    """Set by a visit that went well, and yet calls for another."""


@dataclass(frozen=True)
class IssueStore:
    engine: Engine

    def load_if_due(self, issue_key: str) -> IssueRecord | None:
        """None where an earlier visit has dealt with this event too."""
        due = (issues.c.subject == issue_key) & issues.c.due_at.is_not(None) & ~issues.c.waiting
        open_commands = select(commands).where(commands.c.subject == issue_key, ~commands.c.acknowledged)
        with self.engine.connect() as connection:
            row = connection.execute(
                select(issues, repositories.c.name).select_from(ISSUES_WITH_NAMES).where(due)
            ).first()
            if row is None:
                return None
            asked = connection.execute(open_commands.order_by(commands.c.comment_id)).all()
        return IssueRecord(
            issue_id=IssueId(row.installation, row.repository, row.number),
            ref=IssueRef(row.name, row.number),
            prompts=row.prompts,
            attempts=row.attempts,
            engaged=row.engaged,
            is_open=row.is_open,
            state=IssueState.load(row.memory),
            commands=[Command.model_validate_json(each.command) for each in asked if each.reaction is None],
            reactions={each.comment_id: each.reaction for each in asked if each.reaction},
            verdict=row.verdict,
            new_release=row.new_release,
            new_commit=row.new_commit,
            is_pull=row.is_pull,
        )

    def state_of(self, issue_key: str) -> IssueState:
        """To read only: it belongs to that issue's own visits."""
        with self.engine.connect() as connection:
            return IssueState.load(connection.scalar(select(issues.c.memory).where(issues.c.subject == issue_key)))

    def save(self, record: IssueRecord) -> bool:
        """False where the issue was forgotten during the visit."""
        issue_key = record.issue_id.key
        changes = {
            "engaged": True if record.engaged else issues.c.engaged,
            "is_open": record.is_open,
            "verdict": record.verdict,
            "memory": record.state.model_dump_json(),
            "updated_at": time.time(),
        }
        with self.engine.begin() as connection:
            found = connection.execute(update(issues).where(issues.c.subject == issue_key).values(changes)).rowcount
            for comment_id, reaction in record.reactions.items():
                which = (commands.c.subject == issue_key) & (commands.c.comment_id == comment_id)
                connection.execute(update(commands).where(which).values(reaction=reaction))
        return bool(found)

    def acknowledge(self, issue_key: str, comment_ids: Iterable[int]) -> None:
        which = (commands.c.subject == issue_key) & commands.c.comment_id.in_(comment_ids)
        with self.engine.begin() as connection:
            connection.execute(update(commands).where(which).values(acknowledged=True))

    def settle(self, record: IssueRecord) -> None:
        self._end_visit(record, {"due_at": record.revisit_at, "attempts": 0, "waiting": bool(record.revisit_at)})

    def postpone(self, record: IssueRecord, seconds: float, attempts: int) -> None:
        self._end_visit(record, {"due_at": time.time() + seconds, "attempts": attempts, "waiting": True})

    def put_first_in_line(self, record: IssueRecord) -> None:
        self._end_visit(record, {"due_at": 0, "waiting": True})

    def name_of(self, installation: int, repository: int) -> str:
        """Empty for one that we do not know."""
        with self.engine.connect() as connection:
            return connection.scalar(select(repositories.c.name).where(repository_is(installation, repository))) or ""

    def rename(self, issue_id: IssueId, name: str) -> None:
        with self.engine.begin() as connection:
            rename(connection, issue_id.installation, issue_id.repository, name)

    def use_quota(self, record: IssueRecord, author: str, in_installation: int, in_repository: int) -> bool:
        """Counts a run against its author, once for each edit that changed the script, if both limits leave room."""
        issue_id, use, now = record.issue_id, quota_uses.c, time.time()
        this_use = (use.subject == issue_id.key) & (use.script_seen_at == record.state.digest_since)
        today = (use.installation == issue_id.installation) & (use.author == author) & (use.used_at > now - DAY)
        with exclusive(self.engine, "quota") as connection:
            if connection.scalar(select(func.count()).where(this_use)):
                return True
            used_in = connection.scalars(select(use.repository).where(today)).all()
            if len(used_in) >= in_installation or used_in.count(issue_id.repository) >= in_repository:
                return False
            where = {"subject": issue_id.key, "installation": issue_id.installation, "repository": issue_id.repository}
            when = {"script_seen_at": record.state.digest_since, "used_at": now}
            return insert_new(connection, quota_uses, author=author, **where, **when)

    def note_failure(self, issue_key: str, name: str, error: str) -> None:
        """For the operator's page, which shows the last failure under each key."""
        details = {"name": name, "error": printable(error)[:1000], "failed_at": time.time()}
        with self.engine.begin() as connection:
            upsert(connection, failures, {"subject": issue_key, **details}, details)

    def _end_visit(self, record: IssueRecord, changes: Mapping[str, object]) -> None:
        """An event that came in during the visit has a visit of its own on the way, and stays due."""
        unprompted = (issues.c.subject == record.issue_id.key) & (issues.c.prompts == record.prompts)
        with self.engine.begin() as connection:
            connection.execute(update(issues).where(unprompted).values(**changes))
