"""Keeps each installation within GitHub's rate limits. The state is in the database, so that servers share it.

Nothing here sleeps, since the workers are every installation's. A visit writes at once, and the next one waits.
"""

import time
from dataclasses import dataclass

from sqlalchemy import Engine, case, delete, func, insert, select

from bot.database.tables import installations, upsert, writes

# GitHub allows 80 writes a minute and 500 an hour. The rest is for the visits that are under way.
_BURST = 4
_WRITES_AN_HOUR = 470
_HOUR = 3600


@dataclass(frozen=True)
class Pacer:
    engine: Engine
    interval: float

    def paused_for(self, installation: int) -> float:
        with self.engine.connect() as connection:
            until = connection.scalar(select(installations.c.paused_until).where(installations.c.id == installation))
        return max(0.0, (until or 0) - time.time())

    def pause(self, installation: int, seconds: float) -> None:
        """Asking again while limited can get an App banned, so all of the installation's work waits."""
        until, known = time.time() + seconds, installations.c.paused_until
        row = {"id": installation, "paused_until": until, "next_write_at": 0}
        with self.engine.begin() as connection:
            upsert(connection, installations, row, {"paused_until": case((known > until, known), else_=until)})

    def may_write(self, installation: int) -> bool:
        if not self.interval:
            return True
        now = time.time()
        of_the_hour = select(func.count()).where(
            writes.c.installation == installation, writes.c.written_at > now - _HOUR
        )
        with self.engine.connect() as connection:
            booked = connection.scalar(select(installations.c.next_write_at).where(installations.c.id == installation))
            written = connection.execute(of_the_hour).scalar_one()
        return (booked or 0) <= now + _BURST * self.interval and written < _WRITES_AN_HOUR

    def count(self, installation: int, method: str) -> None:
        """Called before each request."""
        if method == "GET" or not self.interval:
            return
        now, booked = time.time(), installations.c.next_write_at
        row = {"id": installation, "paused_until": 0, "next_write_at": now + self.interval}
        later = case((booked > now, booked), else_=now) + self.interval
        with self.engine.begin() as connection:
            upsert(connection, installations, row, {"next_write_at": later})
            connection.execute(insert(writes).values(installation=installation, written_at=now))

    def forget_old_writes(self) -> None:
        with self.engine.begin() as connection:
            connection.execute(delete(writes).where(writes.c.written_at < time.time() - _HOUR))
