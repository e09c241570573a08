from sqlalchemy import update

from bot.database.tables import repositories
from bot.history.folder import HistoryFolder
from bot.history.store import create_store, open_store
from tests.support.github import INSTALLATIONS
from tests.support.github_proxy import Hook
from tests.support.github_site import bug_report, eventually, report_on
from tests.support.history import AUTODIFF, SHARDING, new_issue, write_history


def test_the_app_learns_on_installation_keeps_current_and_forgets(own_site):
    site = own_site
    server = site.add_server(train_days=7)
    server.launch()
    repo = site.emulator.create_repo()
    with site.holding():
        for past in write_history(180):
            repo.open_issue(past.title, past.body, by="passerby", labels=past.labels)
    eventually(server.is_up)
    installation = {"installation": {"id": INSTALLATIONS["acme"]}}
    added = [{"id": repo.id, "full_name": repo.name}]
    site.proxy.deliver(Hook("installation", installation | {"action": "created", "repositories": added}))
    eventually(lambda: any(line["event"] == "trained" for line in server.logs()), 240)

    def report(area, number):
        issue = new_issue(area, number)
        opened = repo.open_issue(issue.title, f"{issue.body}\n\n{bug_report()}", by="stranger")
        site.settle()
        return opened

    original, duplicate = report(SHARDING, 9000), report(SHARDING, 9000)
    assert f"Possibly the same as #{original.number} (open)" in report_on(duplicate)
    assert f"`{SHARDING}`" in report_on(duplicate).partition("Suggested label")[2]
    assert SHARDING not in duplicate.labels()
    duplicate.say("/triage accept")
    site.settle()
    assert SHARDING in duplicate.labels()
    assert f"`{SHARDING}`" not in report_on(duplicate)

    repo.add_file(".github/triage.yml", "learning: {apply: true, precision: 0.8}")
    labelled, folder = report(AUTODIFF, 9001), HistoryFolder.of(server.home, repo.name)
    assert AUTODIFF in labelled.labels()
    with open_store(folder) as store:
        assert AUTODIFF in store.marked(labelled.number, "applied")
        labelled.call("DELETE", f"/labels/{AUTODIFF}")
        eventually(lambda: AUTODIFF in store.marked(labelled.number, "removed"))

    site.proxy.deliver(Hook("installation", installation | {"action": "deleted"}))
    eventually(lambda: not folder.path.exists())


def test_a_damaged_history_is_logged_and_brings_one_training_forward(site, repo, backstage):
    folder, ours = HistoryFolder.of(site.server.home, repo.name), repositories.c.id == repo.id
    issue = repo.open_issue("Addition fails", bug_report())
    site.settle()
    create_store(folder)
    folder.index.write_text("damaged")
    for size, train_at in [(5, 0), (6, 2e9)]:
        backstage.change(update(repositories).where(ours).values(train_at=2e9))
        issue.edit(body=bug_report(size))
        site.settle()
        assert [row.train_at for row in backstage.rows(repositories, ours)] == [train_at]
    assert "jnp.ones(6)" in report_on(issue)
    assert [line["repository"] for line in site.server.logs() if line["event"] == "history damaged"] == [repo.name]
