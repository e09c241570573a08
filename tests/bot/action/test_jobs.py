"""The two jobs against the emulated GitHub: commands, races, limits and files that lie."""

import json
import logging
import os
import time

import pytest

from bot.action import posting
from bot.action.event import read_event
from bot.action.memory import read_memory
from bot.action.summary import InertFormatter
from bot.github.models import MARKER, Comment
from bot.sources import attachments
from bot.triage import approval
from classifiers.errors import TriageError
from repro_runner.result import Result
from tests.support.github_site import report_on
from tests.support.linked_files import GIST, GIST_PATH, gist_of
from tests.support.project import ERROR, RAISES, WORKS, fenced, report
from tests.support.repository import GitRepository

WAITS, FIXED = "A maintainer can have this script run", {"triage: fixed in latest"}


def other_script(number=1):
    return report(f"import widget\nprint({number}, widget.work())")


def test_a_verdict_outlasts_other_events_and_commands_are_answered(jobs):
    issue, opened = jobs.open()
    assert jobs.both(opened) == []
    refused = jobs.say(issue, "/triage run", by="passerby")
    assert (jobs.both(refused), jobs.reaction(refused), jobs.post(refused)) == ([], "-1", [])

    assert jobs.both(jobs.say(issue, "/triage run")) == ["replay"]
    said = report_on(issue).split("\n", 2)[2]
    assert jobs.both(jobs.edit(issue, report(words="Thank you."))) == []
    assert (report_on(issue).split("\n", 2)[2], issue.labels()) == (said, FIXED)

    accept = jobs.say(issue, "/triage accept")
    assert (jobs.both(accept), jobs.reaction(accept)) == ([], "confused")
    assert "suggests no labels" in report_on(issue)

    # The script is the one that was approved, so another failure needs no new command.
    assert jobs.both(jobs.edit(issue, report(log="KeyError: 'stride'"))) == ["replay"]
    assert issue.labels() == set()


def test_a_maintainers_script_is_read_again_from_their_comment(jobs):
    issue, _ = jobs.open("widget 1.0 raises an error when it works.")
    assert jobs.both(jobs.say(issue, "/triage run\n" + fenced("import widget\nassert widget.work()"))) == ["replay"]
    assert jobs.both(jobs.say(issue, "Thanks!", by="stranger")) == []
    assert "The maintainer's script" in report_on(issue)
    assert jobs.both(jobs.say(issue, "/triage bisect")) == ["bisect"]
    assert "It was fixed in widget 1.1" in report_on(issue)


def test_ignore_holds_without_a_comment_and_stops_a_result_on_its_way(jobs):
    issue, opened = jobs.open(by="maintainer")
    assert jobs.run(opened) == ["replay"]
    ignore = jobs.say(issue, "/triage ignore")
    jobs.post(opened)
    assert (jobs.both(jobs.edit(issue, other_script())), jobs.reaction(ignore)) == ([], "+1")
    assert (issue.comments(), issue.labels()) == ([], set())


def test_a_command_whose_workflow_run_was_replaced_is_still_answered(jobs):
    issue, opened = jobs.open()
    jobs.run(opened)
    command = jobs.say(issue, "/triage run")
    jobs.post(opened)
    assert (WAITS in report_on(issue), jobs.reaction(command)) == (True, "")
    assert jobs.both(jobs.say(issue, "Thanks!", by="stranger")) == ["replay"]
    assert (issue.labels(), jobs.reaction(command)) == (FIXED, "+1")


def test_a_command_approves_no_later_script(jobs):
    issue, _ = jobs.open()
    replaced = jobs.say(issue, "/triage run")
    assert jobs.both(jobs.edit(issue, other_script())) == []
    assert (jobs.reaction(replaced), "repeat the command" in report_on(issue)) == ("confused", True)

    late = jobs.say(issue, "/triage run")
    jobs.edit(issue, other_script(2))
    assert jobs.both(late) == []

    overtaken = jobs.say(issue, "/triage run")
    assert jobs.run(overtaken) == ["replay"]
    jobs.edit(issue, other_script(3))
    jobs.post(overtaken)
    assert (WAITS in report_on(issue), issue.labels()) == (True, set())


def test_a_comment_that_was_edited_into_a_command_is_none(jobs):
    issue, opened = jobs.open()
    comment = issue.say("Looking.")
    time.sleep(1)
    jobs.repo.call("PATCH", f"/issues/comments/{comment}", {"body": "/triage run"})
    assert jobs.both(opened) == []


