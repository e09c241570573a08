"""Drafts through the real server. The runner's answers are the test's, except in the last test."""

import time

import pytest
from sqlalchemy import update

from bot.database.tables import issues, model_questions
from bot.run_queue.tokens import create_token
from repro_runner.job import FEATURES
from tests.support.fragile_runner import fragile_runner
from tests.support.github_site import Backstage, eventually, report_on, run_site, subject_for
from tests.support.model_endpoint import KEY, serve_model
from tests.support.project import ERROR, RAISES, WORKS, fenced, project, report  # noqa: F401

POLICY = "project: {package: widget, source: false}\nrun: {draft: true}"
IN_PROSE = f"Calling `work` fails, on widget 1.0:\n\n{fenced(ERROR)}"
SCRIPT = "import widget\nwidget.work()\n"


@pytest.fixture(scope="module")
def endpoint():
    with serve_model() as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def _shared(tmp_path_factory, endpoint):
    with run_site(tmp_path_factory.mktemp("site")) as site:
        site.add_server(**endpoint.settings).start()
        yield site, Backstage(site.server)


@pytest.fixture
def model(endpoint, repo):
    repo.add_file(".github/triage.yml", POLICY)
    endpoint.requests, endpoint.answers, endpoint.fault = [], [], None
    return endpoint


@pytest.fixture
def answer(site, backstage):
    """Waits for the issue's next job, and answers it."""

    def answer(issue, verdict="reproduced", reason="Reproduced by the test."):
        eventually(lambda: "queued" in dict(map(reversed, backstage.jobs(issue))))
        job = backstage.run_next(verdict, reason, FEATURES)
        site.settle()
        return job

    return answer


def test_a_draft_follows_an_undecided_run_and_is_kept_until_a_maintainer_replaces_it(site, repo, model, answer):
    model.will_draft("import widget\nwidget.wrok()\n", ERROR)
    model.will_draft(SCRIPT, ERROR)
    issue = repo.open_issue("It goes wrong", report("import widget\nwidget.work(3)"))
    site.settle()
    assert model.requests == []
    answer(issue, "inconclusive", "The script is of no use.")
    answer(issue, "inconclusive", "The draft does not count.")
    job = answer(issue)
    assert job.script == SCRIPT
    assert KEY not in job.model_dump_json()
    assert "The draft does not count." in model.requests[1]["messages"][-1]["content"]
    assert "Reproduced by the test. A model wrote the script." in report_on(issue)
    assert "wrok" not in report_on(issue)
    assert "triage: reproduced" not in issue.labels()

    issue.say("/triage accept")
    issue.say("/triage bisect")
    job = answer(issue)
    assert (job.task, job.script) == ("bisect", SCRIPT)
    assert "triage: reproduced" in issue.labels()

    issue.say("/triage run\n```python\nimport widget\nassert widget.work()\n```")
    assert "assert" in answer(issue, "inconclusive", "It tells nothing.").script
    assert "model" not in report_on(issue)
    assert "triage: reproduced" not in issue.labels()
    assert len(model.requests) == 2


def test_nothing_is_asked_without_the_repositorys_consent_or_leave_to_run(site, repo, model, answer):
    other = site.emulator.create_repo()
    other.add_file(".github/triage.yml", POLICY.replace("draft: true", "draft: false"))
    other.open_issue("It goes wrong", IN_PROSE).say("/triage run")
    issue = repo.open_issue("It goes wrong", IN_PROSE, by="stranger")
    issue.say("/triage run", "stranger")
    site.settle()
    assert Backstage(site.server).rows(model_questions) == model.requests == []

    model.will_draft(SCRIPT, ERROR)
    issue.say("/triage bisect")
    assert [answer(issue).task for _ in range(2)] == ["replay", "bisect"]


