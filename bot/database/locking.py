"""Transactions that take turns, across threads, processes and machines."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import BigInteger, Connection, Engine, func, literal, select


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
