import json
import os
import socket
import subprocess
from importlib.metadata import version

import pytest
from pydantic import SecretStr

from bot.app.server import serve
from bot.app.settings import ServiceSettings, app_credentials
from bot.github.app import GitHubApp
from bot.github.registration.credentials import Credentials, save_credentials
from classifiers.errors import TriageError
from tests.support.github import APP_ID, WEBHOOK_SECRET, private_key
from tests.support.github_site import bug_report, eventually, report_on
from tests.support.tools import TRIAGE, require_program


def test_an_issue_gets_a_real_runs_verdict_and_can_be_replayed_by_its_url(own_site, tmp_path):
    require_program("bwrap")
    site = own_site
    server = site.add_server(["--with-runner"], index_url="none", write_interval_seconds=None)
    stored = Credentials(
        app_id=APP_ID,
        slug="triage",
        private_key=SecretStr(private_key()),
        webhook_secret=SecretStr(WEBHOOK_SECRET),
        api_url=site.proxy.url,
    )
    save_credentials(server.home, stored)
    for name in ("APP_ID", "PRIVATE_KEY_FILE", "WEBHOOK_SECRET", "GITHUB_API_URL"):
        del server.variables[f"TRIAGE_{name}"]
    server.start()

    issue = site.emulator.create_repo().open_issue("Addition fails", bug_report(version=version("jax")))
    eventually(lambda: any(line["event"] == "visited" and line["verdict"] != "not-run" for line in server.logs()), 240)
    site.settle()
    assert f"Reproduced on jax {version('jax')}" in report_on(issue)
    assert "incompatible shapes" in report_on(issue).partition("<summary>Log")[2]
    assert issue.labels() == {"triage: shape-mismatch", "triage: reproduced"}
    assert server.stop() == 0

    variables = {
        "TRIAGE_GITHUB_API_URL": site.emulator.url,
        "TRIAGE_HOME": str(server.home),
        "TRIAGE_INDEX_URL": "none",
    }
    replayed = subprocess.check_output([TRIAGE, "replay", issue.url, "--json"], env=os.environ | variables)
    assert json.loads(replayed)["verdict"] == "reproduced"
    assert len(issue.call("GET", "/comments")) == 1


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "key.pem").write_text(private_key())
    return {"home": tmp_path, "app_id": 1, "private_key_file": tmp_path / "key.pem", "webhook_secret": "secret"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"app_id": None, "private_key_file": None, "webhook_secret": None}, "Run `triage setup`"),
        ({"webhook_secret": None}, "Set TRIAGE_WEBHOOK_SECRET too"),
        ({"private_key_file": "no-such.pem"}, "TRIAGE_PRIVATE_KEY_FILE: cannot read"),
        ({"github_api_url": "github.example.com"}, "TRIAGE_GITHUB_API_URL"),
    ],
)
def test_missing_credentials_are_named(settings, changes, message):
    with pytest.raises(TriageError, match=message):
        app_credentials(ServiceSettings(**settings | changes))


def test_a_key_that_is_no_key_is_refused_at_the_start():
    with pytest.raises(TriageError, match="not an RSA key"):
        GitHubApp("http://127.0.0.1:1", 1, "not a key")


def test_a_taken_port_is_named(settings):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(TriageError, match="already in use"):
        serve(ServiceSettings(**settings), *taken.getsockname(), with_runner=False)


def test_a_second_server_on_sqlite_is_refused(site, settings):
    with pytest.raises(TriageError, match="Several servers need PostgreSQL"):
        serve(ServiceSettings(**settings | {"home": site.server.home}), "127.0.0.1", 0, with_runner=False)
