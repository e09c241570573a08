"""Searches through the App, with real runs on packages from a loopback index."""

import json

import pytest

from repro_runner.result import Run
from tests.support.github_site import bug_report, eventually, report_on
from tests.support.tools import require_program
from tests.support.wheel_index import serve_wheels

BROKEN = "def work(): raise ValueError('the stride does not divide the window')"
WORKING = "def work(): return 1"
REPORT = """
```python
import top
print(top.work())
```

```
ValueError: the stride does not divide the window
```

```
$ pip freeze
top==1.2
```
"""


def test_a_bisection_and_then_a_release_that_fixes_the_issue(own_site):
    require_program("bwrap")
    with serve_wheels() as index:
        for minor, code in enumerate([WORKING, BROKEN, BROKEN]):
            index.add("top", f"1.{minor}", f"2025-0{minor + 1}-01", code=code)
        settings = {"index_url": index.url, "extra_packages": json.dumps({"top": "top"}), "python_downloads": "never"}
        server = own_site.add_server(["--with-runner"], watch_hours=0.0005, **settings)
        server.start()
        issue, unwatched = (own_site.emulator.create_repo().open_issue("work() fails", REPORT) for _ in range(2))
        unwatched.repo.add_file(".github/triage.yml", "run: {watch: false}")
        eventually(lambda: "triage: reproduced" in issue.labels() & unwatched.labels(), 120)

        issue.say("/triage bisect")
        eventually(lambda: "It broke in top 1.1" in report_on(issue), 120)

        index.add("top", "1.3", "2025-04-01", code=WORKING)
        # What the index said is trusted for ten minutes.
        for record in [*server.home.glob("cache/releases/*/*"), *server.home.glob("cache/plans/*")]:
            record.unlink()
        eventually(lambda: issue.labels() == {"triage: fixed in latest"}, 120)
        own_site.settle()
    assert "| 1.3 (latest) | CPU | passes |" in report_on(issue)
    assert issue.call("GET")["state"] == "open"
    assert unwatched.labels() == {"triage: reproduced"}


@pytest.mark.parametrize(("output", "tasks"), [("Segmentation fault", ["replay", "experiment"]), ("", ["replay"])])
def test_experiments_follow_the_first_verdict_where_any_apply(site, repo, backstage, output, tasks):
    issue = repo.open_issue("Addition fails", bug_report().replace("jnp.ones(3) +", "jax.jit(jnp.abs)(1) +"))
    site.settle()
    run = Run(role="reported", versions={"jax": "0.10.2"}, device="cpu", outcome="same-failure", output=output)
    backstage.run_next(runs=[run.model_dump()])
    site.settle()
    assert [task for task, _ in backstage.jobs(issue)] == tasks
    assert "Reproduced by the test." in report_on(issue)
    if "experiment" in tasks:
        backstage.run_next(runs=[run.model_dump()], experiments=[{"kind": "workaround", "name": "jit off"}])
        site.settle()
        assert "Tested workarounds: jit off." in report_on(issue)
        assert len(backstage.jobs(issue)) == 2


def test_a_search_waits_for_the_first_verdict_and_then_shows_how_far_it_is(site, repo, backstage):
    issue = repo.open_issue("Addition fails", bug_report(), by="stranger")
    issue.say("/triage bisect")
    site.settle()
    assert "A bisection follows it." in report_on(issue)
    assert backstage.run_next().task == "replay"
    site.settle()

    lease, job = backstage.claim()
    assert (job.task, job.start.verdict) == ("bisect", "reproduced")
    for milestone in ("8 are left, @everyone", "4 are left"):
        assert backstage.call("heartbeat", {"lease": lease, "milestone": milestone})[0] == 204
    site.settle()
    assert "Reproduced by the test." in report_on(issue)
    assert "A bisection is under way. 8 are left, `@everyone`." in report_on(issue)
