"""One installation's burst beside another's first issue, and who may use the App at all."""

import threading

from bot.database.tables import repositories
from tests.support.github_proxy import Hook
from tests.support.github_site import Backstage, bug_report, eventually


def burst(repo, count):
    return [repo.open_issue("Addition fails", bug_report(), by="stranger") for _ in range(count)]


def test_slow_visits_of_one_installation_leave_a_worker_for_another(site, repo):
    stall = threading.Event()
    fault = site.proxy.fail("GET", rf"/{repo.name}/issues/\d+", times=100, stall=stall, late=True)
    try:
        busy = burst(repo, 12)
        (other,) = burst(site.emulator.create_repo("globex"), 1)
        eventually(other.comments)
        assert 100 - fault.times < len(busy)
    finally:
        stall.set()
    site.settle()
    assert [len(issue.comments()) for issue in busy] == [1] * 12


def test_an_installation_that_has_written_enough_waits_in_line_and_holds_no_worker(own_site):
    site, server = own_site, own_site.add_server(write_interval_seconds=3600, workers=1)
    server.start()
    busy = burst(site.emulator.create_repo(), 5)
    (other,) = burst(site.emulator.create_repo("globex"), 1)
    eventually(other.comments)
    eventually(busy[1].comments)
    assert [len(issue.comments()) for issue in busy] == [1, 1, 0, 0, 0]
    server.kill()
    server.variables |= {"TRIAGE_WRITE_INTERVAL_SECONDS": "0", "TRIAGE_ACCOUNTS": "initech, ACME"}
    server.start()
    site.settle()
    posted = [path for method, path in site.proxy.writes(busy[0].repo.name) if path.endswith("/comments")]
    assert posted == [f"{issue.path}/comments" for issue in busy]

    (unlisted,) = burst(other.repo, 1)
    installed = {"action": "created", "installation": {"id": 7, "account": {"login": "hooli"}}}
    Hook("installation", installed | {"repositories": [{"id": 70, "full_name": "hooli/x"}]}).send(server.url)
    site.settle()
    backstage = Backstage(server)
    assert unlisted.comments() == []
    assert {row.name for row in backstage.rows(repositories)} == {busy[0].repo.name, other.repo.name}
    assert {"globex", "hooli"} == {line["account"] for line in server.logs() if "account" in line}

    removed = {"action": "deleted", "installation": {"id": 200, "account": {"login": "globex"}}}
    Hook("installation", removed).send(server.url)
    eventually(lambda: len(backstage.rows(repositories)) == 1)
