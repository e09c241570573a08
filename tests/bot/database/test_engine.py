import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import SecretStr
from sqlalchemy import create_engine, inspect, select, text

import bot.database.tables  # noqa: F401 (it declares the rest of the tables)
from bot.database import schema
from bot.database.engine import database_url as full_url
from bot.database.engine import open_database
from bot.database.locking import exclusive
from bot.database.tables import metadata, runner_tokens
from classifiers.errors import TriageError

OPEN_WHEN_TOLD = """
import pathlib, sys
from bot.database.engine import open_database
print(flush=True)
sys.stdin.read()
open_database(pathlib.Path(sys.argv[1]), sys.argv[2])
"""


def test_migrations_build_exactly_the_declared_tables(engine):
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_servers_that_start_together_migrate_once(database_url, tmp_path):
    command = [sys.executable, "-c", OPEN_WHEN_TOLD, tmp_path, database_url]
    servers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for server in servers:
        server.stdout.readline()
    for server in servers:
        server.stdin.close()
    assert [server.wait() for server in servers] == [0, 0, 0]


def test_a_failed_migration_leaves_no_half_built_schema(database_url, tmp_path):
    bare = create_engine(full_url(tmp_path, database_url))
    with bare.begin() as connection:
        connection.execute(text("CREATE TABLE run_jobs (in_the_way INTEGER)"))
    with pytest.raises(TriageError, match="already exists"):
        open_database(tmp_path, database_url)
    assert inspect(bare).get_table_names() == ["run_jobs"]
    bare.dispose()


def test_a_newer_schema_is_refused(engine):
    with engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(TriageError, match="schema 9999, from a newer release"):
        schema.migrate(engine)


def test_exclusive_transactions_lose_no_update(engine):
    with engine.begin() as connection:
        connection.execute(runner_tokens.insert().values(name="n", token_hash="h", created_at=0))

    def add_one(_):
        with exclusive(engine, "test") as connection:
            seen = connection.scalar(select(runner_tokens.c.created_at))
            connection.execute(runner_tokens.update().values(created_at=seen + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(40)))
    with engine.connect() as connection:
        assert connection.scalar(select(runner_tokens.c.created_at)) == 40


def test_the_default_is_a_private_file_under_home(tmp_path):
    home = tmp_path / "a new 100% home?"
    open_database(home).dispose()
    assert stat.S_IMODE((home / "triage.sqlite").stat().st_mode) == 0o600
    elsewhere = create_engine(full_url(home))
    assert "run_jobs" in inspect(elsewhere).get_table_names()
    elsewhere.dispose()


def test_the_url_for_dbos_names_the_driver_and_keeps_the_password(tmp_path):
    assert full_url(tmp_path, SecretStr("postgres://u:p%40ss@db/x")) == "postgresql+psycopg://u:p%40ss@db/x"


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("hunter2", "malformed"),
        ("mysql://u:hunter2@/x", "must start with postgresql://"),
        ("sqlite://", "a file's path"),
        ("postgresql://u:hunter2@/x?host={folder}&sslpassword=hunter2", "Cannot open the database"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(tmp_path, url, message):
    with pytest.raises(TriageError, match=message) as caught:
        open_database(tmp_path, url.format(folder=tmp_path))
    assert "hunter2" not in str(caught.value)


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "triage.sqlite").write_text("not a database" * 100)
    with pytest.raises(TriageError, match=r"triage\.sqlite: file is not a database"):
        open_database(tmp_path)
    assert (tmp_path / "triage.sqlite").read_text() == "not a database" * 100
