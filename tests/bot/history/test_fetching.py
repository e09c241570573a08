import time

import pytest

from bot.github import transport
from bot.github.client import GitHub
from bot.github.errors import TransientError
from bot.github.transport import FixedToken, Transport
from bot.history.folder import HistoryFolder
from bot.history.forms import FOLDER
from bot.history.store import open_store
from bot.history.updates import train_from_github
from tests.support.github import Repo, token_of


class Watched(GitHub):
    """Lets a test act between pages."""

    def __init__(self, url):
        super().__init__(Transport(url, FixedToken(token_of("maintainer"))))
        self.fetched = []
        self.before_page = lambda: None

    def issue_pages(self, *arguments, **options):
        for page in super().issue_pages(*arguments, **options):
            self.before_page()
            self.fetched += [issue.number for issue in page]
            yield page


@pytest.fixture
def github(emulator, monkeypatch):
    monkeypatch.setattr(transport, "PAGE_SIZE", 3)
    return Watched(emulator.url)


def stored(home, repo):
    with open_store(HistoryFolder.of(home, repo.name)) as store:
        return {key: store.get(key) for key in store.newest_first()}


def open_issues(repo, count, **fields):
    return [repo.open_issue(f"Issue {number}", **fields) for number in range(count)]


def later():
    """A fetch goes back a second before its bookmark, and `since` counts whole seconds."""
    time.sleep(2.05)


def test_a_fetch_resumes_after_a_fault_and_then_takes_only_what_changed(tmp_path, repo, github):
    first, *_ = open_issues(repo, 2)
    later()
    open_issues(repo, 6)

    def fail_on_the_second_page():
        if github.fetched:
            raise TransientError("502")

    github.before_page = fail_on_the_second_page
    with pytest.raises(TransientError):
        train_from_github(tmp_path, repo.name, github)
    github.before_page, github.fetched = lambda: None, []
    assert train_from_github(tmp_path, repo.name, github).issues == 8
    assert set(github.fetched) == set(range(3, 9))

    first.edit(state="closed", title="Edited")
    github.fetched = []
    train_from_github(tmp_path, repo.name, github)
    record = stored(tmp_path, repo)[1]
    assert (record.state, record.issue.title) == ("closed", "Edited")
    assert 2 not in github.fetched


def test_an_update_during_the_fetch_hides_no_issue(tmp_path, repo, github):
    issues = open_issues(repo, 7)
    github.before_page = lambda: github.fetched or issues[0].edit(title="Moved to the end")
    train_from_github(tmp_path, repo.name, github)
    assert stored(tmp_path, repo).keys() == set(range(1, 8))


def test_a_renamed_label_is_fetched_again(tmp_path, repo, github):
    repo.open_issue("Old", labels=["gpu"])
    later()
    repo.open_issue("New")
    train_from_github(tmp_path, repo.name, github)
    repo.call("PATCH", "/labels/gpu", {"new_name": "cuda"})
    train_from_github(tmp_path, repo.name, github)
    assert stored(tmp_path, repo)[1].issue.labels == ("cuda",)


def test_a_name_that_passes_to_another_repository_starts_afresh(tmp_path, repo, github):
    open_issues(repo, 2)
    train_from_github(tmp_path, repo.name, github)
    repo.call("DELETE", "")
    repo.emulator.call("POST", "/orgs/acme/repos", {"name": repo.name.partition("/")[2], "auto_init": True})
    assert train_from_github(tmp_path, repo.name, github).issues == 0


def test_the_owners_forms_count_where_a_repository_has_none(tmp_path, emulator, github):
    created = emulator.call("POST", "/orgs/globex/repos", {"name": ".github", "auto_init": True})
    Repo(emulator, created["full_name"], created["id"]).add_file(f"{FOLDER}/bug.yml", "labels: [new]")
    repo = emulator.create_repo("globex")
    assert train_from_github(tmp_path, repo.name, github).form_labels == ("new",)
    repo.add_file(f"{FOLDER}/config.yml", "blank_issues_enabled: true")
    assert train_from_github(tmp_path, repo.name, github).form_labels == ()
