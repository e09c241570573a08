import http.client
import json
from urllib.parse import urlencode, urlsplit

import pytest

from bot.app.events import read_event
from tests.support.github import WEBHOOK_SECRET, node_modules, private_key
from tests.support.github_proxy import Hook, exchange, signature
from tests.support.github_site import OPERATOR_TOKEN, bug_report, report_on


def post(site, body, **headers):
    headers = {"X-GitHub-Event": "issues", "X-Hub-Signature-256": signature(body)} | headers
    status, _, answer = exchange(site.server.url, "POST", "/webhook", body, {k: v for k, v in headers.items() if v})
    return status, answer.decode()


def published_examples(*events):
    for index in sorted((node_modules() / "@octokit/webhooks-examples").glob("*/index.json")):
        for event in json.loads(index.read_text()):
            if event["name"] in events:
                yield from ((event["name"], example) for example in event["examples"])


def test_every_published_payload_is_accepted(site):
    examples = list(published_examples("issues", "issue_comment", "installation", "installation_repositories", "ping"))
    assert len(examples) > 100
    for event, payload in examples:
        assert Hook(event, payload).send(site.server.url) == 202, (event, payload.get("action"))


def test_published_payloads_are_understood_once_they_name_an_installation():
    read = {
        (event, payload["action"], type(notice).__name__)
        for event, payload in published_examples("issues", "issue_comment", "installation")
        for notice in read_event(event, {"installation": {"id": 1}} | payload)
    }
    assert read >= {
        ("issues", "opened", "IssueChanged"),
        ("issues", "edited", "IssueChanged"),
        ("issues", "transferred", "Removed"),
        ("issues", "deleted", "Removed"),
        ("issue_comment", "created", "IssueChanged"),
        ("installation", "created", "Installed"),
        ("installation", "deleted", "Removed"),
    }


@pytest.mark.parametrize("given", [None, "sha256=", "sha256=é", signature(b"{}", "another secret"), signature(b"{ }")])
def test_a_bad_signature_is_refused(site, given):
    assert post(site, b"{}", **{"X-Hub-Signature-256": given})[0] == 401


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe{", "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        (b"payload=", "not JSON"),
        (b"[]", "not a JSON object"),
        (b'{"action": "opened"}', "issue"),
        (b'{"action": "opened", "issue": {"number": 1e30}}', "issue.number"),
        (b'{"action": "opened", "issue": {"number": 1}, "repository": {"id": 1, "full_name": "a/.."}}', "full_name"),
    ],
)
def test_a_malformed_body_is_refused_with_its_cause(site, body, cause):
    status, answer = post(site, body)
    assert status == 400
    assert cause in answer


def test_an_oversized_body_is_refused(site):
    assert post(site, b" " * (6 * 2**20))[0] == 413
    connection = http.client.HTTPConnection(urlsplit(site.server.url).netloc, timeout=60)
    connection.request("POST", "/webhook", headers={"Content-Length": str(2**30)})
    assert connection.getresponse().status == 413, "and before any of it is sent"


def test_a_form_body_and_text_that_a_database_cannot_hold(site, repo):
    with site.holding() as hooks:
        issue = repo.open_issue("Addition \x00 fails \ud83d", bug_report() + "\x00\ud83d")
    body = urlencode({"payload": json.dumps(hooks[0].payload)}).encode()
    assert post(site, body, **{"Content-Type": "application/x-www-form-urlencoded"})[0] == 202
    site.settle()
    assert "shape-mismatch" in report_on(issue)


def test_logs_are_json_and_hold_no_secret_even_at_debug_level(site, repo):
    token = "ghs_" + "a1B2" * 9
    site.proxy.fail("POST", f"{repo.name}/issues/1/comments", 403, f"Refused {token} {WEBHOOK_SECRET} {OPERATOR_TOKEN}")
    repo.open_issue("Addition fails", bug_report())
    site.settle()
    (failure,) = (line for line in site.server.logs() if line.get("what") == f"{repo.name}#1")
    assert failure["level"] == "error"
    assert "Refused" in failure["error"]
    text = site.server.log_file.read_text()
    for secret in (token, "Bearer", "eyJ", WEBHOOK_SECRET, OPERATOR_TOKEN, private_key().splitlines()[1]):
        assert secret not in text
