"""What `triage init` writes, and that workflow from end to end with the steps of action.yml."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml
from typer.testing import CliRunner

from bot.action import starter
from bot.cli.init import app
from bot.policy.loading import read_policy
from classifiers.errors import TriageError
from tests.support.github_actions import ROOT, Actions, event_of, expand, holds
from tests.support.github_site import report_on
from tests.support.project import report
from tests.support.repository import GitRepository
from tests.support.tools import require_program

WORKFLOW, POLICY = ".github/workflows/triage.yml", ".github/triage.yml"
ACTION = f"acme/gpu-triage@{'a' * 40}"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    require_program("git")
    clone = GitRepository(tmp_path / "widget")
    monkeypatch.chdir(clone.path)
    return clone


def init(*options):
    return CliRunner().invoke(app, list(options), catch_exceptions=False).output


def test_from_a_strangers_issue_to_a_verdict_and_back(site, clone, lab_variables, tmp_path):
    init("--action", ACTION)
    repo = site.emulator.create_repo()
    repo.add_file(POLICY, (clone.path / POLICY).read_text())
    actions, opened = Actions(site, clone.path / WORKFLOW, tmp_path / "runner", lab_variables), []

    def succeeds(event):
        runs = actions.run(event)
        assert [run.result for run in runs.values()] == ["success", "success"], runs
        assert runs["run"].writes == []
        return runs

    runs = succeeds(event_of(site, lambda: opened.append(repo.open_issue("$(false) fails", report(), by="stranger"))))
    (issue,) = opened
    assert "A maintainer can have this script run" in report_on(issue)
    assert "Nothing was run" in runs["run"].summary
    assert "apparmor_restrict_unprivileged_userns=0" in actions.sudo_log.read_text()

    command = event_of(site, lambda: issue.say("/triage run"))
    runs = succeeds(command)
    assert "| 1.1 (latest)" in report_on(issue)
    assert "| 1.1 (latest)" in runs["post"].summary
    assert issue.labels() == {"triage: fixed in latest"}
    (file,) = actions.artifacts.glob("*/*")
    entries = json.loads(file.read_text())["entries"]
    assert succeeds(command)["post"].writes == []

    def doctor():
        file.write_text(json.dumps(json.loads(file.read_text()) | {"entries": entries}))

    edit = event_of(site, lambda: issue.edit(body=report("import widget\nprint(widget.work())")))
    refused = actions.run(edit, between=doctor)["post"]
    assert (refused.result, refused.writes) == ("failure", [])
    assert "was refused" in refused.log

    succeeds(edit)
    assert "A maintainer can have this script run" in report_on(issue)
    assert "latest" not in report_on(issue)
    assert issue.labels() == set()


def test_actionlint_passes(clone):
    actionlint = require_program("actionlint", f"{sys.prefix}/tools/bin:{os.environ['PATH']}")
    init("--action", ACTION)
    # It checks an action's own file, and the inputs that it is given, only where that action is local.
    local = (clone.path / WORKFLOW).read_text().replace(ACTION, "./")
    clone.write({".github/workflows/local.yml": local, "action.yml": (ROOT / "action.yml").read_text()})
    done = subprocess.run([actionlint, "-verbose"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "Found 0 errors in 2 files" in done.stderr


@pytest.mark.parametrize(
    ("body", "by", "is_pull", "is_wanted"),
    [
        ("/Triage run", "maintainer", False, True),
        ("/triage verify", "maintainer", True, True),
        ("Here is a script.", "reporter", False, True),
        ("Rebased.", "reporter", True, False),
        ("Me too.", "passerby", False, False),
        ("Maintainers: `/triage run`", "triage[bot]", False, False),
    ],
)
def test_only_a_run_that_visits_the_issue_can_replace_a_waiting_one(body, by, is_pull, is_wanted):
    workflow = yaml.safe_load(starter.workflow_text(ACTION, "ubuntu-24.04"))
    comment = {"body": body, "user": {"login": by, "type": "Bot" if "[" in by else "User"}}
    issue = {"number": 7, "user": {"login": "reporter"}, "pull_request": {} if is_pull else None}
    contexts = {"github": {"event_name": "issue_comment", "event": {"comment": comment, "issue": issue}, "run_id": 7}}
    assert holds(workflow["jobs"]["run"]["if"], contexts) == is_wanted
    assert (expand(workflow["concurrency"]["group"], contexts) == "triage-7") == is_wanted


def test_other_peoples_actions_are_pinned_by_commit():
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert [bool(re.search("@[0-9a-f]{40}$", step["uses"])) for step in steps if "uses" in step] == [True, True]


def test_init_finds_the_top_and_the_package_and_keeps_what_is_there(clone, monkeypatch):
    (clone.path / "docs").mkdir()
    monkeypatch.chdir(clone.path / "docs")
    init("--action", ACTION)
    assert read_policy(clone.path / POLICY).project.package == "widget"
    (clone.path / POLICY).write_text("mode: dry-run")
    with pytest.raises(TriageError, match="--force"):
        init("--action", ACTION, "--runs-on", "self-hosted,gpu")
    assert f"Kept {POLICY}" in init("--action", ACTION, "--runs-on", "self-hosted,gpu", "--force")
    assert yaml.safe_load((clone.path / WORKFLOW).read_text())["jobs"]["run"]["runs-on"] == ["self-hosted", "gpu"]
    assert (clone.path / POLICY).read_text() == "mode: dry-run"


def test_init_pins_the_commit_that_it_came_from_or_says_that_it_cannot(clone, tmp_path, monkeypatch):
    ours = GitRepository(tmp_path / "ours", {"action.yml": ""})
    commit = ours.commit()
    monkeypatch.setattr(starter, "_ROOT", ours.path)
    assert f"replace {starter.UNKNOWN_ACTION}" in init()
    ours.git("remote", "add", "origin", "git@github.com:acme/gpu-triage.git")
    ours.git("update-ref", "refs/remotes/origin/HEAD", commit)
    ours.commit(message="Not pushed")
    init("--force")
    assert f"uses: acme/gpu-triage@{commit}\n" in (clone.path / WORKFLOW).read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--action", "acme/gpu-triage"], "OWNER/REPO@COMMIT"),
        (["--runs-on", "a: b"], "a runner's labels"),
        (["--package", "two words"], "not the name of a package"),
    ],
)
def test_init_names_a_bad_option_and_writes_nothing(clone, options, cause):
    with pytest.raises(TriageError, match=cause):
        init(*options)
    assert not (clone.path / ".github").exists()
