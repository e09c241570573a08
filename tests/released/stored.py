"""Restores what release 0.1.0 (62d0fc2) wrote into `fixtures/`. Those files are never written again."""

import json
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import jwt
import psycopg
import requests

from tests.support.github import APP_ID, BOT, INSTALLATIONS, private_key

FIXTURES = Path(__file__).with_name("fixtures")
_DUMPED_AT = 1_798_531_040
_TIME = re.compile(r"\b(?:1\.7985\d+e\+09|17985\d{5}\.\d+|(17985\d{8}))\b")


def stored_json(name):
    return json.loads((FIXTURES / name).read_text())


def restore_sqlite(path, dump):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(dump)


def restore_database(url):
    """As if it had been dumped a moment ago, so that nothing in it has expired."""
    age = round(time.time()) - _DUMPED_AT
    dump = (FIXTURES / f"{url.partition(':')[0]}.sql").read_text()
    dump = _TIME.sub(lambda found: str(int(found[1]) + age * 1000 if found[1] else float(found[0]) + age), dump)
    if url.startswith("sqlite"):
        restore_sqlite(url.removeprefix("sqlite:///"), dump)
    else:
        with psycopg.connect(url) as connection:
            connection.execute(dump)


def restore_repository(emulator):
    """The issues that the database knows, with the App's comments and labels."""
    stored, repo = stored_json("github.json"), emulator.create_repo()
    assert stored["repository"] == {"id": repo.id, "name": repo.name}
    repo.add_file(".github/triage.yml", (FIXTURES / "triage.yml").read_text())
    issues = []
    for fields in stored["issues"]:
        issue = repo.open_issue(fields["title"], fields["body"], fields["by"])
        if fields["labels"]:
            _post_as_app(issue, "labels", {"labels": fields["labels"]})
        for comment in fields["comments"]:
            if comment["by"] == BOT:
                assert _post_as_app(issue, "comments", {"body": comment["body"]})["id"] == comment["id"]
            else:
                assert issue.say(comment["body"], comment["by"]) == comment["id"]
        issues.append(issue)
    return issues


def _post_as_app(issue, what, body):
    def post(path, token, body=None):
        headers = {"Authorization": f"Bearer {token}"}
        response = requests.post(issue.repo.emulator.url + path, json=body, headers=headers, timeout=60)
        response.raise_for_status()
        return response.json()

    now = int(time.time())
    signed = jwt.encode({"iat": now - 60, "exp": now + 300, "iss": str(APP_ID)}, private_key(), "RS256")
    token = post(f"/app/installations/{INSTALLATIONS['acme']}/access_tokens", signed)["token"]
    return post(f"{issue.path}/{what}", token, body)
