"""The work loop against the real routes and queue. Only the job's body is scripted, to pause it at a chosen step."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from flask import request
from sqlalchemy import update

from bot.database.tables import run_jobs
from bot.operator.overview import read_job
from bot.run_queue.local import LocalSource
from bot.run_queue.queue import RunQueue
from bot.run_queue.tokens import revoke_token
from bot.runner import attempt
from bot.runner.client import HttpSource
from bot.runner.worker import Worker
from classifiers.errors import TriageError
from repro_runner.job import Job, Limits
from tests.support.runners import CPU, JOB, RESULT, RUN, eventually, serving


class PausedJob:
    """Reports progress until it is allowed to finish."""

    def __init__(self):
        self.started, self.proceed, self.ended = threading.Event(), threading.Event(), threading.Event()
        self.calls = 0

    def __call__(self, job, progress, checkout):
        self.calls += 1
        self.started.set()
        try:
            while not self.proceed.wait(0.02):
                progress("Building\njax")
            return RESULT
        finally:
            self.ended.set()


@pytest.fixture
def start(stop):
    with ThreadPoolExecutor() as pool:
        yield lambda source, execute: pool.submit(Worker(source, CPU, execute, stop).work)
        stop.set()


@pytest.fixture(params=["remote", "local"])
def source(request, queue, stop):
    if request.param == "local":
        return LocalSource(queue, stop)
    return HttpSource(request.getfixturevalue("url"), request.getfixturevalue("token"), stop)


def result_of(queue, job=JOB, subject="a"):
    return eventually(lambda: queue.status(subject, job.digest).results.get("replay"))


def test_a_job_sends_its_steps_and_then_its_result(queue, source, start):
    paused = PausedJob()
    start(source, paused)
    queue.submit("a", JOB)
    eventually(lambda: read_job(queue.engine, 1).row.step == "Building jax")
    paused.proceed.set()
    assert result_of(queue) == RESULT


def test_a_cancelled_job_ends_at_its_next_step_and_the_runner_goes_on(queue, source, start):
    paused = PausedJob()
    queue.submit("a", JOB)
    start(source, paused)
    paused.started.wait()
    queue.cancel("a")
    paused.ended.wait()
    paused.proceed.set()
    queue.submit("b", JOB)
    assert result_of(queue, subject="b") == RESULT
    assert queue.status("a", JOB.digest).results == {}


def test_a_result_that_arrives_as_the_runner_stops_is_not_trusted(queue, source, start, stop):
    def signalled_along_with_the_runner(job, progress, checkout):
        stop.set()
        return RESULT

    queue.submit("a", JOB)
    start(source, signalled_along_with_the_runner).result()
    row = read_job(queue.engine, 1).row
    assert (row.state, row.attempts, row.result) == ("queued", 0, None)


def test_a_fault_in_the_runner_is_inconclusive_and_its_text_stays_private(queue, source, start):
    def broken(job, progress, checkout):
        raise KeyError("/home/operator")

    queue.submit("a", JOB)
    start(source, broken)
    result = result_of(queue)
    assert (result.verdict, "KeyError" in result.reason, "operator" in result.reason) == ("inconclusive", True, False)


def test_huge_and_ill_formed_logs_do_not_cost_the_verdict(queue, source, start):
    run = RUN.model_copy(update={"output": "head\ud800" + "é" * 2**21 + "tail"})
    queue.submit("a", JOB)
    start(source, lambda *_: RESULT.model_copy(update={"runs": (run, run, RUN)}))
    result = result_of(queue)
    cut = result.runs[0].output
    assert (result.verdict, cut[:5], cut[-4:], result.runs[2]) == ("reproduced", "head\ufffd", "tail", RUN)
    assert "[cut to fit]" in cut


def test_a_result_that_the_server_refuses_still_ends_the_job(queue, url, token, start, stop):
    queue.submit("a", JOB)
    start(HttpSource(url, token, stop), lambda *_: RESULT.model_copy(update={"reason": "x" * 20_000}))
    assert result_of(queue).reason == "The server could not accept the runner's result."


def test_a_job_from_a_newer_release_is_not_run(queue, start, stop):
    queue.submit("a", JOB)
    with queue.engine.begin() as connection:
        connection.execute(update(run_jobs).values(job='{"format": 2, "script": ""}'))
    start(LocalSource(queue, stop), lambda *_: RESULT)
    assert "needs an upgrade" in result_of(queue).reason


def test_a_stuck_job_is_left_behind(queue, start, stop, monkeypatch):
    monkeypatch.setattr(attempt, "OVERTIME_SECONDS", -1)
    job = Job(script="stuck", limits=Limits(job_seconds=1))
    queue.submit("a", job)
    start(LocalSource(queue, stop), lambda *_: stop.wait())
    assert "got stuck" in result_of(queue, job).reason


def test_a_result_outlives_a_restart_of_the_server(queue, app, token, start, stop, caplog):
    paused = PausedJob()
    queue.submit("a", JOB)
    with serving(app) as url:
        start(HttpSource(url, token, stop), paused)
        paused.started.wait()
    eventually(lambda: "A heartbeat failed" in caplog.text)
    paused.proceed.set()
    eventually(lambda: "Trying again" in caplog.text)
    with serving(app, port=int(url.rpartition(":")[2])):
        assert (result_of(queue), paused.calls) == (RESULT, 1)
        stop.set()


def test_a_result_outlives_a_confused_proxy(queue, app, token, start, stop):
    faults = [502, 404, 200]

    @app.before_request
    def proxy():
        return ("Not the server", faults.pop()) if request.path.endswith("/result") and faults else None

    queue.submit("a", JOB)
    with serving(app) as url:
        start(HttpSource(url, token, stop), lambda *_: RESULT)
        assert (result_of(queue), faults) == (RESULT, [])
        stop.set()


def test_the_local_runner_outlives_a_database_fault(queue, start, stop):
    faults = [ConnectionError()]

    def announce(*_):
        if faults:
            raise faults.pop()

    queue.claim("other", CPU)
    queue.submit("a", JOB)
    start(LocalSource(RunQueue(queue.engine, announce, clock=queue.clock), stop), lambda *_: RESULT)
    assert (result_of(queue), faults) == (RESULT, [])


def test_revoking_the_token_stops_the_runner_and_its_job(queue, url, token, start, stop):
    paused = PausedJob()
    queue.submit("a", JOB)
    working = start(HttpSource(url, token, stop), paused)
    paused.started.wait()
    revoke_token(queue.engine, "r")
    with pytest.raises(TriageError, match="revoked"):
        working.result()
    assert paused.ended.wait(60)
