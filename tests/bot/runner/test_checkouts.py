"""Source on its way from a mirror to a runner, through the real routes, queue and git."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from bot import clones
from bot.run_queue.routes import runner_routes
from bot.run_queue.tokens import create_token
from bot.run_queue.transfers import Transfers
from bot.runner.checkouts import Checkouts
from bot.runner.client import HttpSource
from bot.runner.protocol import SourceRequest
from bot.runner.worker import Worker
from repro_runner.job import Proposal, Source
from repro_runner.lab import Milestone, SourceError
from tests.support.github_git import Hosted, git
from tests.support.runners import CPU, JOB, RESULT, app_of, eventually, serving

SOURCE = Source(key="one")


class Origin(Hosted):
    """Stands for the server's mirror, whose fetch can be held up."""

    def __init__(self, folder):
        super().__init__(folder)
        self.fetched, self.fetches, self.error = threading.Event(), 0, None
        self.fetched.set()
        self.commit()

    @contextmanager
    def open(self, issue_key, job):
        self.fetches += 1
        self.fetched.wait()
        if self.error:
            raise self.error
        yield self.folder / ".git"


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path / "origin")


@pytest.fixture
def app(queue, origin):
    return app_of(runner_routes(queue, Transfers(origin.open)))


@pytest.fixture
def checkouts(url, token, stop, tmp_path):
    return Checkouts(HttpSource(url, token, stop), tmp_path / "clones", 1, stop)


def lease_on(queue, **fields):
    queue.cancel("a")
    queue.submit("a", JOB.but(**{"source": SOURCE} | fields))
    return queue.claim("r", CPU.but(features=("source",))).lease


def fetched(checkouts, lease, source=SOURCE):
    with checkouts.open(lease, source) as folder:
        return folder


def noise(kilobytes):
    return random.Random(0).randbytes(kilobytes * 1024)


def test_only_what_is_new_is_sent_and_the_refs_follow(queue, origin, checkouts):
    first = origin.commit(data=noise(600))
    origin.git("tag", "--annotate", "--message", "One", "v1")
    origin.git("branch", "old")
    folder = fetched(checkouts, lease_on(queue))
    assert (git(folder, "rev-parse", "HEAD"), git(folder, "describe")) == (first, "v1")

    origin.git("branch", "--delete", "old")
    origin.git("branch", "--move", "trunk")
    second = origin.commit()
    assert fetched(checkouts, lease_on(queue)) == folder
    assert set(clones.refs_of(folder)) == {"refs/heads/trunk", "refs/tags/v1"}
    assert git(folder, "rev-parse", "HEAD") == second
    assert sorted(pack.stat().st_size > 10_000 for pack in folder.glob("objects/pack/*.pack")) == [False, True]


def test_a_pull_requests_commit_goes_only_with_its_own_job(queue, origin, checkouts):
    base, head = origin.commit("Base"), origin.commit("Proposed")
    origin.git("update-ref", "refs/pull/1/head", head)
    origin.git("reset", "--hard", base)
    assert clones.held(fetched(checkouts, lease_on(queue)), [base, head]) == [base]
    folder = fetched(checkouts, lease_on(queue, proposal=Proposal(base=base, head=head)))
    assert clones.held(folder, [base, head]) == [base, head]


def test_source_needs_the_runners_own_live_lease_on_a_job_that_has_one(queue, origin, app, token):
    def status(lease, token=token, have=()):
        headers, body = {"Authorization": f"Bearer {token}"}, {"lease": lease, "have": have}
        return app.test_client().post("/runner/v1/source", json=body, headers=headers).status_code

    lease = lease_on(queue)
    assert status(lease, create_token(queue.engine, "other")) == status("unknown") == 409
    assert status(lease, have=["--all"]) == 422
    queue.cancel("a")
    assert status(lease) == 409
    assert status(lease_on(queue, source=None)) == 404
    assert origin.fetches == 0


def test_a_slow_clone_holds_no_request_and_is_made_once(queue, origin, checkouts):
    origin.fetched.clear()
    lease = lease_on(queue)
    assert [list(checkouts.server.source(SourceRequest(lease=lease))) for _ in range(3)] == [[], [], []]
    origin.fetched.set()
    assert git(fetched(checkouts, lease), "rev-parse", "HEAD") == origin.git("rev-parse", "HEAD")
    assert origin.fetches == 1


@pytest.mark.parametrize(
    ("error", "said"),
    [(SourceError("It is gone."), "It is gone."), (KeyError("/srv"), "The server could not prepare the repository.")],
)
def test_a_failure_arrives_as_a_sentence_that_may_be_published(queue, origin, checkouts, error, said):
    origin.error = error
    with pytest.raises(SourceError) as raised:
        fetched(checkouts, lease_on(queue))
    assert str(raised.value) == said


def test_a_server_that_sends_no_source_is_not_waited_for(queue, token, stop, tmp_path):
    with serving(app_of()) as url, pytest.raises(SourceError, match="did not send the repository"):
        fetched(Checkouts(HttpSource(url, token, stop), tmp_path / "clones", 1, stop), "lease")


def test_the_runner_has_a_size_limit_of_its_own(queue, origin, checkouts):
    origin.commit(data=noise(1100))
    with pytest.raises(SourceError, match="larger than the 1 MB"):
        fetched(checkouts, lease_on(queue))
    assert list(checkouts.cache.glob("*.git")) == []


def test_keys_share_nothing_and_an_old_clone_goes_unless_it_is_in_use(queue, checkouts):
    lease = lease_on(queue)
    idle = fetched(checkouts, lease, Source(key="../idle"))
    with checkouts.open(lease, Source(key="busy")) as busy:
        for stamp in checkouts.cache.glob("*.use"):
            os.utime(stamp, (0, 0))
        new = fetched(checkouts, lease)
    assert len({idle, busy, new}) == 3
    assert set(checkouts.cache.glob("*.git")) == {busy, new}


def test_the_least_recently_used_clone_makes_room(tmp_path):
    for age in range(3):
        (packs := tmp_path / f"{age}.git/objects/pack").mkdir(parents=True)
        (packs / "a.pack").write_bytes(bytes(4 * clones.MB))
        clones.reading(tmp_path / f"{age}.git").release()
        used_at = (tmp_path / f"{age}.git.use").stat().st_mtime - age
        os.utime(tmp_path / f"{age}.git.use", (used_at, used_at))
    clones.evict(tmp_path, most_mb=1)
    assert {folder.name for folder in tmp_path.glob("*.git")} == {"0.git", "1.git"}


def test_a_job_fetches_once_and_its_milestone_outlasts_later_steps(queue, origin, checkouts, url, token, stop):
    def search(job, progress, checkout):
        assert checkout() == checkout()
        progress(Milestone("8 commits are left"))
        progress("Building")
        eventually(lambda: queue.status("a", JOB.digest).sentence == "A run is under way. 8 commits are left.", 30)
        return RESULT

    queue.submit("a", JOB.but(source=SOURCE))
    with ThreadPoolExecutor() as pool:
        pool.submit(Worker(HttpSource(url, token, stop), CPU, search, stop, checkouts.open).work)
        result = eventually(lambda: queue.status("a", JOB.digest).results.get("replay"))
        stop.set()
    assert (result, origin.fetches) == (RESULT, 1)
