"""A real `triage runner` process, with the real sandbox and the installed packages."""

import os
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest

from bot.operator.overview import read_job
from bot.run_queue.local import work_locally
from classifiers.facts import Environment
from classifiers.failures.failure import Failure
from classifiers.symptom.symptom import Symptom
from repro_runner.job import Job
from tests.support.runners import eventually
from tests.support.tools import TRIAGE, require_program

SLOW_FAILURE = Job(
    script="import os, numpy\nos.system('sleep 2')\nraise ValueError('the widget is bent')",
    modules=("numpy",),
    symptom=Symptom(failure=Failure(kind="exception", name="ValueError", message="the widget is bent")),
)
ENDLESS = SLOW_FAILURE.model_copy(update={"script": SLOW_FAILURE.script.replace("sleep 2", "sleep 100")})


@pytest.fixture
def start_runner(url, token, tmp_path):
    require_program("bwrap")
    started = []

    def start(**variables):
        given = {"TRIAGE_HOME": str(tmp_path / "runner"), "TRIAGE_RUNNER_TOKEN": token, "TRIAGE_INDEX_URL": "none"}
        started.append(subprocess.Popen([TRIAGE, "runner", "--server", url], env=os.environ | given | variables))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def sleeper_under(runner):
    """The script's own child, which shows that the job is half done."""
    assert runner.poll() is None
    with suppress(psutil.NoSuchProcess):
        return next((child for child in psutil.Process(runner.pid).children(True) if child.name() == "sleep"), None)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def result_of(queue, job, seconds=120):
    return eventually(lambda: queue.status("a", job.digest).results.get("replay"), seconds)


def test_a_runner_killed_mid_job_loses_nothing(queue, start_runner):
    queue.submit("a", SLOW_FAILURE)
    first = start_runner()
    eventually(lambda: sleeper_under(first))
    first.kill()
    first.wait()

    def taken_back():
        queue.clock.now += 1
        queue.maintain()
        return queue.status("a", SLOW_FAILURE.digest).queued

    eventually(taken_back)
    start_runner()
    result = result_of(queue, SLOW_FAILURE)
    assert (result.verdict, read_job(queue.engine, 1).row.attempts) == ("reproduced", 2)
    assert "the widget is bent" in result.runs[0].output


def test_a_stopped_runner_hands_its_job_back_and_leaves_nothing_running(queue, start_runner, token):
    queue.submit("a", ENDLESS)
    runner = start_runner()
    sleeper = eventually(lambda: sleeper_under(runner))
    sandbox = next(parent for parent in sleeper.parents() if parent.ppid() == runner.pid)
    assert token not in str([sandbox.environ(), sandbox.cmdline()])
    runner.terminate()
    assert runner.wait(60) == 0
    row = read_job(queue.engine, 1).row
    assert (row.state, row.attempts) == ("queued", 0)
    eventually(lambda: has_ended(sleeper), 60)


def test_a_runner_without_a_sandbox_takes_no_job(queue, start_runner, tmp_path, capfd):
    queue.submit("a", SLOW_FAILURE)
    assert start_runner(PATH=str(tmp_path)).wait(120) == 1
    assert "triage: The sandbox needs bubblewrap" in capfd.readouterr().err
    assert queue.status("a", SLOW_FAILURE.digest).queued == ("replay",)


def test_the_runner_inside_the_server_keeps_to_the_machines_limits(queue, stop, tmp_path, monkeypatch):
    require_program("bwrap")
    monkeypatch.setenv("TRIAGE_INDEX_URL", "none")
    monkeypatch.setenv("TRIAGE_LIMITS__RUN_SECONDS", "1")
    queue.submit("a", ENDLESS)
    runner = threading.Thread(target=work_locally, args=(queue, tmp_path / "runner", stop))
    runner.start()
    result = result_of(queue, ENDLESS)
    stop.set()
    runner.join()
    assert (result.verdict, result.runs[0].outcome) == ("inconclusive", "limit")


@pytest.mark.gpu
def test_a_separate_runner_serves_a_gpu_job(queue, start_runner):
    usual, other = (
        Failure(kind="exception", name="JaxRuntimeError", message=f"RESOURCE_EXHAUSTED: {wording} 149.01GiB.")
        for wording in ("Out of memory while trying to allocate", "Failed to allocate request for")
    )
    job = Job(
        script="import jax.numpy as jnp\nprint(jnp.ones((200000, 200000)).sum())",
        modules=("jax",),
        environment=Environment(device="gpu"),
        symptom=Symptom(failure=usual, other_failures=(other,)),
        device="gpu",
    )
    queue.submit("a", job)
    start_runner()
    result = result_of(queue, job, seconds=280)
    assert queue.fleet().runners[0].gpus
    assert (result.runs[0].device, result.runs[0].outcome) == ("gpu", "same-failure"), result
    assert "RESOURCE_EXHAUSTED" in result.runs[0].output
    assert result.verdict == "reproduced", result.reason
