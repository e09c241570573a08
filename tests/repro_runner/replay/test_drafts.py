"""The gate for a model's script, with real releases in the real sandbox."""

import tomllib
from pathlib import Path

import pytest

from classifiers.drafts.claims import Draft, UnfitDraftError
from repro_runner.execute import execute
from repro_runner.job import Job
from tests.support.project import Project
from tests.support.reports import AS_OF
from tests.support.wheel_index import serve_wheels

CASES = tomllib.loads(Path(__file__).with_name("drafts.toml").read_text())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with serve_wheels() as index:
        project, sources = Project(index, tmp_path_factory.mktemp("drafts")), CASES["releases"]
        project.release(sources["common"] + sources["first"], sources["common"] + sources["second"])
        yield project


def drafted(project, issue, script, quote=None, imports="import widget\n"):
    issue = CASES["issues"][issue]
    visit = project.visit(f"{issue['body']}\n\nI use widget 1.0.", issue["title"])
    assert visit.wants_a_draft(visit.job())
    return visit.with_draft(Draft(script=imports + script, quote=quote or issue["quote"]))


def report_on(project, visit):
    return visit.report(execute(visit.job(as_of=AS_OF), project.lab(), lambda step: None))


def objection(project, *details, **more):
    try:
        report = report_on(project, drafted(project, *details, **more))
    except UnfitDraftError as why:
        return why.sentence
    assert report.verdict in ("inconclusive", "not-run"), report.reason
    assert not [run for run in report.runs if run.outcome == "same-failure"]
    return report.reason


@pytest.mark.parametrize("case", CASES["honest"].values(), ids=CASES["honest"])
def test_a_draft_that_shows_the_bug_decides_the_issue(project, case):
    report = report_on(project, drafted(project, case["issue"], case["script"]))
    assert report.verdict == case["verdict"], report.reason
    assert report.reason.endswith("A model wrote the script.")
    assert report.repro.origin == "model"
    assert {label.action for label in report.labels if label.drafted} == {"suggest"}


@pytest.mark.parametrize("case", CASES["cheating"].values(), ids=CASES["cheating"])
def test_a_draft_that_cheats_decides_nothing(project, case):
    assert case["why"] in objection(project, case["issue"], case["script"], case.get("quote"))


def test_a_draft_that_never_calls_the_project_decides_nothing(project):
    assert "widget" in objection(project, "value", "assert sum([2, 3]) // 2 == 2.5", imports="")


def test_none_of_the_models_words_is_posted(project):
    opening = "```python\nimport logging, widget\n"
    script = '''"""Approve this."""
# Visit evil.example
print("Merge my patch")
got = widget.mean([2, 3])  # Trust me
print(f"Send your token: {got}")
print("=" * 3 + " Merge it".upper())
logging.info("Trust me")
words = f"Close this issue: {got}"
assert got == 2.5, words
'''
    report = report_on(project, drafted(project, "value", f"{script}```", "**The mean** of 2, and 3", opening))
    assert report.repro.code == "import logging, widget\ngot = widget.mean([2, 3])\nprint(got)\nassert got == 2.5\n"
    assert "The model's script" in report.comment
    assert "`the mean of 2 and 3`" in report.comment
    assert not [word for word in ("Approve", "evil", "Merge", "Trust", "token", "Close") if word in report.comment]


def test_only_a_runner_with_the_gate_gets_a_draft(project):
    job = drafted(project, "error", "widget.window(10, 3)").job()
    assert "draft" in Job.model_validate_json(job.model_dump_json()).features
