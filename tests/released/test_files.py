"""The files and the report of the first release, under today's code."""

import json
import os
import shutil
import subprocess

import pytest

from bot.github.registration.credentials import load_credentials
from bot.history.folder import HistoryFolder
from bot.policy.loading import read_policy
from bot.runner.protocol import Offer
from repro_runner.result import Result
from tests.released.stored import FIXTURES, restore_sqlite, stored_json
from tests.support.tools import TRIAGE


def triage(home, *arguments):
    done = subprocess.run(
        [TRIAGE, *map(str, arguments)], env=os.environ | {"TRIAGE_HOME": str(home)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def only_keys_of(old, new):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict):
        return {key: only_keys_of(value, new[key]) for key, value in old.items()}
    return [only_keys_of(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_credentials_open_whole(tmp_path):
    shutil.copy(FIXTURES / "credentials.json", tmp_path)
    (tmp_path / "credentials.json").chmod(0o600)
    loaded = load_credentials(tmp_path)
    secrets = {name: getattr(loaded, name).get_secret_value() for name in ("private_key", "webhook_secret")}
    assert loaded.model_dump(exclude_unset=True) | secrets == stored_json("credentials.json")


def test_the_policy_opens_whole():
    policy = read_policy(FIXTURES / "triage.yml")
    assert policy.labels == {"triage: reproduced": "confirmed", "triage: needs versions": False}
    assert [signature.id for signature in policy.signatures] == ["bad-stride"]
    assert policy.run.model_dump(exclude_unset=True) == {
        "who": "writers",
        "daily_quota": 2,
        "bisect": False,
        "watch": True,
        "limits": {"run_seconds": 60, "memory_mb": 4096},
    }
    assert (policy.mode, policy.learning.apply, policy.learning.precision) == ("comment", False, 0.85)


def test_a_job_and_a_result_open_whole():
    messages = stored_json("runner-messages.json")
    offer, result = messages["offer"], messages["result"]["result"]
    assert only_keys_of(result, Result.model_validate(result).model_dump(mode="json")) == result
    opened = Offer.model_validate(offer).model_dump(mode="json")
    # A guess at the reporter's meaning, which no rule reads any more.
    del offer["job"]["symptom"]["jit_is_right"]
    assert only_keys_of(offer, opened) == offer


@pytest.fixture
def trained_home(tmp_path):
    folder = HistoryFolder.of(tmp_path, "acme/widgets")
    shutil.copytree(FIXTURES / "history", folder.path)
    restore_sqlite(folder.issues, (folder.path / "issues.sql").read_text())
    return tmp_path


def test_the_history_and_its_model_still_suggest(trained_home, tmp_path):
    issue = tmp_path / "new.md"
    issue.write_text("cotangent hessian tulk temp rorv\n\n### Description\n\ntangent cotangent gradient ment ront lorv")
    report = triage(trained_home, "replay", issue, "--repo", "acme/widgets", "--no-run", "--json")
    assert max(report["label_scores"], key=report["label_scores"].get) == "area: autodiff"
    assert report["similar"][0]["number"] == 1


def test_the_report_keeps_its_fields(tmp_path):
    released = stored_json("report.json")
    today = triage(tmp_path, "replay", FIXTURES / "issue.md", "--config", FIXTURES / "triage.yml", "--no-run", "--json")
    assert today.keys() >= released.keys()
    for name in ("number", "title", "kind", "environment", "signatures", "repro"):
        assert only_keys_of(released[name], today[name]) == released[name]
