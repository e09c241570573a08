"""Names, types and API versions change under the App."""

from sqlalchemy import select, update

from bot.app.pacing import Pacer
from bot.database.tables import issues, repositories
from bot.history.folder import HistoryFolder
from bot.history.store import create_store
from bot.triage.state import IssueState
from tests.support.github import INSTALLATIONS, free_port
from tests.support.github_proxy import Hook
from tests.support.github_site import Backstage, bug_report, eventually, report_on
from tests.support.linked_files import GIST


def stored_name(backstage, repo):
    with backstage.engine.connect() as connection:
        return connection.scalar(select(repositories.c.name).where(repositories.c.id == repo.id))


def test_a_name_that_another_repository_has_taken_is_not_written_to(site, repo, backstage):
    issue, old = repo.open_issue("Addition fails", bug_report()), repo.name
    site.settle()
    repo.name = repo.call("PATCH", "", {"name": f"renamed-{repo.id}"})["full_name"]
    with site.holding():
        site.emulator.call("POST", "/orgs/acme/repos", {"name": old.partition("/")[2], "auto_init": True})
        site.emulator.call("POST", f"/repos/{old}/issues", {"title": "Addition fails", "body": bug_report()})
    before = site.proxy.writes(old)
    backstage.run_next()
    site.settle()
    assert site.proxy.writes(old) == before
    assert "Reproduced by the test" in report_on(issue)
    assert stored_name(backstage, repo) == repo.name


def test_any_event_brings_the_repositorys_name(site, repo, backstage):
    issue = repo.open_issue("A question")
    site.settle()
    repo.name = repo.call("PATCH", "", {"name": f"renamed-{repo.id}"})["full_name"]
    issue.call("POST", "/labels", {"labels": ["docs"]})
    site.flush()
    assert stored_name(backstage, repo) == repo.name


def test_a_retired_api_version_costs_no_result(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    retired = site.proxy.fail("GET", issue.path, 410, "Gone")
    backstage.run_next()
    site.settle()
    assert retired.reached.is_set()
    assert "Reproduced by the test" in report_on(issue)


def test_an_issue_that_is_typed_as_a_bug_is_run(site, repo, backstage):
    with site.holding() as hooks:
        issue = repo.open_issue("Addition fails", bug_report())
    for action, name, jobs in [("opened", "Feature", []), ("typed", "Bug", [("replay", "queued")])]:
        site.proxy.faults.clear()
        site.proxy.fail("GET", issue.path, 200, fields=issue.call("GET") | {"type": {"name": name}}, times=9)
        site.proxy.deliver(Hook("issues", hooks[0].payload | {"action": action}))
        site.settle()
        assert backstage.jobs(issue) == jobs


def test_a_rate_limit_met_while_relabelling_pauses_the_installation(site, repo, backstage):
    issue = repo.open_issue("A question")
    site.settle()
    create_store(HistoryFolder.of(site.server.home, repo.name))
    site.proxy.fail("GET", f"{issue.path}/events", 429, headers={"retry-after": "600"})
    issue.call("POST", "/labels", {"labels": ["docs"]})
    assert eventually(lambda: Pacer(backstage.engine, 0).paused_for(INSTALLATIONS["acme"])) <= 600


def test_a_gist_out_of_reach_is_visited_again(own_site):
    """The server's proxy for HTTPS is a closed port, so its fetch fails on this machine."""
    server = own_site.add_server()
    server.variables |= {"https_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": "127.0.0.1"}
    server.start()
    backstage = Backstage(server)
    own_site.emulator.create_repo().open_issue("It crashes", f"My repro: {GIST}")

    def waits_after(failures):
        rows = backstage.rows(issues, issues.c.waiting, issues.c.due_at > 0)
        return any(IssueState.load(row.memory).link_failures == failures for row in rows)

    eventually(lambda: waits_after(1))
    state = IssueState.load(backstage.rows(issues)[0].memory)
    state.links_due_at = 0
    backstage.change(update(issues).values(due_at=0, memory=state.model_dump_json()))
    eventually(lambda: waits_after(2))
    backstage.engine.dispose()
