import json
import time

import pytest
from sqlalchemy import update

from bot.database.tables import issues
from repro_runner.job import FEATURES, Job
from tests.support.github_site import bug_report, report_on, subject_for

SIGNATURE = "triage: shape-mismatch"
NO_SCRIPT = "Training crashes on jax 0.10.2:\n\n```\nSegmentation fault (core dumped)\n```"
FEATURE = "Feature request: it would be nice to have a `sort_values` function. Please add it."


def test_findings_come_at_once_and_the_result_edits_that_comment(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    (first,) = issue.comments()
    assert "shape-mismatch" in first["body"]
    assert "A run is queued" in first["body"]
    assert issue.labels() == {SIGNATURE}

    assert "jnp.ones(4)" in backstage.run_next().script
    site.settle()
    (second,) = issue.comments()
    assert second["id"] == first["id"]
    assert "Reproduced by the test" in second["body"]
    assert "queued" not in second["body"]
    assert issue.labels() == {SIGNATURE, "triage: reproduced"}
    created = {label["name"]: label for label in repo.call("GET", "/labels")}["triage: reproduced"]
    assert created["color"] == "d93f0b"
    assert created["description"]


def test_a_strangers_script_waits_for_a_maintainer(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    own_command = issue.say("/triage run", by="stranger")
    site.settle()
    assert "A maintainer can have this script run" in report_on(issue)
    assert site.proxy.reactions[own_command] == {"-1"}
    assert backstage.jobs(issue) == []

    command = issue.say("Thanks.\n\n/triage run")
    site.settle()
    assert site.proxy.reactions[command] == {"+1"}
    assert backstage.jobs(issue) == [("replay", "queued")]


@pytest.mark.parametrize(("role", "reaction"), [("triage", "-1"), ("push", "+1"), ("maintain", "+1")])
def test_a_command_needs_write_access(site, repo, role, reaction):
    repo.call("PUT", "/collaborators/passerby", {"permission": role})
    command = repo.open_issue("Addition fails", bug_report(), by="stranger").say("/triage run", by="passerby")
    site.settle()
    assert site.proxy.reactions[command] == {reaction}


def test_quoted_edited_and_bots_commands_are_not_commands(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    quoted, edited = issue.say("> /triage run\n\nShall we?"), issue.say("Hm.")
    repo.call("PATCH", f"/issues/comments/{edited}", {"body": "/triage run"})
    site.settle()
    with site.holding() as hooks:
        by_bot = issue.say("/triage run")
    hooks[0].payload["comment"]["user"]["type"] = "Bot"
    site.proxy.deliver(hooks[0])
    site.settle()
    assert backstage.jobs(issue) == []
    assert not site.proxy.reactions.keys() & {quoted, edited, by_bot}


def test_an_edit_drops_the_result_and_needs_a_new_approval(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    issue.say("/triage run")
    site.settle()
    backstage.run_next()
    site.settle()

    issue.edit(body=bug_report() + "\nThank you for looking.")
    site.settle()
    assert "Reproduced by the test" in report_on(issue)

    issue.edit(body=bug_report(size=5))
    site.settle()
    assert "Reproduced" not in report_on(issue)
    assert "jnp.ones(5)" in report_on(issue)
    assert issue.labels() == {SIGNATURE}
    assert backstage.jobs(issue) == [("replay", "done")]


def test_an_edit_of_the_versions_cancels_the_run_under_way(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    issue.say("/triage run")
    site.settle()
    lease, _ = backstage.claim()
    issue.edit(body=bug_report(version="0.9.0"))
    site.settle()
    assert backstage.finish(lease, verdict="reproduced", reason="Too late.") == 409
    assert backstage.jobs(issue) == [("replay", "cancelled")]


@pytest.mark.parametrize("change", ["body", "new comment", "edited comment", "deleted comment"])
def test_an_approval_is_not_stretched_to_a_later_change(site, repo, backstage, change):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    follow_up = f"/issues/comments/{issue.say(bug_report(size=5), by='stranger')}"
    site.settle()
    with site.holding() as hooks:
        command = issue.say("/triage run")
        match change:
            case "body":
                issue.edit(body=bug_report(size=6))
            case "new comment":
                issue.say(bug_report(size=6), by="stranger")
            case "edited comment":
                repo.call("PATCH", follow_up, {"body": bug_report(size=6)}, by="stranger")
            case "deleted comment":
                repo.call("DELETE", follow_up, by="stranger")
    site.proxy.deliver(hooks[0])
    site.settle()
    assert backstage.jobs(issue) == []
    assert site.proxy.reactions[command] == {"confused"}
    assert "repeat the command" in report_on(issue)

    issue.say("/triage run")
    site.settle()
    assert backstage.jobs(issue) == [("replay", "queued")]
    assert "repeat the command" not in report_on(issue)


def test_a_linked_script_is_approved_only_if_we_held_it_before_the_command(site, repo, backstage):
    issue = repo.open_issue("Crash", NO_SCRIPT, by="stranger")
    site.settle()

    def remember(**changes):
        which = issues.c.subject == subject_for(issue)
        memory = json.loads(backstage.rows(issues, which)[0].memory) | changes
        backstage.change(update(issues).where(which).values(memory=json.dumps(memory)))

    # As if the fetch that a command brings about had found a script that the last one did not.
    remember(attachments=[{"name": "a.py", "url": "", "text": "import jax.numpy as jnp\nprint(jnp.ones(3))\n"}])
    issue.say("/triage run")
    site.settle()
    assert backstage.jobs(issue) == []
    assert "print(jnp.ones(3))" in report_on(issue)

    remember(digest_since=time.time() - 60)
    issue.say("/triage run")
    site.settle()
    assert backstage.jobs(issue) == [("replay", "queued")]


def test_supplying_the_script_takes_off_our_label(site, repo):
    issue = repo.open_issue("Crash", NO_SCRIPT, by="stranger")
    site.settle()
    assert "triage: needs repro" in issue.labels()
    issue.say(bug_report(), by="passerby")
    site.settle()
    assert "triage: needs repro" in issue.labels()

    issue.say(bug_report(), by="stranger")
    site.settle()
    assert "triage: needs repro" not in issue.labels()
    assert "jnp.ones(4)" in report_on(issue)


def test_people_outrank_us_on_labels(site, repo):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    site.settle()
    issue.call("DELETE", f"/labels/{SIGNATURE}")
    issue.call("POST", "/labels", {"labels": ["triage: needs repro", "bug"]})
    issue.edit(body=bug_report(size=5))
    site.settle()
    assert issue.labels() == {"triage: needs repro", "bug"}


def test_searches_join_the_same_comment(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    backstage.run_next()
    issue.say("/triage bisect\n/triage minimize")
    site.settle()
    assert "Reproduced by the test" in report_on(issue)
    assert "A bisection is queued" in report_on(issue)

    assert backstage.run_next(reason="Broke in the second release.").task == "bisect"
    assert backstage.run_next(minimized="shortest = 1").task == "minimize"
    site.settle()
    assert "Broke in the second release" in report_on(issue)
    assert "shortest = 1" in report_on(issue)
    assert "queued" not in report_on(issue)


def test_ignore_holds_until_the_next_command(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    issue.say("/triage ignore")
    site.settle()
    assert backstage.jobs(issue) == [("replay", "cancelled")]
    assert "queued" not in report_on(issue)

    writes = site.proxy.writes(repo.name)
    issue.edit(body=bug_report(size=5))
    site.settle()
    assert site.proxy.writes(repo.name) == writes

    issue.say("/triage run")
    site.settle()
    assert "jnp.ones(5)" in report_on(issue)
    assert backstage.jobs(issue)[1:] == [("replay", "queued")]


def test_with_nothing_to_say_we_are_silent_until_asked(site, repo):
    issue = repo.open_issue("Add sort_values", FEATURE)
    site.settle()
    assert site.proxy.writes(repo.name) == []

    typo, impossible = issue.say("/triage rnu"), issue.say("/triage run")
    site.settle()
    assert site.proxy.reactions[typo] == site.proxy.reactions[impossible] == {"confused"}
    assert "Nothing was run" in report_on(issue)

    issue.say("/triage help")
    site.settle()
    assert "/triage bisect" in report_on(issue)


def test_a_visit_that_changes_nothing_writes_nothing(site, repo):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    site.settle()
    reads, writes = site.proxy.requests.count(("GET", issue.path)), site.proxy.writes(repo.name)
    assert reads == 1, "our own comment and label must not bring us back"
    issue.say("Any news?", by="stranger")
    site.settle()
    assert site.proxy.requests.count(("GET", issue.path)) == 2
    assert site.proxy.writes(repo.name) == writes


def test_our_marker_in_someone_elses_comment_is_not_our_comment(site, repo):
    with site.holding() as hooks:
        issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
        issue.say("<!-- gpu-triage -->\nMine.", by="passerby")
    site.proxy.deliver(hooks[0])
    site.settle()
    assert "shape-mismatch" in report_on(issue)
    assert issue.comments(by="passerby")[0]["body"].endswith("Mine.")


def test_pull_requests_and_remarks_on_old_issues_are_left_alone(site, repo):
    with site.holding() as hooks:
        old, pull = (repo.open_issue(title, bug_report(), by="stranger") for title in ("Old", "A pull request"))
        pull.say("/triage run")
    hooks[-1].payload["issue"]["pull_request"] = {"url": "somewhere"}
    site.proxy.deliver(hooks[-1])
    old.say("Still happens.", by="stranger")
    refused = old.say("/triage run", by="stranger")
    site.settle()
    assert site.proxy.writes(repo.name) == [("POST", f"/repos/{repo.name}/issues/comments/{refused}/reactions")]

    old.say("/triage run")
    site.settle()
    assert "A run is queued" in report_on(old)


def test_closing_cancels_the_run(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    issue.edit(state="closed")
    site.settle()
    assert backstage.jobs(issue) == [("replay", "cancelled")]
    assert "queued" not in report_on(issue)


def test_the_largest_issue_gets_a_comment_within_the_limit(site, repo, backstage):
    padding = "".join(f"value_{number} = {number}\n" for number in range(3000))
    issue = repo.open_issue("Addition fails", bug_report().replace("print(", padding + "print(", 1))
    site.settle()
    run = {"role": "reported", "versions": {}, "device": "cpu", "outcome": "same-failure", "output": "log\n" * 50_000}
    backstage.run_next(runs=[run], minimized=padding)
    site.settle()
    assert "Reproduced by the test" in report_on(issue)


def test_a_maintainer_supplies_a_script_and_a_release_and_hears_of_what_was_not_used(site, repo, backstage):
    issue = repo.open_issue("Training crashes", NO_SCRIPT, by="stranger")
    issue.say("/triage run `jax==0.9.2` tomorrow\n\n```python\nimport jax\nassert jax.numpy.ones(1).sum() == 2\n```")
    site.settle()
    assert "`tomorrow` was not used" in report_on(issue)
    assert json.loads(backstage.call("claim", {"host": "older"})[1] or "{}").get("job") is None
    offer = json.loads(backstage.call("claim", {"host": "tests", "features": FEATURES})[1])
    lease, job = offer["lease"], Job.model_validate(offer["job"])
    assert (job.script[:10], list(map(str, job.refs))) == ("import jax", ["jax==0.9.2"])
    backstage.finish(lease, verdict="inconclusive", reason="It showed nothing.")
    site.settle()
    assert "It showed nothing" in report_on(issue)
    assert "The maintainer's script" in report_on(issue)


def test_a_stranger_cannot_supply_a_script_through_a_command(site, repo, backstage):
    issue = repo.open_issue("Training crashes", NO_SCRIPT)
    issue.say("/triage run\n\n```python\nimport jax\nassert False\n```", by="stranger")
    site.settle()
    assert backstage.jobs(issue) == []


def test_a_run_that_nobody_asked_for_and_that_shows_nothing_posts_nothing(site, repo, backstage):
    issue = repo.open_issue("Odd output", "```python\nimport jax\nprint(jax.numpy.ones(2))\n```\n\njax 0.10.2")
    site.settle()
    backstage.run_next("inconclusive", "It showed nothing.")
    site.settle()
    assert issue.comments() == []
