"""Today's server, started on the first release's database and on the repository that it knew."""

import json

import pytest
from sqlalchemy import update

from bot.database.tables import issues, run_jobs, runner_tokens
from tests.released.stored import restore_database, restore_repository, stored_json
from tests.support.github import INSTALLATIONS
from tests.support.github_site import Backstage, eventually, report_on, run_site


@pytest.fixture
def upgraded(tmp_path, database_url):
    restore_database(database_url)
    with run_site(tmp_path) as site:
        with site.holding():
            opened = restore_repository(site.emulator)
        site.add_server(database_url=database_url, takeover_seconds=3).start()
        backstage = Backstage(site.server)
        yield site, backstage, opened
        backstage.engine.dispose()


def visit_all(site, backstage):
    backstage.change(update(issues).values(due_at=0))
    site.settle()


def test_an_upgrade_repeats_nothing_and_loses_nothing(upgraded):
    site, backstage, (finished, queued, unapproved, unvisited) = upgraded
    before = [issue.comments()[0]["id"] for issue in (finished, queued, unapproved)]

    eventually(unvisited.comments)
    assert "`/triage run`" in report_on(unvisited)

    visit_all(site, backstage)
    assert [comment["id"] for issue in (finished, queued, unapproved) for comment in issue.comments()] == before
    assert "Reproduced on top 1.1 and on the latest release, 1.2." in report_on(finished)
    assert finished.labels() == {"confirmed", "triage: bad-stride"}
    assert backstage.jobs(finished) == [("replay", "done")]
    assert backstage.jobs(queued) == [("replay", "queued")]
    assert backstage.jobs(unapproved) == backstage.jobs(unvisited) == []
    assert len(backstage.rows(runner_tokens)) == 2
    assert {row.owner for row in backstage.rows(run_jobs)} == {str(INSTALLATIONS["acme"])}

    assert "arange(4.0)" in backstage.run_next("not-reproduced", "It prints 6.0.").script
    site.settle()
    assert "It prints 6.0." in report_on(queued)


def test_the_first_runner_goes_on_working(upgraded):
    site, backstage, (_, queued, *_) = upgraded
    messages = stored_json("runner-messages.json")

    def claim():
        status, body = backstage.call("claim", messages["claim"])
        assert status == 200
        return json.loads(body)

    offer = claim()
    assert offer.keys() >= messages["offer"].keys()
    assert offer["job"].keys() >= messages["offer"]["job"].keys()
    assert offer["job"]["format"] == 1
    assert backstage.call("heartbeat", messages["heartbeat"] | {"lease": offer["lease"]})[0] == 204
    assert backstage.call("release", messages["release"] | {"lease": offer["lease"]})[0] == 204
    assert backstage.call("result", messages["result"] | {"lease": claim()["lease"]})[0] == 204
    site.settle()
    assert messages["result"]["result"]["reason"] in report_on(queued)
