import threading

import pytest

from bot.database.engine import open_database
from bot.database.settings import DatabaseSettings
from bot.run_queue.queue import RunQueue
from bot.run_queue.routes import runner_routes
from bot.run_queue.tokens import create_token
from tests.support.runners import Clock, app_of, serving


@pytest.fixture
def queue(tmp_path):
    """Heartbeats come every tenth of a second, but a lease runs out only when a test moves the clock."""
    engine = open_database(tmp_path / "server")
    yield RunQueue(engine, lambda *_: None, DatabaseSettings(lease_seconds=0.6), Clock())
    engine.dispose()


@pytest.fixture
def token(queue):
    return create_token(queue.engine, "r")


@pytest.fixture
def app(queue):
    return app_of(runner_routes(queue))


@pytest.fixture
def url(app):
    with serving(app) as address:
        yield address


@pytest.fixture
def stop():
    event = threading.Event()
    yield event
    event.set()
