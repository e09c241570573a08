import pytest

from tests.support.github_site import Backstage, bug_report, report_on

POLICY = ".github/triage.yml"


def test_dry_run_writes_nothing_and_shows_on_the_operators_page(site, repo):
    repo.add_file(POLICY, "mode: dry-run")
    repo.open_issue("Seen only backstage", bug_report()).say("/triage help")
    site.settle()
    assert site.proxy.writes(repo.name) == []
    assert "Seen only backstage" in site.server.page()


def test_label_only_with_the_repositorys_own_names(site, repo, backstage):
    repo.add_file(
        POLICY, 'mode: label-only\nlabels:\n  "triage: reproduced": status/confirmed\n  "triage: shape-mismatch": false'
    )
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    backstage.run_next()
    site.settle()
    assert issue.labels() == {"status/confirmed"}
    assert issue.comments() == []

    issue.edit(body=bug_report(size=5))
    site.settle()
    assert issue.labels() == set()


def test_a_repositorys_signature_stays_in_that_repository(site, repo):
    repo.add_file(POLICY, "signatures:\n  - {id: widget-jam, title: Jammed widget, patterns: ['WidgetJam: \\d+']}")
    body = "It crashes on jax 0.10.2:\n\n```\nRuntimeError: WidgetJam: 7\n```"
    here, elsewhere = repo.open_issue("Crash", body), site.emulator.create_repo("globex").open_issue("Crash", body)
    site.settle()
    assert "triage: widget-jam" in here.labels()
    assert "widget-jam" not in str([elsewhere.comments(), elsewhere.labels()])


def test_only_the_default_branch_counts(site, repo):
    head = repo.call("GET", "/branches/main")["commit"]["sha"]
    repo.call("POST", "/git/refs", {"ref": "refs/heads/proposal", "sha": head})
    repo.add_file(POLICY, "mode: dry-run", branch="proposal")
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    assert "shape-mismatch" in report_on(issue)


def test_limits_are_tightened_and_never_loosened(site, repo, backstage):
    repo.add_file(POLICY, "run:\n  limits: {run_seconds: 7, memory_mb: 999999}")
    repo.open_issue("Addition fails", bug_report())
    site.settle()
    limits = backstage.run_next().limits
    assert (limits.run_seconds, limits.memory_mb) == (7, 8192)


@pytest.mark.parametrize(
    ("who", "author", "after_command"),
    [("on-request", "maintainer", 1), ("nobody", "maintainer", 0), ("everyone", "stranger", 1)],
)
def test_who_may_run_within_what_the_operator_allows(site, repo, backstage, who, author, after_command):
    repo.add_file(POLICY, f"run:\n  who: {who}")
    issue = repo.open_issue("Addition fails", bug_report(), by=author)
    site.settle()
    assert backstage.jobs(issue) == []
    issue.say("/triage run")
    site.settle()
    assert len(backstage.jobs(issue)) == after_command


@pytest.mark.parametrize(("verdict", "tasks"), [("reproduced", ["replay", "bisect"]), ("inconclusive", ["replay"])])
def test_a_bisection_follows_a_reproduction(site, repo, backstage, verdict, tasks):
    repo.add_file(POLICY, "run:\n  bisect: true")
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    for _ in tasks:
        backstage.run_next(verdict)
        site.settle()
    assert backstage.jobs(issue) == [(task, "done") for task in tasks]


def test_a_mistake_is_named_and_stops_runs_and_labels(site, repo, backstage):
    repo.add_file(POLICY, "mode: comment\nrun:\n  whoo: nobody")
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    assert "line 3" in report_on(issue)
    assert "run.whoo" in report_on(issue)
    assert "run.whoo" in site.server.page()
    assert issue.labels() == set()
    assert backstage.jobs(issue) == []


def test_a_mistake_in_a_file_that_asks_for_quiet_keeps_us_quiet(site, repo):
    repo.add_file(POLICY, "mode: dryrun")
    repo.open_issue("Addition fails", bug_report())
    site.settle()
    assert site.proxy.writes(repo.name) == []
    assert f"{repo.name}<" in site.server.page()


def test_everyones_repros_run_within_their_quota(own_site):
    own_site.add_server(run_for="everyone", daily_quota=2).start()
    backstage = Backstage(own_site.server)
    repo, stricter = own_site.emulator.create_repo(), own_site.emulator.create_repo()
    stricter.add_file(POLICY, "run:\n  daily_quota: 1")

    def runs(where, author, count):
        opened = [where.open_issue("Addition fails", bug_report(), by=author) for _ in range(count)]
        own_site.settle()
        return [issue for issue in opened if backstage.jobs(issue)]

    first, _ = runs(repo, "stranger", 4)
    assert len(runs(repo, "maintainer", 3)) == 3
    assert len(runs(stricter, "passerby", 2)) == 1
    assert len(runs(own_site.emulator.create_repo("globex"), "stranger", 1)) == 1

    for size in (5, 4):
        first.edit(body=bug_report(size))
        own_site.settle()
    assert backstage.jobs(first) == [("replay", "cancelled")]
    assert "A maintainer can have this script run" in report_on(first)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[project]\nname = "Acme_Grid"'),
        ("pyproject.toml", '[tool.poetry]\nname = "acme-grid"'),
        ("setup.cfg", "[metadata]\nname = acme-grid"),
        ("setup.py", "from setuptools import setup\n\nsetup(\n    name='acme-grid',\n)"),
        (POLICY, "project:\n  package: acme-grid"),
    ],
)
def test_an_issue_is_about_the_package_that_its_repository_publishes(site, repo, backstage, path, text):
    repo.add_file(path, text)
    repo.open_issue(
        "It fails", "```python\nimport acme_grid\nacme_grid.work()\n```\n\n```\nKeyError: 3\n```\n\nacme-grid 1.4"
    )
    site.settle()
    job = backstage.run_next()
    assert (job.package, job.environment.versions) == ("acme-grid", {"acme-grid": "1.4"})
