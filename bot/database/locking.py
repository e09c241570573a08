"""Transactions that take turns, across threads, processes and machines."""

import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from sqlalchemy import BigInteger, Connection, Engine, func, literal, select
from sqlalchemy.exc import OperationalError

BUSY_SECONDS = 30
_RETRY_SECONDS = 0.001
_COURTESY_SECONDS = 0.1
# Held for an urgent transaction. Its own thread can take it again, so only others give way.
_right_of_way = threading.RLock()


@contextmanager
def exclusive(engine: Engine, name: str) -> Iterator[Connection]:
    """A transaction that overlaps no other of the same name, so that it may read, decide and then write.

    SQLite has one writer whatever the name: do not open this inside another transaction that has written.
    """
    with engine.begin() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            # A server that loses power in here would hold the lock until TCP gives up, hours later.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
            key = zlib.crc32(f"gpu-triage {name}".encode())
            connection.execute(select(func.pg_advisory_xact_lock(literal(key, BigInteger))))
        yield connection


@contextmanager
def urgent(engine: Engine) -> Iterator[Connection]:
    """A transaction that someone is waiting on, and that is on disk when it ends."""
    if engine.dialect.name != "sqlite":
        with engine.begin() as connection:
            yield connection
        return
    with _right_of_way, engine.connect() as connection:
        driver = cast(sqlite3.Connection, connection.connection.driver_connection)
        driver.executescript("PRAGMA synchronous = FULL; PRAGMA busy_timeout = 0")
        try:
            with connection.begin():
                _take_write_lock(connection)
                yield connection
        finally:
            driver.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


def give_way(_: Connection) -> None:
    """Pauses a new transaction while an urgent one runs, which then waits for neither SQLite's lock nor Python's."""
    if _right_of_way.acquire(timeout=_COURTESY_SECONDS):
        _right_of_way.release()


def _take_write_lock(connection: Connection) -> None:
    """SQLite's own wait backs off to 100 ms, so whoever has waited longest would come last."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        except OperationalError as error:
            if "locked" not in str(error.orig) or time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_SECONDS)
