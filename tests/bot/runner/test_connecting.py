import subprocess
import sys

import pytest
from flask import Flask, redirect
from werkzeug.serving import make_ssl_devcert

from bot.runner.client import HttpSource
from bot.runner.settings import RunnerProcessSettings, read_server_url, read_token
from classifiers.errors import TriageError
from tests.support.runners import CPU, JOB, serving


@pytest.mark.parametrize("address", ["https://triage.invalid/bot", "http://localhost:80", "http://[::1]:80"])
def test_https_and_loopback_are_accepted(address):
    assert read_server_url(RunnerProcessSettings(server_url=address + "/")) == address


@pytest.mark.parametrize("address", ["http://triage.invalid", "http://localhost.invalid", "http://192.0.2.1"])
def test_plain_http_to_another_machine_must_be_asked_for(address):
    with pytest.raises(TriageError, match="--allow-http"):
        read_server_url(RunnerProcessSettings(server_url=address))
    assert read_server_url(RunnerProcessSettings(server_url=address, allow_http=True)) == address


@pytest.mark.parametrize(
    "address", ["triage.invalid", "https://", "https://[", "https://a.invalid:port", "http://localhost@a.invalid"]
)
def test_a_malformed_address_is_explained(address):
    with pytest.raises(TriageError, match="must look like"):
        read_server_url(RunnerProcessSettings(server_url=address))


def test_the_token_comes_from_a_file_or_else_a_variable(tmp_path, monkeypatch):
    with pytest.raises(TriageError, match="Set TRIAGE_RUNNER_TOKEN_FILE"):
        read_token(RunnerProcessSettings())
    monkeypatch.setenv("TRIAGE_RUNNER_TOKEN", "variable")
    assert read_token(RunnerProcessSettings()) == "variable"
    monkeypatch.setenv("TRIAGE_RUNNER_TOKEN_FILE", str(tmp_path / "token"))
    with pytest.raises(TriageError, match="No such file"):
        read_token(RunnerProcessSettings())
    (tmp_path / "token").write_text("two\nlines\n")
    with pytest.raises(TriageError, match="one line"):
        read_token(RunnerProcessSettings())
    (tmp_path / "token").write_text("file\n")
    assert read_token(RunnerProcessSettings()) == "file"


def test_an_address_that_is_not_the_servers_is_reported_at_once(url, token, stop):
    with pytest.raises(TriageError, match="404"):
        HttpSource(f"{url}/elsewhere", token, stop).claim(CPU)


def test_a_redirect_is_not_followed(url, token, stop):
    moved = Flask(__name__)
    moved.post("/runner/v1/claim")(lambda: redirect(f"{url}/runner/v1/claim", 307))
    with serving(moved) as old, pytest.raises(TriageError, match=f"307 .* {url}"):
        HttpSource(old, token, stop).claim(CPU)


def test_a_certificate_is_checked(queue, app, token, stop, tmp_path, monkeypatch):
    certificate, key = make_ssl_devcert(str(tmp_path / "tls"), host="localhost")
    monkeypatch.setenv("no_proxy", "localhost")
    queue.submit("a", JOB)
    with serving(app, tls=(certificate, key)) as url:
        source = HttpSource(url.replace("127.0.0.1", "localhost"), token, stop)
        with pytest.raises(TriageError, match=r"not trusted.*REQUESTS_CA_BUNDLE"):
            source.claim(CPU)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificate)
        assert source.claim(CPU).job["script"] == JOB.script


def test_the_runner_loads_nothing_of_github_the_database_or_the_web_server():
    code = (
        "import sys, bot.cli.runner, bot.runner.process, repro_runner.execute, repro_runner.local_lab;"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "bot.runner.client" in loaded
    assert not loaded & {"github", "dbos", "sqlalchemy", "psycopg", "flask", "jax", "bot.github.registration"}
