"""A real runner whose disk fills and whose index fails, behind the real App."""

from bot.run_queue.tokens import create_token
from tests.support.fragile_runner import fragile_runner
from tests.support.github_site import Backstage, bug_report, eventually, report_on
from tests.support.project import RAISES, WORKS, project, report  # noqa: F401


def test_a_job_waits_out_a_full_disk_and_an_outage_and_only_the_operator_hears_why(own_site, project, tmp_path):  # noqa: F811
    site, server = own_site, own_site.add_server()
    server.start()
    project.release(RAISES, WORKS)
    repo, token = site.emulator.create_repo(), create_token(Backstage(server).engine, "fragile")
    repo.add_file(".github/triage.yml", "project: {package: widget, source: false}")
    with site.recording_comments() as said, fragile_runner(tmp_path, server.url, token, project.index.url) as runner:
        runner.fill_disk()
        issue = repo.open_issue("It goes wrong", report())
        issue.say("/triage run")
        eventually(lambda: runner.has_logged("Taking no job: No space left"))
        assert "No space left on device" in server.page()
        assert server.metric("runners_with_fault") == 1

        project.index.outage = lambda path: (503, b"")
        runner.free_disk()
        eventually(lambda: runner.has_logged("Taking no job: The package index cannot be read (503)"))
        assert runner.has_logged("Starting the") == 1

        project.index.outage = lambda path: None
        eventually(lambda: "triage: fixed in latest" in issue.labels())
        site.settle()
    assert "1.1" in report_on(issue)
    assert server.metric("runners_with_fault") == 0
    assert len(said) > 1
    assert not [text for text in said for word in ("space", "503", "127.0.0.1:", str(tmp_path)) if word in text]


def test_a_run_that_shows_less_leaves_the_verdict_and_an_edit_takes_it_away(site, repo, backstage):
    issue = repo.open_issue("It goes wrong", bug_report())
    site.settle()
    backstage.run_next()
    site.settle()
    issue.say("/triage run")
    site.settle()
    backstage.run_next("inconclusive", "The runner got stuck.")
    site.settle()
    assert "triage: reproduced" in issue.labels()
    assert "Reproduced by the test" in report_on(issue)
    assert "The runner got stuck" in report_on(issue)

    issue.edit(body=bug_report(size=5))
    site.settle()
    assert "triage: reproduced" not in issue.labels()
