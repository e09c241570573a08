import json
import os
import re
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.history import DOCS, SHARDING, new_issue, write_history, write_issue
from tests.support.tools import TRIAGE

REPORT = "Quantile ignores its weights", "With weights, a skewed sample's quantile is the median."


def triage(home, *arguments, variables=None, answer=""):
    environment = os.environ | {"TRIAGE_HOME": str(home), "COLUMNS": "160"} | (variables or {})
    return subprocess.run([TRIAGE, *map(str, arguments)], env=environment, input=answer, capture_output=True, text=True)


@pytest.fixture(scope="module")
def project(emulator, tmp_path_factory):
    """A repository that `triage train` has read from GitHub."""
    repo, home = emulator.create_repo(), tmp_path_factory.mktemp("project")
    repo.add_file(".github/ISSUE_TEMPLATE/bug.yml", "name: Bug\nlabels: [bug]\n")
    repo.add_file(".github/triage.yml", "labels:\n  'triage: reproduced': confirmed\n")
    for issue in write_history(105):
        extra = ("bug", "confirmed") if SHARDING in issue.labels else ()
        repo.open_issue(issue.title, issue.body, labels=issue.labels + extra)
    original = repo.open_issue(*REPORT)
    original.edit(state="closed")

    def run(*arguments, answer=""):
        done = triage(home, *arguments, variables=emulator.variables(), answer=answer)
        assert done.returncode == 0, done.stderr
        return done

    return SimpleNamespace(repo=repo, original=original, run=run, output=run("train", repo.name).stdout)


def test_training_ends_with_each_labels_record(project):
    assert "106 issues" in project.output
    assert re.search(r"Label +Action +Precision +Coverage +Support", project.output)
    assert re.search(r"area: docs +apply +1\.00 +\d+% +35", project.output)
    assert re.search(r"priority +none", project.output)
    assert "Left to the issue forms: bug." in project.output
    assert not re.search(r"^ +(bug|confirmed) ", project.output, re.MULTILINE)


def test_a_new_issues_comment_has_a_suggestion_and_a_duplicate(project):
    twin = write_issue(2, DOCS)
    opened = project.repo.open_issue(twin.title, f"{twin.body} Thanks!", by="stranger")
    project.run("replay", f"{project.repo.name}#{opened.number}", "--no-run", "--post")
    (comment,) = opened.comments(by="maintainer")
    opened.edit(state="closed")
    assert "#2 (open)" in comment["body"]
    assert f"`{DOCS}`" in comment["body"]
    assert DOCS not in opened.labels()


def test_suggest_lists_the_backlog_and_applies_only_when_told(project):
    name, issue = project.repo.name, new_issue(SHARDING)
    unlabelled, repeated = project.repo.open_issue(issue.title, issue.body), project.repo.open_issue(*REPORT)

    rows = {row["number"]: row for row in map(json.loads, project.run("suggest", name, "--json").stdout.splitlines())}
    assert rows.keys() == {unlabelled.number, repeated.number}
    assert [label["name"] for label in rows[unlabelled.number]["labels"]] == [SHARDING]
    (similar,) = rows[repeated.number]["similar"]
    assert (similar["number"], similar["state"]) == (project.original.number, "closed")

    declined = project.run("suggest", name, "--apply")
    assert re.search(rf"#{unlabelled.number} .*{SHARDING}", declined.stdout)
    assert "'later' is not y" in project.run("suggest", name, "--apply", answer="later\n").stderr
    assert unlabelled.labels() == set()
    project.run("suggest", name, "--apply", answer="y\n")
    assert (unlabelled.labels(), repeated.labels()) == ({SHARDING}, set())


def test_training_from_a_file_feeds_replay(tmp_path):
    history, issues = tmp_path / "history.jsonl", tmp_path / "new.jsonl"
    history.write_text("".join(issue.model_dump_json() + "\n" for issue in write_history(90)))
    issues.write_text(new_issue(DOCS).model_dump_json())
    assert triage(tmp_path, "train", "acme/widgets", "--from", history).returncode == 0
    report = json.loads(triage(tmp_path, "replay", issues, "--no-run", "--json", "--repo", "acme/widgets").stdout)
    assert (DOCS, "apply") in [(label["name"], label["action"]) for label in report["labels"]]
    assert len(report["similar"]) == 10


@pytest.mark.parametrize(
    ("text", "complaint"),
    [('{"title": "Fine"}\n{"title": \n', "line 2"), ('{"title": "A", "number": -4}', "number"), ("", "no issues")],
)
def test_a_bad_file_changes_nothing(home, text, complaint):
    source = home.with_name("bad.jsonl")
    source.write_text(text)
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    done = triage(home, "train", "acme/widgets", "--from", source, "--fresh")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert complaint in done.stderr
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(("command", "complaint"), [("train", "does not exist"), ("suggest", "run `triage train")])
def test_an_unknown_repository_gets_one_line(tmp_path, emulator, command, complaint):
    done = triage(tmp_path, command, "acme/absent", variables=emulator.variables())
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert complaint in done.stderr