def test_an_edit_that_takes_the_quoted_words_away_takes_the_verdict_too(site, repo, model, answer):
    model.will_draft(SCRIPT, ERROR)
    issue = repo.open_issue("It goes wrong", IN_PROSE)
    answer(issue)
    assert "Reproduced by the test" in report_on(issue)
    issue.edit(body="Calling `work` crashes, on widget 1.0.")
    eventually(lambda: len(model.requests) == 2)
    site.settle()
    assert not [each for each in issue.comments() if "Reproduced by the test" in each["body"]]


def test_a_reworded_title_sends_the_draft_through_the_gate_again(site, repo, model, answer):
    model.will_draft(SCRIPT, ERROR)
    issue = repo.open_issue("It goes wrong", IN_PROSE)
    answer(issue)
    issue.edit(title="It goes badly wrong")
    assert answer(issue, reason="Seen again.").script == SCRIPT
    assert ("Seen again." in report_on(issue), len(model.requests)) == (True, 1)

    issue.edit(title="Something else goes wrong")
    answer(issue, "inconclusive", "The draft does not count.")
    eventually(lambda: len(model.requests) == 2)
    site.settle()
    assert "model" not in report_on(issue)


def test_a_command_runs_a_draft_again_that_a_runner_could_not(site, repo, model, answer):
    model.will_draft(SCRIPT, ERROR)
    model.will_draft(SCRIPT, ERROR)
    issue = repo.open_issue("It goes wrong", IN_PROSE)
    answer(issue, "not-run", "No runner took it.")
    issue.say("/triage run")
    answer(issue)
    assert "A model wrote the script." in report_on(issue)


def test_turning_drafts_off_ends_a_round(site, repo, model, backstage):
    model.will_draft(SCRIPT, ERROR)
    issue = repo.open_issue("It goes wrong", IN_PROSE)
    eventually(lambda: backstage.jobs(issue))
    repo.replace_file(".github/triage.yml", POLICY.replace("draft: true", "draft: false"))
    backstage.run_next(features=FEATURES)
    site.settle()
    assert not [each for each in issue.comments() if "model" in each["body"]]


def test_a_reporter_cannot_have_the_model_asked_without_end(site, repo, model, backstage):
    issue = repo.open_issue("It goes wrong", IN_PROSE)
    for number in range(4):
        site.settle()
        eventually(lambda: not backstage.rows(model_questions))
        issue.edit(body=f"{IN_PROSE}Any news{'?' * (number + 1)}")
    site.settle()
    assert (len(model.requests), backstage.rows(model_questions)) == (2, [])


def test_a_fault_of_the_endpoint_is_told_to_the_operator_alone_and_tried_again(site, repo, model, answer, backstage):
    model.fault = lambda: (f"{KEY} has run out", 402)
    with site.recording_comments() as said:
        issue = repo.open_issue("It goes wrong", IN_PROSE)
        this = issues.c.subject == subject_for(issue)
        eventually(lambda: "answered 402: [masked] has run out" in site.server.page())
        eventually(lambda: (backstage.rows(issues, this)[0].due_at or 0) > time.time() + 10)
    assert not [text for text in said if "402" in text or "model" in text]
    assert KEY not in site.server.log_file.read_text()

    model.fault = None
    model.will_draft(SCRIPT, ERROR)
    backstage.change(update(model_questions).values(retry_at=1))
    issue.say("/triage help")
    answer(issue)
    assert "A model wrote the script." in report_on(issue)


def test_a_real_runner_refuses_a_cheat_and_accepts_the_next_draft(site, repo, model, backstage, project, tmp_path):  # noqa: F811
    project.release(RAISES, WORKS)
    model.will_draft(f"import widget\nraise ValueError({ERROR!r})", ERROR)
    model.will_draft(SCRIPT, ERROR)
    with fragile_runner(tmp_path, site.server.url, create_token(backstage.engine, "real"), project.index.url):
        issue = repo.open_issue("It goes wrong", IN_PROSE)
        eventually(lambda: any("A model wrote the script." in each["body"] for each in issue.comments()))
    assert "the latest release, 1.1, passes" in report_on(issue)
    assert "raise ValueError\n" not in report_on(issue)
    assert len(model.requests) == 2
