import threading
import time
from datetime import datetime

import pytest
from sqlalchemy import update

from bot.app.workflows import Workflows
from bot.database.tables import commands, deliveries, failures, issues, repositories, run_jobs
from tests.support.github import INSTALLATIONS
from tests.support.github_proxy import Hook
from tests.support.github_site import bug_report, eventually, report_on, subject_for


def unseen_issue(site, repo, **options):
    """An issue, and the webhook of its opening, not yet delivered."""
    with site.holding() as hooks:
        issue = repo.open_issue("Addition fails", bug_report(), **options)
    return issue, hooks[0]


def test_repeated_and_reversed_deliveries(site, repo, backstage):
    with site.holding() as hooks:
        issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
        issue.edit(body=bug_report(size=5))
        issue.say("/triage run")
    for hook in [*reversed(hooks), *hooks]:
        assert site.proxy.deliver(hook) == 202
    site.settle()
    assert "jnp.ones(5)" in backstage.run_next().script

    site.proxy.deliver(Hook(hooks[-1].event, hooks[-1].payload, guid="the same command under a new id"))
    site.settle()
    assert backstage.jobs(issue) == [("replay", "done")]
    assert "Reproduced by the test" in report_on(issue)


def test_the_command_written_last_wins_whichever_comes_last(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    site.settle()
    with site.holding() as hooks:
        issue.say("/triage run")
        issue.say("/triage ignore")
    for hook in reversed(hooks):
        site.proxy.deliver(hook)
        site.settle()
    assert backstage.jobs(issue) == []


def test_two_events_with_one_delivery_id_are_both_kept(site, repo):
    pair = [unseen_issue(site, repo) for _ in range(2)]
    for _, hook in pair:
        site.proxy.deliver(Hook(hook.event, hook.payload, guid="1700000000000"))
    site.settle()
    assert [len(issue.comments()) for issue, _ in pair] == [1, 1]


def test_an_outage_at_any_request_is_outlasted(site):
    requests = [
        ("GET", r"issues/1", 3),
        ("GET", r"issues/1/comments", 3),
        ("GET", r"contents/.*", 3),
        ("GET", r"collaborators/.*", 3),
        ("GET", r"issues/1/events", 3),
        ("POST", r"labels", 1),
        ("POST", r"issues/1/labels", 1),
        ("POST", r"issues/1/comments", 2),
    ]
    opened, faults = [], []
    for method, path, times in requests:
        repo = site.emulator.create_repo()
        faults.append(site.proxy.fail(method, f"{repo.name}/{path}", 503, times=times))
        opened.append(repo.open_issue("Addition fails", bug_report()))
    site.settle()
    assert [fault.times for fault in faults] == [0] * len(requests)
    for issue in opened:
        assert "A run is queued" in report_on(issue)
        assert issue.labels() == {"triage: shape-mismatch"}


@pytest.mark.parametrize("status", [502, 0])
def test_a_write_that_succeeded_unseen_is_not_repeated(site, repo, status):
    fault = site.proxy.fail("POST", f"{repo.name}/issues/1/comments", status, carried_out=True)
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    site.settle()
    assert fault.reached.is_set()
    assert site.proxy.writes(repo.name).count(("POST", f"{issue.path}/comments")) == 1
    assert len(issue.comments()) == 1


@pytest.mark.parametrize("limit", ["primary", "secondary"])
def test_a_rate_limit_pauses_all_of_an_installations_work(site, repo, limit):
    lifts_at = int(time.time()) + 3
    status, message, headers = {
        "primary": (403, "API rate limit exceeded", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(lifts_at)}),
        "secondary": (429, "You have exceeded a secondary rate limit", {"retry-after": "3"}),
    }[limit]
    site.proxy.fail("POST", f"{repo.name}/issues/1/comments", status, message, headers)
    limited = repo.open_issue("Addition fails", bug_report())
    eventually(lambda: site.server.metric("issues_postponed"))
    opened = [limited, repo.open_issue("Second", bug_report())]
    site.settle()

    first, second = (datetime.fromisoformat(issue.comments()[0]["created_at"]).timestamp() for issue in opened)
    assert min(first, second) >= lifts_at - 1
    assert [len(issue.comments()) for issue in opened] == [1, 1]


def test_an_expired_token_is_replaced(site, repo):
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    grant = ("POST", f"/app/installations/{INSTALLATIONS['acme']}/access_tokens")
    grants = site.proxy.requests.count(grant)
    site.proxy.expire_tokens()
    issue.edit(body=bug_report(size=5))
    site.settle()
    assert "jnp.ones(5)" in report_on(issue)
    assert site.proxy.requests.count(grant) == grants + 1


