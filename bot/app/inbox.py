"""Turns a delivery into stored work, in one transaction, before GitHub gets its answer."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import assert_never

from sqlalchemy import Connection, Engine, case, update

from bot.app.events import Installed, IssueChanged, Notice, Relabelled, Removed, ReportPosted, key_of
from bot.app.store import named, rename
from bot.app.turns import Turns
from bot.app.workflows import Workflows
from bot.database.locking import urgent
from bot.database.tables import commands, deliveries, insert_new, issues, repositories, upsert


@dataclass(frozen=True)
class Inbox:
    engine: Engine
    workflows: Workflows
    turns: Turns

    def accept(self, guid: str, body: bytes, notices: Sequence[Notice]) -> bool:
        """False for a delivery that we already hold."""
        # The id alone is not signed, so it must not be able to shut out another body.
        fingerprint = hashlib.sha256(guid.encode() + body).hexdigest()
        with urgent(self.engine) as connection:
            if not insert_new(connection, deliveries, fingerprint=fingerprint, guid=guid, received_at=time.time()):
                return False
            for notice in notices:
                self._store(connection, notice)
        return True

    def add(self, notice: Notice) -> None:
        """For a notice of our own."""
        with self.engine.begin() as connection:
            self._store(connection, notice)

    def _store(self, connection: Connection, notice: Notice) -> None:
        match notice:
            case IssueChanged():
                self._issue_changed(connection, notice)
            case Relabelled(issue_id, repo):
                rename(connection, issue_id.installation, issue_id.repository, repo)
                self.workflows.enqueue(connection, "index", "index", issue_id.key)
            case ReportPosted():
                self._report_posted(connection, notice)
            case Installed(installation, added):
                for repository in added:
                    _note_repository(connection, installation, repository.id, repository.full_name)
            case Removed(ids):
                self.workflows.enqueue(connection, "issues", "forget", key_of(*ids))
            case _:
                assert_never(notice)

    def _issue_changed(self, connection: Connection, notice: IssueChanged) -> None:
        issue_id, now = notice.issue_id, time.time()
        if notice.engages or notice.command:
            _note_repository(connection, issue_id.installation, issue_id.repository, notice.repo)
            row = {
                "subject": issue_id.key,
                "installation": issue_id.installation,
                "repository": issue_id.repository,
                "number": issue_id.number,
                "engaged": notice.engages,
                "prompts": 0,
                "waiting": False,
                "attempts": 0,
                "updated_at": now,
                "is_open": True,
                "is_pull": notice.is_pull,
            }
            upsert(connection, issues, row, {"engaged": True if notice.engages else issues.c.engaged})
        else:
            rename(connection, issue_id.installation, issue_id.repository, notice.repo)
        if command := notice.command:
            stored = {"command": command.model_dump_json(), "acknowledged": False, "received_at": now}
            insert_new(connection, commands, subject=issue_id.key, comment_id=command.comment_id, **stored)
        if not self.turns.schedule_visit(connection, issue_id.key) and not notice.is_pull:
            self.workflows.enqueue(connection, "index", "index", issue_id.key)

    def _report_posted(self, connection: Connection, notice: ReportPosted) -> None:
        """Our own comment calls for a visit only if it is a second one: a write that was given up on landed late."""
        known = issues.c.announced_comment
        first = connection.scalar(
            update(issues)
            .where(issues.c.subject == notice.issue_id.key)
            .values(announced_comment=case((known.is_(None), notice.comment_id), else_=known))
            .returning(known)
        )
        if first not in (None, notice.comment_id):
            self.turns.schedule_visit(connection, notice.issue_id.key)


def _note_repository(connection: Connection, installation: int, number: int, name: str) -> None:
    row = {"installation": installation, "id": number, "name": name, "train_at": 0}
    upsert(connection, repositories, row, named(name))
