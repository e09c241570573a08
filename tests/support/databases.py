"""Real databases. A conftest.py imports all of `postgres_server`, `postgres_url`, `database_url` and `engine`."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from bot.database.engine import open_database
from tests.support.tools import require_program

_running = []


def _programs():
    """Debian keeps the server's programs off PATH, in a folder for each major version."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    search_path = os.pathsep.join([*map(str, debian), os.environ["PATH"]])
    return Path(require_program("initdb", search_path)).resolve().parent


def _unprivileged(folder):
    """Arguments for `subprocess` that give the folder and the process to `nobody`: PostgreSQL refuses root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _administer(socket_folder, statement):
    with psycopg.connect(host=str(socket_folder), user="triage", dbname="postgres", autocommit=True) as connection:
        connection.execute(statement)


def _wait_until_ready(server, folder):
    while server.poll() is None:
        try:
            return _administer(folder, "SELECT 1")
        except psycopg.OperationalError:
            time.sleep(0.05)
    pytest.fail(f"PostgreSQL did not start: {(folder / 'log').read_text()}")


@contextmanager
def running_postgres():
    """A new cluster that listens on a Unix socket only. Yields the socket's folder."""
    programs = _programs()
    # Not pytest's folder: `nobody` cannot enter it, and a socket's path holds about 100 characters.
    folder = Path(tempfile.mkdtemp(prefix="triage-pg-", dir="/tmp"))
    try:
        options = {"cwd": folder, **_unprivileged(folder)}
        create = [programs / "initdb", "-D", "data", "-U", "triage", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, **options)
        with (folder / "log").open("w") as log:
            serve = [programs / "postgres", "-D", "data", "-k", folder, "-h", "", "-F", "-N", "200"]
            server = subprocess.Popen(serve, stdout=log, stderr=log, **options)
        try:
            _wait_until_ready(server, folder)
            yield folder
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def postgres_server():
    # Each conftest.py that imports this fixture gets its own instance of it. They share one cluster.
    if _running:
        yield _running[0]
        return
    with running_postgres() as folder:
        _running.append(folder)
        yield folder
        _running.clear()


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database."""
    name = f"test_{uuid.uuid4().hex}"
    _administer(postgres_server, f"CREATE DATABASE {name}")
    yield f"postgresql://triage@/{name}?host={postgres_server}"
    _administer(postgres_server, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """A value for TRIAGE_DATABASE_URL. The test runs once on each kind of database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'triage.sqlite'}"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def engine(database_url, tmp_path):
    opened = open_database(tmp_path, database_url)
    yield opened
    opened.dispose()
