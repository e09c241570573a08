import os
import subprocess
from contextlib import contextmanager

import pytest
from pydantic import SecretStr
from sqlalchemy import insert, inspect, select

from bot.app.workflows import Workflows
from bot.database.engine import open_database
from bot.database.moving import copy_to_postgresql
from bot.database.tables import failures, metadata
from bot.run_queue.queue import RunQueue
from bot.run_queue.tokens import create_token, token_name
from classifiers.errors import TriageError
from tests.support.github import private_key
from tests.support.runners import GPU, JOB, RESULT, app_of, eventually, serving
from tests.support.tools import TRIAGE

SAMPLES = {int: 7, float: 1_790_000_000.125, bool: True, str: "é"}


@pytest.fixture
def sqlite(tmp_path):
    engine = open_database(tmp_path)
    yield engine
    engine.dispose()


@pytest.fixture
def postgresql(tmp_path, postgres_url):
    engine = open_database(tmp_path, postgres_url)
    yield engine
    engine.dispose()


def contents(engine):
    with engine.connect() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
        }


@contextmanager
def server(home, **variables):
    """`triage serve`, with a GitHub that knows nothing."""
    (home / "key.pem").write_text(private_key())
    with serving(app_of()) as github:
        variables |= {"TRIAGE_APP_ID": "1", "TRIAGE_PRIVATE_KEY_FILE": str(home / "key.pem")}
        variables |= {"TRIAGE_HOME": str(home), "TRIAGE_WEBHOOK_SECRET": "hush", "TRIAGE_GITHUB_API_URL": github}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([TRIAGE, "serve", "--port", "0"], env=os.environ | variables, **pipes) as process:
            try:
                assert any(b"listening" in line for line in process.stdout)
                yield
            finally:
                process.kill()


def test_every_table_arrives_and_runners_carry_on(tmp_path, sqlite, postgresql, postgres_url):
    token = create_token(sqlite, "r")
    before = RunQueue(sqlite, lambda *_: None)
    for number in range(120):
        before.submit(f"1/{number}/", JOB)
    lease = before.claim("r", GPU).lease
    with sqlite.begin() as connection:
        for table in (metadata.tables[name] for name, rows in contents(sqlite).items() if not rows):
            connection.execute(insert(table), {column.name: SAMPLES[column.type.python_type] for column in table.c})

    moved = copy_to_postgresql(tmp_path, SecretStr(postgres_url))
    assert contents(postgresql) == contents(sqlite)
    assert {*moved.rows, "alembic_version"} == set(inspect(postgresql).get_table_names())
    after = RunQueue(postgresql, lambda *_: None)
    assert after.finish(token_name(postgresql, token), lease, RESULT)
    assert after.submit("new", JOB)
    with pytest.raises(TriageError, match="already has rows in"):
        copy_to_postgresql(tmp_path, SecretStr(postgres_url))


def test_a_task_that_one_server_left_is_done_by_the_next(tmp_path, sqlite, postgresql, postgres_url):
    with server(tmp_path), pytest.raises(TriageError, match="Stop it first"):
        copy_to_postgresql(tmp_path, SecretStr(postgres_url))
    RunQueue(sqlite, lambda *_: None).submit("1/2/3/", JOB)
    with sqlite.begin() as connection:
        Workflows(sqlite).enqueue(connection, "issues", "forget", "1/")  # as an uninstall does

    variables = os.environ | {"TRIAGE_HOME": str(tmp_path), "TRIAGE_DATABASE_URL": postgres_url}
    assert "1  rows of run_jobs" in subprocess.check_output([TRIAGE, "database", "copy"], env=variables, text=True)
    with server(tmp_path, TRIAGE_DATABASE_URL=postgres_url):
        eventually(lambda: not contents(postgresql)["run_jobs"])


def test_a_copy_that_fails_half_way_copies_nothing(tmp_path, sqlite, postgresql, postgres_url):
    with sqlite.begin() as connection:
        rows = [{"subject": str(n), "name": "", "error": "\0" if n == 150 else "", "failed_at": 0} for n in range(151)]
        connection.execute(insert(failures), rows)
    with pytest.raises(TriageError, match="nothing was copied"):
        copy_to_postgresql(tmp_path, SecretStr(postgres_url))
    assert not any(contents(postgresql).values())


def test_a_missing_source_or_target_is_named(tmp_path):
    with pytest.raises(TriageError, match="Set TRIAGE_DATABASE_URL"):
        copy_to_postgresql(tmp_path, None)
    with pytest.raises(TriageError, match="There is no database at"):
        copy_to_postgresql(tmp_path, SecretStr(f"postgresql:///x?host={tmp_path}"))