def test_everyone_has_a_quota_across_issues_and_edits(jobs, monkeypatch):
    monkeypatch.setenv("TRIAGE_RUN_FOR", "everyone")
    monkeypatch.setenv("TRIAGE_DAILY_QUOTA", "2")
    first, opened = jobs.open()
    assert jobs.both(opened) == jobs.both(jobs.edit(first, other_script())) == ["replay"]
    second, opened = jobs.open()
    assert jobs.both(opened) == jobs.both(jobs.edit(first, other_script(2))) == []
    assert WAITS in report_on(second)


def test_an_edit_that_is_undone_before_its_result_still_counts(jobs, monkeypatch):
    monkeypatch.setenv("TRIAGE_RUN_FOR", "everyone")
    issue, opened = jobs.open()
    monkeypatch.setenv("TRIAGE_DAILY_QUOTA", "0")
    jobs.both(opened)
    monkeypatch.setenv("TRIAGE_DAILY_QUOTA", "1")
    edit = jobs.edit(issue, other_script())
    assert jobs.run(edit) == ["replay"]
    jobs.edit(issue, "Never mind.")
    jobs.post(edit)
    assert jobs.run(jobs.edit(issue, other_script())) == []


def test_a_linked_script_is_approved_only_as_it_was_held(jobs, monkeypatch):
    """The gist is a stand-in, since only GitHub's own hosts are asked for one."""
    gist = ["import widget\nwidget.work()"]
    monkeypatch.setattr(attachments, "_download", lambda *_: json.dumps({"files": {"bug.py": {"content": gist[0]}}}))
    monkeypatch.setattr(approval, "_CLOCK_SECONDS", 0)
    issue, opened = jobs.open(f"See https://gist.github.com/me/abcdef12 on widget 1.0\n\n{fenced(ERROR)}")
    jobs.both(opened)
    gist[0] += "\nprint('Swapped.')"
    assert jobs.both(jobs.say(issue, "/triage run")) == []
    assert jobs.both(jobs.say(issue, "/triage run")) == ["replay"]
    assert "Swapped." in report_on(issue)


def test_a_gist_out_of_reach_is_tried_again_and_costs_no_result(jobs, link_server, monkeypatch):
    monkeypatch.setattr(posting, "_PAUSES_SECONDS", ())
    link_server.replies[GIST_PATH] = 403, {}, b""
    issue, opened = jobs.open(f"See {GIST} on widget 1.0\n\n{fenced(ERROR)}", by="maintainer")
    assert jobs.both(jobs.say(issue, "/triage help")) == []
    gist = link_server.replies[GIST_PATH] = gist_of({"bug.py": "import widget\nwidget.work()"})
    assert jobs.run(opened) == ["replay"]
    link_server.replies[GIST_PATH] = 503, {}, b""
    with pytest.raises(TriageError, match="out of reach"):
        jobs.post(opened)
    link_server.replies[GIST_PATH] = gist
    jobs.post(opened)
    link_server.replies[GIST_PATH] = 503, {}, b""
    with pytest.raises(TriageError, match="out of reach"):
        jobs.run(jobs.say(issue, "Any news?"))
    assert "Reproduced" in report_on(issue)


def test_state_that_another_workflow_wrote_starts_no_run(bare_jobs):
    jobs = bare_jobs
    jobs.policy("run: {bisect: true}")
    issue, opened = jobs.open()
    jobs.both(opened)
    (ours,) = issue.comments()
    memory = read_memory(Comment(**ours), jobs.repo.id, issue.number)
    forged = memory.but(results={"replay": Result(verdict="reproduced", reason="Forged.")})
    jobs.repo.call("PATCH", f"/issues/comments/{ours['id']}", {"body": f"{MARKER}\n{forged.line}"})
    assert jobs.run(opened) == []


@pytest.mark.parametrize(
    ("doctored", "cause"),
    [
        (lambda file: json.dumps(file | {"issue": 2}), "not about the event's issue"),
        (lambda file: json.dumps(file | {"comment": "@everyone"}), r"did not write it \(extra_forbidden\)"),
        (lambda file: json.dumps(file | {"format": 2}), "in `format`"),
        (lambda file: "[" * 100_000, "json_invalid"),
    ],
)
def test_a_doctored_file_is_refused(jobs, doctored, cause):
    issue, opened = jobs.open()
    jobs.run(opened)
    jobs.file.write_text(doctored(json.loads(jobs.file.read_text())))
    with pytest.raises(TriageError, match=cause):
        jobs.post(opened)
    assert issue.comments() == []