@pytest.mark.parametrize("sign", ["deleted", "transferred", "410", "301"])
def test_an_issue_that_is_gone_is_forgotten(site, repo, backstage, sign):
    issue, opening = unseen_issue(site, repo)
    site.proxy.deliver(opening)
    site.settle()
    elsewhere = site.emulator.create_repo()
    moved, _ = unseen_issue(site, elsewhere)
    if sign.isdecimal():
        site.proxy.fail(
            "GET", issue.path, int(sign), "This issue was deleted", {"Location": site.proxy.url + moved.path}
        )
        issue.edit(body=bug_report(size=5))
    else:
        site.proxy.deliver(Hook("issues", opening.payload | {"action": sign}))
    eventually(lambda: backstage.jobs(issue) == [])
    assert backstage.rows(issues, issues.c.subject == subject_for(issue)) == []
    assert site.proxy.writes(elsewhere.name) == []


def test_a_renamed_repository_is_followed(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    old_path = issue.path
    repo.name = repo.call("PATCH", "", {"name": f"renamed-{repo.id}"})["full_name"]
    site.proxy.fail("GET", old_path, 301, headers={"Location": site.proxy.url + issue.path})
    backstage.run_next()
    site.settle()
    assert "Reproduced by the test" in report_on(issue)


def test_a_locked_issue_is_left_alone_until_it_is_unlocked(site, repo, backstage):
    issue, opening = unseen_issue(site, repo)
    issue.call("PUT", "/lock", {})
    site.proxy.deliver(opening)
    site.settle()
    assert site.proxy.writes(repo.name) == []
    assert backstage.jobs(issue) == []
    issue.call("DELETE", "/lock")
    site.settle()
    assert "A run is queued" in report_on(issue)


def test_a_refusal_is_final_and_shown_and_does_not_cost_the_comment(site, repo):
    fault = site.proxy.fail("POST", f"{repo.name}/issues/1/labels", 403, "Not accessible by integration", times=9)
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    site.settle()
    assert fault.times == 8
    assert "shape-mismatch" in report_on(issue)
    assert "Not accessible by integration" in site.server.page()


def test_a_deleted_comment_comes_back_only_with_news(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    issue.say("/triage run")
    site.settle()
    repo.call("DELETE", f"/issues/comments/{issue.comments()[0]['id']}")
    issue.say("Any news?", by="stranger")
    site.settle()
    assert issue.comments() == []
    backstage.run_next()
    site.settle()
    assert "Reproduced by the test" in report_on(issue)


def test_a_comment_deleted_during_our_edit_does_not_lose_the_result(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    comment = f"/issues/comments/{issue.comments()[0]['id']}"
    edit = site.proxy.fail("PATCH", comment, stall=threading.Event(), late=True)
    backstage.run_next()
    eventually(edit.reached.is_set)
    repo.call("DELETE", comment)
    edit.stall.set()
    site.settle()
    assert "Reproduced by the test" in report_on(issue)


@pytest.mark.parametrize("sign", ["event", "no token"])
def test_an_uninstall_removes_that_installations_data(site, repo, backstage, sign):
    kept, lost = (
        each.open_issue("Addition fails", bug_report()) for each in (repo, site.emulator.create_repo("globex"))
    )
    lost.say("/triage help")
    site.settle()
    number = INSTALLATIONS["globex"]
    if sign == "event":
        site.proxy.deliver(Hook("installation", {"action": "deleted", "installation": {"id": number}}))
    else:
        site.proxy.fail("POST", f"/app/installations/{number}/access_tokens", 404)
        site.proxy.expire_tokens()
        lost.edit(body=bug_report(size=5))
    eventually(lambda: backstage.jobs(lost) == [])
    for table in (issues, commands, failures, run_jobs):
        assert backstage.rows(table, table.c.subject.startswith(f"{number}/")) == []
    assert backstage.rows(repositories, repositories.c.installation == number) == []
    assert backstage.jobs(kept) == [("replay", "queued")]


def test_taking_the_app_off_one_repository_leaves_the_others(site, repo, backstage):
    kept, lost = (each.open_issue("Addition fails", bug_report()) for each in (site.emulator.create_repo(), repo))
    site.settle()
    removed = [{"id": repo.id, "full_name": repo.name}]
    payload = {"action": "removed", "installation": {"id": INSTALLATIONS["acme"]}, "repositories_removed": removed}
    site.proxy.deliver(Hook("installation_repositories", payload))
    eventually(lambda: backstage.jobs(lost) == [])
    assert backstage.jobs(kept) == [("replay", "queued")]


def test_old_records_expire_and_open_issues_stay(site, repo, backstage):
    still_open, closed = (repo.open_issue(title, bug_report(), by="stranger") for title in ("Open", "Closed"))
    closed.say("/triage help")
    site.settle()
    closed.edit(state="closed")
    site.settle()
    ours = issues.c.repository == repo.id
    backstage.change(update(issues).where(ours).values(updated_at=1))
    backstage.change(update(commands).values(received_at=1))
    backstage.change(update(deliveries).values(received_at=1))
    with backstage.engine.begin() as connection:
        Workflows(backstage.engine).enqueue(connection, "chores", "expire", "expire")
    eventually(lambda: backstage.rows(deliveries) == [])
    assert [row.subject for row in backstage.rows(issues, ours)] == [subject_for(still_open)]
    assert backstage.rows(commands) == []
