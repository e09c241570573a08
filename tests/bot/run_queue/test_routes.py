import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.database.settings import DatabaseSettings
from bot.run_queue.queue import RunQueue
from bot.run_queue.routes import MAX_LONG_POLLS, runner_routes
from bot.run_queue.tokens import create_token, revoke_token
from bot.runner.protocol import MAX_RESULT_BYTES
from tests.support.runners import CPU, JOB, RESULT, RUN, app_of, eventually

MACHINE = {"host": "small"}


def poster(queue):
    app, token = app_of(runner_routes(queue)), create_token(queue.engine, "r")

    def post(verb, body, authorization=f"Bearer {token}"):
        data = body if isinstance(body, bytes) else json.dumps(body)
        return app.test_client().post(f"/runner/v1/{verb}", data=data, headers={"Authorization": authorization})

    return post


@pytest.fixture
def post(quick_queue):
    return poster(quick_queue)


@pytest.fixture
def lease(quick_queue, post):
    quick_queue.submit("a", JOB)
    return post("claim", MACHINE).json["lease"]


def test_version_1_of_the_protocol_as_documented(quick_queue, post):
    assert post("claim", MACHINE).status_code == 204
    quick_queue.submit("a", JOB)
    offer = post("claim", {"host": "big", "version": "0.1.0", "gpus": ["H100"], "from_a_later_release": 1}).json
    assert (set(offer), offer["job"]["script"]) == ({"lease", "heartbeat_seconds", "job"}, JOB.script)
    assert post("release", {"lease": offer["lease"]}).status_code == 204
    assert post("heartbeat", {"lease": offer["lease"]}).status_code == 409

    lease = post("claim", MACHINE).json["lease"]
    assert post("heartbeat", {"lease": lease, "step": "Building"}).status_code == 204
    result = {"format": 1, "verdict": "inconclusive", "reason": "Why."}
    assert post("result", {"lease": offer["lease"], "result": result}).status_code == 409
    assert post("result", {"lease": lease, "result": result}).status_code == 204
    assert quick_queue.status("a", JOB.digest).results["replay"].reason == "Why."


@pytest.mark.parametrize("verb", ["claim", "heartbeat", "release", "result"])
def test_every_route_needs_a_live_token(quick_queue, post, lease, verb):
    body = {**MACHINE, "lease": lease, "result": RESULT.model_dump(mode="json")}
    for authorization in ("", "Bearer", "Bearer wrong", "Bearer é", "Basic cjpy"):
        assert post(verb, body, authorization).status_code == 401
    revoke_token(quick_queue.engine, "r")
    assert post(verb, body).json == {"error": "The runner token is unknown or revoked."}
    assert quick_queue.status("a", JOB.digest).running == ("replay",)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"verdict": "wontfix"}, 422),
        ({"format": 2}, 422),
        ({"reason": "x" * 10_001}, 422),
        ({"runs": [RUN.model_dump()] * 1001}, 422),
        ({"runs": [RUN.model_dump() | {"seconds": float("nan")}]}, 422),
        ({"runs": [RUN.model_dump() | {"attempts": -1}]}, 422),
        ({"minimized": "x" * MAX_RESULT_BYTES}, 413),
    ],
)
def test_an_implausible_result_is_refused_and_the_lease_stands(quick_queue, post, lease, change, status):
    response = post("result", {"lease": lease, "result": RESULT.model_dump(mode="json") | change})
    assert (response.status_code, set(response.json)) == (status, {"error"})
    assert quick_queue.status("a", JOB.digest).running == ("replay",)


@pytest.mark.parametrize("body", [b"", b"\xff", b"[]", b"[" * 10_000, b'{"host": "a\\u0000"}', b'{"host": "a\\n"}'])
def test_a_malformed_claim_is_refused(quick_queue, post, body):
    assert post("claim", body).status_code == 422
    assert quick_queue.fleet().runners == ()


def test_nul_in_a_result_is_replaced(quick_queue, post, lease):
    post("result", {"lease": lease, "result": {"verdict": "inconclusive", "reason": "a\x00b"}})
    assert quick_queue.status("a", JOB.digest).results["replay"].reason == "a\ufffdb"


def test_long_polls_are_capped_and_end_without_a_lease_when_work_arrives(quick_queue):
    waiting = []

    class WatchedQueue(RunQueue):
        wait_seconds = 1000

        def wait_for_work(self, machine):
            waiting.append(machine)
            super().wait_for_work(machine)

    post = poster(WatchedQueue(quick_queue.engine, lambda *_: None, DatabaseSettings()))
    with ThreadPoolExecutor(MAX_LONG_POLLS) as pool:
        polls = [pool.submit(post, "claim", MACHINE) for _ in range(MAX_LONG_POLLS)]
        try:
            eventually(lambda: len(waiting) == MAX_LONG_POLLS)
            assert post("claim", MACHINE).headers["Retry-After"] == "5"
        finally:
            quick_queue.submit("a", JOB)  # as if on another server, which cannot wake these threads
        assert {poll.result().status_code for poll in polls} == {204}
    assert post("claim", MACHINE).json["job"]["script"] == JOB.script


def test_a_wait_for_work_ends_when_stopped(quick_queue, monkeypatch):
    monkeypatch.setattr(RunQueue, "wait_seconds", 1000)
    stop = threading.Event()
    waiter = threading.Thread(target=quick_queue.wait_for_work, args=(CPU, stop), daemon=True)
    waiter.start()
    stop.set()
    waiter.join(60)
    assert not waiter.is_alive()
