"""`triage setup` against a stub of GitHub's manifest flow, which the emulator lacks."""

import base64
import html
import json
import os
import re
import stat
import subprocess

import pytest
import requests
from flask import Flask, redirect, request

from bot.github.registration.credentials import credentials_file, load_credentials, prepare_to_save
from bot.github.registration.dialogue import install_url
from bot.github.registration.manifest import Registration, website_of
from classifiers.errors import TriageError
from tests.support.github import EVENTS, PERMISSIONS
from tests.support.runners import serving
from tests.support.tools import TRIAGE

APP = {"id": 7, "slug": "acme-triage", "pem": "-----KEY-----\n", "webhook_secret": "hush", "client_secret": "unused"}


class GitHub:
    def __init__(self):
        self.manifest = None
        self.answers = [(APP, 201)]
        self.app = Flask(__name__)
        self.app.post("/organizations/acme/settings/apps/new")(self.create)
        self.app.post("/api/v3/app-manifests/c0de/conversions")(self.convert)

    def create(self):
        self.manifest = json.loads(request.form["manifest"])
        return redirect(f"{self.manifest['redirect_url']}?code=c0de&state={request.args['state']}")

    def convert(self):
        return self.answers.pop(0) if self.answers else ({}, 404)


@pytest.fixture
def github():
    stub = GitHub()
    with serving(stub.app) as url:
        stub.api_url = f"{url}/api/v3"
        yield stub


@pytest.fixture
def start_setup(github, tmp_path):
    started = []

    def start(*options):
        command = [TRIAGE, "setup", "--url", "https://triage.invalid/", "--org", "acme", *options]
        variables = os.environ | {"TRIAGE_HOME": str(tmp_path / "home"), "TRIAGE_GITHUB_API_URL": github.api_url}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, env=variables, text=True, umask=0, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def press_the_button(page):
    """The address that GitHub then sends the browser to."""
    action, manifest = (html.unescape(re.search(f'{name}="([^"]*)"', page)[1]) for name in ("action", "value"))
    return requests.post(action, data={"manifest": manifest}, allow_redirects=False, timeout=60).headers["Location"]


def test_registering_in_a_browser(github, start_setup, tmp_path):
    github.answers.insert(0, ({}, 502))
    setup = start_setup()
    address = setup.stdout.readline().split()[1]
    assert requests.get(address.rpartition("/")[0], timeout=60).status_code == 404
    back = press_the_button(requests.get(address, timeout=60).text)
    assert "another attempt" in requests.get(back + "x", timeout=60).text
    assert "502" in requests.get(back, timeout=60).text
    assert "/github-apps/acme-triage/installations/new" in requests.get(back, timeout=60).text

    printed = setup.communicate()[0]
    assert setup.returncode == 0
    assert not any(secret in printed for secret in ("KEY", "hush", "c0de"))
    assert github.manifest["hook_attributes"] == {"url": "https://triage.invalid/webhook"}
    assert github.manifest["default_permissions"] == PERMISSIONS
    assert (github.manifest["default_events"], github.manifest["public"]) == (EVENTS, False)

    home = tmp_path / "home"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home, *home.iterdir())] == [0o700, 0o600]
    stored = load_credentials(home)
    assert (stored.app_id, stored.api_url) == (7, github.api_url)
    assert (stored.private_key.get_secret_value(), stored.webhook_secret.get_secret_value()) == (APP["pem"], "hush")


def test_registering_on_a_headless_server_and_never_twice(start_setup, tmp_path):
    setup = start_setup("--headless")
    page = next(line for line in setup.stdout if line.startswith("data:text/html;base64,")).partition(",")[2]
    back = press_the_button(base64.b64decode(page).decode())
    assert "That address has no code" in setup.communicate(f"what?\n {back}\n")[0]
    assert load_credentials(tmp_path / "home").slug == "acme-triage"

    again = start_setup("--headless")
    assert "already registered" in again.communicate()[0]
    assert again.returncode == 1


def test_the_link_to_install_is_the_one_that_github_gives(github):
    github.answers = [(APP | {"html_url": "https://acme.invalid/apps/acme/acme-triage"}, 201)]
    credentials = Registration("https://triage.invalid", None, github.api_url, "s").redeem("/?code=c0de&state=s")
    assert install_url(credentials) == "https://acme.invalid/apps/acme/acme-triage/installations/new"


@pytest.mark.parametrize(("answers", "message"), [([], "over an hour old"), ([({"id": 7}, 201)], "lacks the App's")])
def test_a_failed_conversion_is_explained(github, answers, message):
    github.answers = answers
    with pytest.raises(TriageError, match=message):
        Registration("https://triage.invalid", None, github.api_url, "s").redeem("/?code=c0de&state=s")


@pytest.mark.parametrize(
    ("url", "organization", "message"),
    [
        ("http://triage.invalid", None, "--url"),
        ("triage.invalid", None, "--url"),
        ("https://a.invalid", "a/b", "--org"),
    ],
)
def test_bad_options_are_named(url, organization, message):
    with pytest.raises(TriageError, match=message):
        Registration(url, organization, "https://github.invalid")


@pytest.mark.parametrize(
    ("api_url", "website"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://api.acme.invalid/api/v3", "https://api.acme.invalid"),
    ],
)
def test_the_website_is_found_from_the_api(api_url, website):
    assert website_of(api_url) == website


def test_a_home_that_cannot_be_written_shows_before_the_key_is_issued(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TriageError, match="Cannot write to"):
        prepare_to_save(tmp_path / "file" / "home")


@pytest.mark.parametrize(
    ("text", "mode", "message"),
    [('{"format": 2}', 0o600, "newer release"), ("{", 0o600, "damaged"), ("{}", 0o644, "chmod 600")],
)
def test_unusable_credentials_are_explained(tmp_path, text, mode, message):
    assert load_credentials(tmp_path) is None
    credentials_file(tmp_path).write_text(text)
    credentials_file(tmp_path).chmod(mode)
    with pytest.raises(TriageError, match=message):
        load_credentials(tmp_path)
