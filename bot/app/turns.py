"""Sends for visits, a few of each installation at a time, so that a burst of one never holds up another.

The task queue is first come, first served. What is beyond an installation's share waits in `issues`, oldest first.
"""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Engine, case, func, select, update

from bot.app.events import ids_of
from bot.app.pacing import Pacer
from bot.app.workflows import Workflows
from bot.database.tables import issues, servers

OVERDUE_SECONDS = 900
"""A visit that was sent for and has not happened by then is sent for again."""
# One that was lost must not keep its place for all that time.
_PLACE_KEPT_SECONDS = 120

issue = issues.c


@dataclass(frozen=True)
class Turns:
    engine: Engine
    workflows: Workflows
    pacer: Pacer
    workers: int

    def schedule_visit(self, connection: Connection, issue_key: str) -> bool:
        """Asks for a visit to an issue, and says whether it is one that we know."""
        now, this = time.time(), issue.subject == issue_key
        prompt = update(issues).where(this).values(prompts=issue.prompts + 1).returning(issue.waiting, issue.due_at)
        if (row := connection.execute(prompt).first()) is None:
            return False
        has_its_place = row.due_at is not None and not row.waiting
        if has_its_place or self._free_places(connection, ids_of(issue_key)[0], now, after_the_waiting=True) > 0:
            self._send(connection, issue_key, now)
        else:
            in_line = case((issue.due_at < now, issue.due_at), else_=now)
            connection.execute(update(issues).where(this).values(waiting=True, due_at=in_line))
        return True

    def send_all_due(self) -> None:
        with self.engine.connect() as connection:
            due = connection.scalars(select(issue.installation).where(issue.due_at <= time.time()).distinct()).all()
        for installation in due:
            self.send_due(installation)

    def send_due(self, installation: int) -> None:
        now = time.time()
        is_due = (issue.installation == installation) & (issue.due_at <= now)
        with self.engine.connect() as connection:
            places = max(self._free_places(connection, installation, now), 0)
            keys = connection.scalars(select(issue.subject).where(is_due).order_by(issue.due_at).limit(places)).all()
        if not keys or self.pacer.paused_for(installation) or not self.pacer.may_write(installation):
            return
        with self.engine.begin() as connection:
            for issue_key in keys:
                self._send(connection, issue_key, now, is_due)
        self.workflows.wake("issues")

    def _send(self, connection: Connection, issue_key: str, now: float, *conditions: ColumnElement[bool]) -> None:
        sent = update(issues).where(issue.subject == issue_key, *conditions)
        if connection.execute(sent.values(due_at=now + OVERDUE_SECONDS, waiting=False)).rowcount:
            self.workflows.enqueue(connection, "issues", "visit", issue_key)

    def _free_places(
        self, connection: Connection, installation: int, now: float, after_the_waiting: bool = False
    ) -> int:
        """An installation may have all but one of each server's workers."""
        is_sent = ~issue.waiting & (issue.due_at > now + OVERDUE_SECONDS - _PLACE_KEPT_SECONDS)
        sent, waiting, alive = connection.execute(
            select(
                func.count().filter(is_sent),
                func.count().filter(issue.due_at <= now),
                select(func.count()).where(servers.c.seen_at > 0).scalar_subquery(),
            ).where(issue.installation == installation, issue.due_at.is_not(None))
        ).one()
        return 0 if after_the_waiting and waiting else int(max(self.workers - 1, 1) * max(alive, 1) - sent)
