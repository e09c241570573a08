import subprocess
import threading

from tests.support.github_proxy import Hook
from tests.support.github_site import Backstage, bug_report, eventually, report_on
from tests.support.tools import TRIAGE

# The requests of a visit, each with whether GitHub has carried it out when the server dies.
STEPS = [
    ("GET", "issues/1", False),
    ("GET", "contents/.*", False),
    ("POST", "labels", True),
    ("POST", "issues/1/labels", True),
    ("POST", "issues/1/comments", False),
    ("POST", "issues/1/comments", True),
    ("POST", r"issues/comments/\d+/reactions", True),
]


def stall(site, repo, method, path, **options):
    return site.proxy.fail(method, f"{repo.name}/{path}", 0, stall=threading.Event(), **options)


def test_nothing_is_lost_or_doubled_by_a_kill_at_any_step(own_site, database_url):
    site = own_site
    server = site.add_server(database_url=database_url, workers=8, takeover_seconds=3)
    server.start()
    backstage = Backstage(server)

    with_result = site.emulator.create_repo().open_issue("Addition fails", bug_report())
    site.settle()
    lease, _ = backstage.claim()
    site.settle()
    faults = [stall(site, with_result.repo, "PATCH", r"issues/comments/\d+")]
    backstage.finish(lease, verdict="reproduced", reason="Reproduced by the test.")
    opened = []
    for method, path, carried_out in STEPS:
        repo = site.emulator.create_repo()
        faults.append(stall(site, repo, method, path, carried_out=carried_out))
        opened.append(repo.open_issue("Addition fails", bug_report(), by="stranger"))
        opened[-1].say("/triage run")
    eventually(lambda: all(fault.reached.is_set() for fault in faults))
    only_stored = site.emulator.create_repo().open_issue("Addition fails", bug_report())
    site.flush()
    server.kill()

    missed = site.emulator.create_repo().open_issue("Addition fails", bug_report())
    site.flush()
    # Enough newer deliveries to push that one off the list's first page.
    site.proxy.attempts += [
        (site.proxy.attempts[-1][0] | {"guid": f"{n}", "status_code": 202}, None) for n in range(120)
    ]
    server.start()
    eventually(missed.comments)
    site.settle()
    assert "Reproduced by the test" in report_on(with_result)
    for issue in [*opened, only_stored, missed]:
        assert "A run is queued" in report_on(issue)
        assert issue.labels() == {"triage: shape-mismatch"}
        assert backstage.jobs(issue) == [("replay", "queued")]


def test_servers_share_the_work_and_take_over_from_a_dead_one(own_site, postgres_url):
    site = own_site
    doomed, heir = (site.add_server(database_url=postgres_url, takeover_seconds=4) for _ in range(2))
    doomed.start()
    repo = site.emulator.create_repo()
    post = stall(site, repo, "POST", "issues/1/comments", late=True)
    orphan = repo.open_issue("Addition fails", bug_report())
    eventually(post.reached.is_set)
    heir.start()

    with site.holding() as hooks:
        shared = [repo.open_issue(f"Addition fails {number}", bug_report()) for number in range(10)]
    for hook in hooks:
        statuses = [Hook(hook.event, hook.payload).send(server.url) for server in (doomed, heir)]
        assert statuses == [202, 202]
    doomed.kill()
    site.proxy.target = heir.url
    site.settle()
    for issue in [orphan, *shared]:
        assert "A run is queued" in report_on(issue)
    assert any(line["event"] == "taking over" and line["tasks"] for line in heir.logs())

    # The dead server's comment reaches GitHub after all.
    post.stall.set()
    eventually(lambda: any(method == "DELETE" for method, _ in site.proxy.writes(repo.name)))
    site.settle()
    assert "A run is queued" in report_on(orphan)


def test_unfinished_work_survives_the_move_to_postgresql(own_site, postgres_url):
    site = own_site
    server = site.add_server()
    server.start()
    repo = site.emulator.create_repo()
    post = stall(site, repo, "POST", "issues/1/comments")
    issue = repo.open_issue("Addition fails", bug_report())
    eventually(post.reached.is_set)
    server.kill()

    server.variables["TRIAGE_DATABASE_URL"] = postgres_url
    subprocess.run([TRIAGE, "database", "copy"], env=server.variables, check=True)
    server.start()
    site.settle()
    assert "A run is queued" in report_on(issue)
    assert Backstage(server).jobs(issue) == [("replay", "queued")]
    assert server.stop() == 0