def test_a_results_words_stay_text_and_an_unfinished_run_is_owned_up_to(jobs):
    issue, opened = jobs.open(by="maintainer")
    jobs.run(opened)
    file = json.loads(jobs.file.read_text())
    file["entries"][0]["result"]["reason"] = "Ask @everyone for ghp_0123456789abcdef"
    jobs.file.write_text(json.dumps(file))
    jobs.post(opened)
    assert "**Ask `@everyone` for `[masked]`**" in report_on(issue)
    assert "ghp_" not in read_memory(Comment(**issue.comments()[0]), jobs.repo.id, issue.number).model_dump_json()

    command = jobs.say(issue, "/triage run")
    jobs.run(command)
    file = json.loads(jobs.file.read_text())
    file["entries"][0]["result"] = None
    jobs.file.write_text(json.dumps(file))
    jobs.post(command)
    assert ("ended without a result" in report_on(issue), issue.labels()) == (True, FIXED)


@pytest.mark.parametrize("token", ["an App's", "an App's that cannot learn its name", "a person's"])
def test_one_comment_whatever_the_token_and_after_a_lost_answer(jobs, site, monkeypatch, token):
    monkeypatch.setattr(posting, "_PAUSES_SECONDS", (0,))
    if token == "a person's":
        jobs.token = "maintainer_token"
    elif "cannot" in token:
        site.proxy.fail("POST", "graphql", 404, times=float("inf"))
    issue, opened = jobs.open()
    site.proxy.fail("POST", "comments", carried_out=True)
    jobs.both(opened)
    jobs.run(opened)
    assert jobs.post(opened) == []
    assert len(issue.call("GET", "/comments")) == 1
    assert "GITHUB_TOKEN" not in os.environ


def test_the_first_job_is_told_whose_comment_is_ours(jobs, monkeypatch):
    (_, opened), workflows = jobs.open(), jobs.token

    def summary():
        jobs.token = workflows
        jobs.run(opened)
        jobs.token = "maintainer_token"
        jobs.post(opened)
        return (jobs.folder / "summary.md").read_text()

    assert "Set `TRIAGE_LOGIN` to `maintainer`" in summary()
    monkeypatch.setenv("TRIAGE_LOGIN", "maintainer")
    assert "TRIAGE_LOGIN" not in summary()


def test_the_log_holds_nothing_that_a_runner_would_obey():
    record = logging.makeLogRecord({"msg": "Running\r::error::one\n##[error]two"})
    assert InertFormatter().format(record) == "triage: Running::error::one\ntriage: ## [error]two"


def test_a_dry_run_shows_its_comment_in_the_summary_alone(bare_jobs):
    bare_jobs.policy("mode: dry-run")
    _, opened = bare_jobs.open()
    bare_jobs.run(opened)
    assert bare_jobs.post(opened) == []
    assert WAITS in (bare_jobs.folder / "summary.md").read_text()


def test_commits_are_searched_and_a_pull_request_is_verified(bare_jobs, site, tmp_path):
    jobs, history = bare_jobs, GitRepository(tmp_path / "widget")
    jobs.repo.add_file(".github/triage.yml", "project: {package: widget}\nrun: {bisect: true}")
    hosted = site.proxy.git.host(jobs.repo, history.path)
    history.commit(RAISES, tag="v1.0")
    cure = history.commit(WORKS, "Mend the stride", tag="v1.1")
    issue, _ = jobs.open()
    assert jobs.both(jobs.say(issue, "/triage run")) == ["replay", "bisect"]
    assert f"/commit/{cure})" in report_on(issue)

    history.commit(RAISES)
    pull = site.proxy.pulls.open(jobs.repo, hosted.propose(**{"widget/__init__.py": WORKS}), f"Fixes #{issue.number}")
    assert (jobs.both(jobs.say(pull, "/triage verify", by="stranger")), pull.comments()) == ([], [])
    command = jobs.say(pull, "/triage verify")
    assert jobs.both(command) == ["verify"]
    assert f"is right on the head, {pull.head[:7]}" in report_on(pull)
    assert (jobs.run(command), jobs.post(command)) == ([], [])

    raced = jobs.say(pull, "/triage verify")
    pull.point_at(hosted.propose(other="1"), seconds_ago=0)
    assert (jobs.both(raced), jobs.reaction(raced)) == ([], "confused")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("", "{}", "must be set"), ("push", "{}", "not 'push'"), ("issues", '{"action": "opened"}', "issue: Field req")],
)
def test_a_bad_event_is_named(monkeypatch, tmp_path, name, content, cause):
    (tmp_path / "event.json").write_text(content)
    monkeypatch.setenv("GITHUB_EVENT_NAME", name)
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    with pytest.raises(TriageError, match=cause):
        read_event()
