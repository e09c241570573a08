import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot import clones
from bot.github.client import GitHub
from bot.github.hosts import web_of
from bot.github.mirror import update_mirror
from bot.github.transport import FixedToken, Transport
from repro_runner.lab import SourceError
from tests.support.github import token_of
from tests.support.github_git import git

TOKEN = token_of("maintainer")


@pytest.fixture
def hosted(proxy, repo, tmp_path):
    hosted = proxy.git.host(repo, tmp_path / "hosted")
    hosted.commit()
    return hosted


@pytest.fixture
def mirror(tmp_path):
    return tmp_path / "cache" / "mirror.git"


@pytest.fixture
def update(proxy, repo, mirror):
    def update(pulls=(), most_mb=1):
        update_mirror(GitHub(Transport(proxy.url, FixedToken(TOKEN))), repo.name, mirror, most_mb, pulls)

    return update


def noise(kilobytes, seed=0):
    return random.Random(seed).randbytes(kilobytes * 1024)


def test_it_follows_branches_tags_and_only_the_pull_requests_named(hosted, update, mirror):
    for name in ("heads/old", "tags/v1", "pull/1/head", "pull/2/head"):
        hosted.git("update-ref", f"refs/{name}", "HEAD")
    update(pulls=[1])
    assert set(clones.refs_of(mirror)) == {"refs/heads/main", "refs/heads/old", "refs/tags/v1", "refs/pull/1/head"}

    hosted.git("branch", "--move", "old", "old/new")
    hosted.git("tag", "--delete", "v1")
    tip = hosted.commit()
    update(pulls=[2])
    assert set(clones.refs_of(mirror)) == {"refs/heads/main", "refs/heads/old/new", "refs/pull/2/head"}
    assert git(mirror, "rev-parse", "HEAD") == tip


def test_the_token_is_sent_and_not_kept(proxy, hosted, update, mirror):
    update()
    assert set(proxy.git.tokens) == {f"x-access-token:{TOKEN}"}
    assert "http" not in (mirror / "config").read_text()
    assert not (mirror / "hooks").exists()


def test_a_redirect_is_not_followed(proxy, hosted, update):
    proxy.fail("GET", "/info/refs", status=302, headers={"Location": f"{proxy.url}/elsewhere.git/info/refs"})
    with pytest.raises(SourceError, match=r"^The repository could not be fetched from GitHub\.$"):
        update()
    assert not any("elsewhere" in path for _, path in proxy.requests)


def test_a_repository_that_is_too_large_leaves_nothing(hosted, update, mirror):
    hosted.commit(data=noise(1500))
    with pytest.raises(SourceError, match="larger than the 1 MB"):
        update()
    assert not mirror.exists()


def test_commits_that_were_pushed_over_do_not_count_against_the_size(hosted, update, mirror):
    hosted.commit(data=noise(700))
    update()
    hosted.git("reset", "--hard", "HEAD~")
    tip = hosted.commit(data=noise(700, seed=1))
    update()
    assert git(mirror, "rev-parse", "HEAD") == tip


def test_updates_take_turns_and_outlive_a_killed_one(hosted, update, mirror):
    update()
    (mirror / "refs/heads/main.lock").touch()
    tip = hosted.commit()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: update(), range(3)))
    assert git(mirror, "rev-parse", "HEAD") == tip


def test_an_empty_repository_is_named(proxy, repo, update, tmp_path):
    proxy.git.host(repo, tmp_path / "empty")
    with pytest.raises(SourceError, match="no commits"):
        update()


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://api.example.com/api/v3", "https://api.example.com"),
        ("https://api.example.com", "https://api.example.com"),
    ],
)
def test_git_is_asked_on_the_apis_own_host(api, web):
    assert web_of(api) == web
