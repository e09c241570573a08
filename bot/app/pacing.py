"""Keeps each installation within GitHub's rate limits. The state is in the database, so that servers share it."""

import time
from dataclasses import dataclass

from sqlalchemy import Engine, case, select

from bot.database.tables import installations, upsert

# GitHub allows 80 writes a minute. One issue's writes go out at once, and 60 a minute follow.
_BURST = 8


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

    def wait_turn(self, installation: int, method: str) -> None:
        if method == "GET" or not self.interval:
            return
        now, booked = time.time(), installations.c.next_write_at
        row = {"id": installation, "paused_until": 0, "next_write_at": now + self.interval}
        with self.engine.begin() as connection:
            later = case((booked > now, booked), else_=now) + self.interval
            upsert(connection, installations, row, {"next_write_at": later})
            booked_until = connection.execute(select(booked).where(installations.c.id == installation)).scalar_one()
        time.sleep(max(0.0, booked_until - _BURST * self.interval - now))
