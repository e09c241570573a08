import pytest
from typer.testing import CliRunner

from bot.cli.main import build_app
from bot.database.tables import runner_tokens
from bot.run_queue.local import LOCAL
from bot.run_queue.tokens import create_token, token_name
from classifiers.errors import TriageError
from tests.support.runners import GPU


def test_a_token_is_created_listed_and_revoked(queue, database_url, tmp_path):
    def triage_token(*arguments):
        variables = {"TRIAGE_HOME": str(tmp_path), "TRIAGE_DATABASE_URL": database_url}
        app = build_app(["bot.cli.token"])
        return CliRunner().invoke(app, ["token", *arguments], env=variables, catch_exceptions=False).stdout

    token = triage_token("create", "h100-1").strip()
    assert token_name(queue.engine, token) == "h100-1"
    with queue.engine.connect() as connection:
        assert token[-20:] not in str(connection.execute(runner_tokens.select()).all())
    with pytest.raises(TriageError, match="exists"):
        triage_token("create", "h100-1")

    assert "not in use" in triage_token("list")
    queue.claim("h100-1", GPU)
    assert "last used 2026-09-21" in triage_token("list")

    triage_token("revoke", "h100-1")
    assert (token_name(queue.engine, token), triage_token("list")) == (None, "")
    assert not queue.fleet().expected_gpus
    with pytest.raises(TriageError, match="No token is named h100-1"):
        triage_token("revoke", "h100-1")


@pytest.mark.parametrize("name", ["", "two words", "x" * 65, LOCAL])
def test_an_odd_name_is_refused(quick_queue, name):
    with pytest.raises(TriageError, match="name is up to 64"):
        create_token(quick_queue.engine, name)
