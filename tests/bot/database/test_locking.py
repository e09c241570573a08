import threading

import pytest
from sqlalchemy import func, insert, select

from bot.database.locking import exclusive, urgent
from bot.database.tables import servers


def count(connection):
    return connection.scalar(select(func.count()).select_from(servers))


def test_an_urgent_transaction_outlasts_another_writer(engine):
    def write():
        with urgent(engine) as connection:
            connection.execute(insert(servers).values(id="urgent", seen_at=0))

    waiter = threading.Thread(target=write)
    with exclusive(engine, "test") as connection:
        connection.execute(insert(servers).values(id="first", seen_at=0))
        waiter.start()
        waiter.join(0.2)
    waiter.join()
    with engine.connect() as connection:
        assert count(connection) == 2


def test_a_failed_urgent_transaction_leaves_nothing(engine):
    def fail():
        with urgent(engine) as connection:
            connection.execute(insert(servers).values(id="undone", seen_at=0))
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with engine.connect() as connection:
        assert count(connection) == 0
