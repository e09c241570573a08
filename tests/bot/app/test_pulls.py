"""`/triage verify` through the real server. The runner's answers are the test's."""

import pytest

from bot.database.tables import failures
from tests.support.github_site import bug_report, report_on, subject_for

POLICY = ".github/triage.yml"
JAX = "project: {package: jax}\n"


@pytest.fixture
def hosted(site, repo, tmp_path):
    repo.add_file(POLICY, JAX)
    hosted = site.proxy.git.host(repo, tmp_path)
    hosted.commit()
    return hosted


@pytest.fixture
def issue(site, repo, hosted):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    site.settle()
    return issue


@pytest.fixture
def open_pull(site, repo, hosted, issue):
    return lambda by="stranger": site.proxy.pulls.open(repo, hosted.propose(fix="1"), f"Fixes #{issue.number}", by)


def command(site, pull, text="/triage verify", by="maintainer"):
    """The reaction that it gets."""
    comment = pull.say(text, by)
    site.settle()
    return "".join(site.proxy.reactions[comment])


def finish(site, backstage, fix):
    job = backstage.run_next(reason=f"The test says {fix}.", fix=fix, features=["source"])
    site.settle()
    return job


def shown(pull, commit=None):
    return [(run["conclusion"], run["output"]["title"]) for run in pull.check_runs(commit)]


def test_a_command_approves_one_commit_and_one_check_run_answers(site, backstage, hosted, issue, open_pull):
    pull, base, said = open_pull(), hosted.git("rev-parse", "main"), report_on(issue)
    hosted.commit("The default branch moves on")
    assert command(site, pull, by="stranger") == "-1"
    assert pull.check_runs() == backstage.jobs(pull) == []

    assert command(site, pull) == "+1"
    assert shown(pull) == [(None, "Verifying #1")]
    job = finish(site, backstage, "verified")
    assert (job.task, job.proposal.base, job.proposal.head) == ("verify", base, pull.head)
    assert job.source.key.endswith(f"/{pull.repo.id}")
    assert shown(pull) == [("success", "Fixes #1")]
    assert (pull.comments(), report_on(issue)) == ([], said)

    pull.push(hosted.propose(fix="2"))
    site.settle()
    assert shown(pull) == [("neutral", "Not verified")]
    assert backstage.jobs(pull) == [("verify", "done")]


def test_a_writers_push_is_verified_again_with_the_maintainers_script(site, backstage, hosted, issue, open_pull):
    pull = open_pull(by="maintainer")
    issue.say("/triage run\n```python\nimport jax\nassert jax.works\n```")
    site.settle()
    backstage.run_next(features=["own-test"])
    first = pull.head
    command(site, pull)
    pull.push(hosted.propose(fix="2"), seconds_ago=0)
    site.settle()
    assert backstage.jobs(pull) == [("verify", "cancelled"), ("verify", "queued")]
    assert shown(pull, first) == [("cancelled", "Not verified")]

    job = backstage.run_next(fix="not-fixed", features=["source", "own-test"])
    site.settle()
    assert ("jax.works" in job.script, job.proposal.head) == (True, pull.head)
    assert shown(pull) == [("failure", "Does not fix #1")]


def test_a_push_that_races_the_command_is_not_run(site, backstage, hosted, open_pull):
    pull = open_pull()
    with site.holding() as hooks:
        comment = pull.say("/triage verify")
        pull.point_at(hosted.propose(fix="2"), seconds_ago=0)
    site.proxy.deliver(hooks[-1])
    site.settle()
    assert (site.proxy.reactions[comment], backstage.jobs(pull)) == ({"confused"}, [])
    assert f"/triage verify {pull.head}" in pull.check_runs()[0]["output"]["summary"]

    assert command(site, pull, f"/triage verify {pull.head}") == "+1"
    pull.close()
    site.settle()
    assert backstage.jobs(pull) == [("verify", "cancelled")]
    assert pull.check_runs()[-1]["conclusion"] == "neutral"


def test_a_script_that_is_edited_after_the_command_is_neither_run_nor_vouched_for(site, backstage, issue, open_pull):
    pull = open_pull()
    with site.holding() as hooks:
        pull.say("/triage verify")
    issue.edit(body=bug_report(size=5))
    site.proxy.deliver(hooks[-1])
    site.settle()
    assert backstage.jobs(pull) == []

    command(site, pull)
    issue.edit(body=bug_report(size=6))
    assert "ones(5)" in finish(site, backstage, "verified").script
    assert shown(pull)[-1] == ("neutral", "Cannot tell about #1")


def test_an_installation_is_told_what_it_lacks_and_then_gets_one_comment(site, backstage, issue, open_pull):
    pull = open_pull()
    site.proxy.pulls.withheld |= {"pull_requests", "checks"}
    command(site, pull)
    assert "write access to **Pull requests**" in report_on(issue)
    assert backstage.jobs(pull) == backstage.jobs(issue) == pull.comments() == []
    assert backstage.rows(failures, failures.c.subject == subject_for(pull))

    site.proxy.pulls.withheld.remove("pull_requests")
    command(site, pull)
    assert "A verification is queued" in report_on(pull)
    finish(site, backstage, "verified")
    assert "The test says verified." in report_on(pull)
    assert pull.check_runs() == []


def test_a_dry_run_writes_nothing(site, repo, backstage, hosted, issue, open_pull):
    pull, known = open_pull(), repo.call("GET", f"/contents/{POLICY}")
    repo.call("DELETE", f"/contents/{POLICY}", {"message": "Start again", "sha": known["sha"]})
    repo.add_file(POLICY, JAX + "mode: dry-run")
    writes = site.proxy.writes(repo.name)
    command(site, pull)
    finish(site, backstage, "verified")
    assert site.proxy.writes(repo.name) == writes
