import pytest

from bot.database.engine import open_database
from bot.database.settings import DatabaseSettings
from bot.run_queue.queue import RunQueue
from tests.support.databases import database_url, engine, postgres_server, postgres_url  # noqa: F401
from tests.support.runners import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def changes():
    """The subjects that the queue has announced."""
    return []


@pytest.fixture
def queue(engine, clock, changes):  # noqa: F811
    """On each kind of database."""
    return RunQueue(engine, lambda _, subject: changes.append(subject), DatabaseSettings(), clock)


@pytest.fixture
def quick_queue(tmp_path, clock, changes):
    """On SQLite only, with long polls of a tenth of a second."""
    database = open_database(tmp_path)
    yield RunQueue(database, lambda _, subject: changes.append(subject), DatabaseSettings(lease_seconds=0.3), clock)
    database.dispose()
