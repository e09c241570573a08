import pytest
from sqlalchemy import delete

from bot.database.tables import installations, run_jobs
from tests.support.databases import database_url, engine, postgres_server, postgres_url  # noqa: F401
from tests.support.github_site import Backstage, run_site


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    with run_site(tmp_path_factory.mktemp("site")) as site:
        site.add_server(log_level="debug").start()
        yield site, Backstage(site.server)


@pytest.fixture
def site(_shared):
    """A server on SQLite with the default policy, which tests share. Each has repositories of its own."""
    site, backstage = _shared
    yield site
    site.proxy.faults.clear()
    site.proxy.pulls.withheld.clear()
    site.settle()
    backstage.change(delete(run_jobs))
    backstage.change(delete(installations))


@pytest.fixture
def backstage(_shared, site):
    return _shared[1]


@pytest.fixture
def repo(site):
    return site.emulator.create_repo()


@pytest.fixture
def own_site(tmp_path):
    """With no server yet, for a test that needs other settings or kills it."""
    with run_site(tmp_path) as site:
        yield site
