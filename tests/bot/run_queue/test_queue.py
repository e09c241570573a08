from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from bot.database.tables import run_jobs
from bot.operator.overview import read_job
from bot.run_queue.job_table import DAY
from bot.run_queue.queue import RunQueue
from classifiers.facts import Environment
from repro_runner.job import FEATURES, Job
from repro_runner.result import not_run
from tests.support.runners import CPU, GPU, GPU_REPORT, JOB, RESULT

BISECT = JOB.model_copy(update={"task": "bisect"})


def pass_time(queue, seconds):
    queue.clock.now += seconds
    queue.maintain()


def complete(queue, subject, job=JOB, result=RESULT):
    queue.submit(subject, job)
    assert queue.finish("r", queue.claim("r", CPU).lease, result)


def test_a_job_goes_from_queued_to_running_to_a_result(queue, changes):
    assert queue.claim("r", CPU) is None
    queue.submit("a", JOB)
    assert queue.status("a", JOB.digest).sentence == "A run is queued."
    offer = queue.claim("r", CPU)
    assert Job.model_validate(offer.job) == JOB
    assert queue.status("a", JOB.digest).running == ("replay",)
    assert changes == []

    assert queue.finish("r", offer.lease, RESULT)
    status = queue.status("a", JOB.digest)
    assert (status.results, status.pending, status.sentence) == ({"replay": RESULT}, (), "")
    assert changes == ["a"]
    assert queue.status("a", "another digest").results == queue.status("b", JOB.digest).results == {}


def test_a_pending_job_is_not_doubled_and_a_finished_one_can_run_again(queue):
    assert [queue.submit("a", job) for job in (JOB, JOB, BISECT)] == [True, False, True]
    offer = queue.claim("r", CPU)
    assert not queue.submit("a", JOB)
    queue.finish("r", offer.lease, RESULT)
    complete(queue, "a", result=RESULT.but(reason="Newer."))
    status = queue.status("a", JOB.digest)
    assert (status.results["replay"].reason, status.queued) == ("Newer.", ("bisect",))


def test_verdicts_go_before_searches_and_background_work_goes_last(queue):
    queue.submit("a", Job(script="background"), background=True)
    queue.submit("b", Job(script="search", task="minimize"))
    queue.submit("c", Job(script="promoted"), background=True)
    queue.submit("d", Job(script="verdict"))
    queue.submit("c", Job(script="promoted"))
    queue.submit("d", Job(script="verdict"), background=True)
    assert [queue.claim("r", CPU).job["script"] for _ in range(4)] == ["promoted", "verdict", "search", "background"]


def test_racing_servers_hand_each_job_out_once(queue):
    servers = [RunQueue(queue.engine, lambda *_: None) for _ in range(4)]

    def submit_and_claim(server):
        for number in range(10):
            server.submit(str(number), Job(script=str(number)))
        return [offer.job["script"] for offer in iter(lambda: server.claim("r", CPU), None)]

    with ThreadPoolExecutor(4) as pool:
        claimed = [script for scripts in pool.map(submit_and_claim, servers) for script in scripts]
    assert sorted(claimed) == list("0123456789")


def test_heartbeats_keep_a_lease_and_silence_loses_it(queue):
    queue.submit("a", JOB)
    first = queue.claim("r", CPU)
    for _ in range(3):
        pass_time(queue, 50)
        assert queue.heartbeat("r", first.lease, "building")
    assert queue.claim("other", GPU) is None

    pass_time(queue, 61)
    second = queue.claim("other", GPU)
    assert not queue.heartbeat("r", first.lease, "")
    assert not queue.finish("r", first.lease, not_run("Stale."))
    assert not queue.finish("r", second.lease, not_run("Not its lease."))
    assert queue.finish("other", second.lease, RESULT)
    assert queue.status("a", JOB.digest).results == {"replay": RESULT}


def test_a_job_that_kills_its_runners_is_offered_again_three_times(queue, changes):
    complete(queue, "judged before")
    for subject in ("judged before", "new"):
        queue.submit(subject, JOB)
        for _ in range(4):
            changes.clear()
            offer = queue.claim("r", CPU)
            pass_time(queue, 61)
        assert queue.claim("r", CPU) is None
        assert not queue.finish("r", offer.lease, RESULT)
        assert subject in changes
    assert queue.status("judged before", JOB.digest).results == {"replay": RESULT}
    given_up = queue.status("new", JOB.digest).results["replay"]
    assert given_up.verdict == "inconclusive"
    assert "4 attempts" in given_up.reason


def test_handing_a_job_back_costs_no_attempt(queue):
    queue.submit("a", JOB)
    for _ in range(5):
        lease = queue.claim("r", CPU).lease
        assert queue.release("r", lease)
        assert not queue.release("r", lease)
    queue.claim("r", CPU)
    pass_time(queue, 61)
    assert queue.status("a", JOB.digest).queued == ("replay",)


def test_a_restarted_server_lets_runners_come_back_before_it_takes_their_jobs(queue, clock):
    queue.submit("a", JOB)
    offer = queue.claim("r", CPU)
    clock.now += 3600
    restarted = RunQueue(queue.engine, lambda *_: None, clock=clock)
    pass_time(restarted, 30)
    assert restarted.finish("r", offer.lease, RESULT)


def test_a_repeated_result_is_acknowledged_but_counts_once(queue, changes):
    queue.claim("r", CPU)
    queue.submit("a", JOB)
    lease = queue.claim("r", CPU).lease
    assert queue.finish("r", lease, RESULT)
    assert queue.finish("r", lease, not_run("Second thoughts."))
    assert (queue.status("a", JOB.digest).results, changes) == ({"replay": RESULT}, ["a"])


def test_a_result_and_its_announcement_are_one_transaction(queue):
    def announce(connection, _):
        assert connection.scalar(select(run_jobs.c.verdict)) == "reproduced"
        raise ConnectionError

    queue.submit("a", JOB)
    lease = queue.claim("r", CPU).lease
    with pytest.raises(ConnectionError):
        RunQueue(queue.engine, announce).finish("r", lease, RESULT)
    assert queue.status("a", JOB.digest).results == {}
    assert queue.finish("r", lease, RESULT)


def test_cancelling_stops_all_but_the_kept_script(queue):
    edited = Job(script="edited")
    for subject, job in [("a", JOB), ("a", BISECT), ("a", edited), ("b", JOB)]:
        queue.submit(subject, job)
    lease = queue.claim("r", CPU).lease
    queue.cancel("a", keep_digest=edited.digest)
    assert not queue.heartbeat("r", lease, "")
    assert not queue.finish("r", lease, RESULT)
    assert queue.status("a", JOB.digest).pending == ()
    assert queue.status("a", edited.digest).pending == queue.status("b", JOB.digest).pending == ("replay",)
    queue.cancel("a")
    assert queue.status("a", edited.digest).pending == ()


def test_forgetting_takes_the_prefix_literally(queue):
    for subject in ("a_/1", "a_/2", "ab/1", "A_/1"):
        complete(queue, subject)
    queue.forget("a_/")
    with queue.engine.connect() as connection:
        assert set(connection.scalars(select(run_jobs.c.subject))) == {"ab/1", "A_/1"}


def test_a_gpu_report_waits_a_while_for_a_gpu_runner_and_then_takes_a_cpu(queue, changes):
    queue.claim("gpu", GPU)
    queue.submit("a", GPU_REPORT)
    assert queue.claim("cpu", CPU) is None
    assert "no runner" not in queue.status("a", GPU_REPORT.digest).sentence

    pass_time(queue, 120)
    assert queue.claim("cpu", CPU) is None
    pass_time(queue, 1)
    assert queue.status("a", GPU_REPORT.digest).sentence == "A run is queued, but no runner with a GPU is online."
    assert changes == ["a"]

    pass_time(queue, 30 * 60)
    assert queue.claim("cpu", CPU).job["script"] == GPU_REPORT.script
    assert changes == ["a", "a"]


def test_a_job_that_demands_a_gpu_never_takes_a_cpu(queue):
    queue.submit("a", Job(script="gpu", device="gpu"))
    queue.submit("b", GPU_REPORT)
    assert queue.claim("cpu", CPU).job["script"] == GPU_REPORT.script
    assert queue.claim("cpu", CPU) is None
    assert queue.claim("gpu", GPU).job["script"] == "gpu"


def test_the_first_runner_to_arrive_is_announced_to_every_waiting_subject(queue, changes):
    queue.submit("a", JOB)
    queue.submit("b", BISECT)
    status = queue.status("b", JOB.digest)
    assert status.sentence == "A bisection is queued, but no runner is online."
    queue.claim("r", CPU)
    assert changes == ["a", "b"]
    assert "no runner" not in queue.status("b", JOB.digest).sentence


def test_a_job_that_no_runner_takes_is_given_up_after_a_week(queue, changes):
    queue.submit("a", JOB)
    pass_time(queue, 6 * DAY)
    assert changes == []
    pass_time(queue, 2 * DAY)
    assert queue.status("a", JOB.digest).results == {"replay": not_run("No runner could do this job in 7 days.")}
    assert changes == ["a"]


def test_a_fault_sends_a_job_back_behind_the_others_at_no_cost_until_a_week_has_passed(queue):
    queue.submit("1/a", JOB)
    for delay in (2, 4, 8, 16, 32, 64):
        assert queue.release("r", queue.claim("r", CPU).lease, "The disk is full.")
        queue.clock.now += delay - 1
        assert queue.claim("r", CPU) is None
        queue.clock.now += 1
    assert queue.status("1/a", JOB.digest).sentence == "A run is queued."
    queue.release("r", queue.claim("r", CPU).lease, "The disk is full.")
    assert [runner.fault for runner in queue.fleet().runners] == ["The disk is full."]
    complete(queue, "1/b")
    assert [runner.fault for runner in queue.fleet().runners] == [None]

    queue.clock.now += 8 * DAY
    queue.release("r", queue.claim("r", CPU).lease, "The disk is full.")
    queue.maintain()
    assert queue.status("1/a", JOB.digest).results == {"replay": not_run("No runner could do this job in 7 days.")}


def test_installations_share_the_runners_time(queue):
    for number in range(6):
        queue.submit(f"1/{number}", Job(script="long"))
    for number in range(4):
        queue.submit(f"2/{number}", Job(script="short", task="bisect"))
    order = []
    while offer := queue.claim("r", CPU):
        order.append(offer.job["script"])
        queue.clock.now += {"long": 25, "short": 10}[order[-1]]
        queue.finish("r", offer.lease, RESULT)
    assert order[:6] == ["long", "short", "short", "short", "long", "short"]


def test_an_installation_with_a_runner_lets_one_with_none_go_first(queue):
    complete(queue, "2/0")
    for subject in ("1/1", "1/2", "2/1"):
        queue.submit(subject, Job(script=subject))
    assert [queue.claim(name, CPU).job["script"] for name in "xyz"] == ["1/1", "2/1", "1/2"]


def test_logs_expire_long_before_verdicts(queue):
    complete(queue, "a")
    pass_time(queue, 29 * DAY)
    assert read_job(queue.engine, 1).result == RESULT
    pass_time(queue, 2 * DAY)
    kept = read_job(queue.engine, 1)
    assert (kept.job, kept.result.verdict, kept.result.runs[0].output) == (None, "reproduced", "")
    assert queue.fleet().runners == ()
    pass_time(queue, 365 * DAY)
    assert read_job(queue.engine, 1) is None


def test_a_script_that_is_not_valid_text_can_be_queued(queue):
    job = Job(script="print('\ud800\x00')")
    queue.submit("a", job)
    assert queue.claim("r", CPU).job["script"] == "print('\ufffd\ufffd')"
    assert queue.status("a", job.digest).running == ("replay",)


def test_a_job_goes_only_to_a_runner_that_names_its_features(queue):
    class Demanding(Job):
        features = property(lambda _: frozenset({"sorcery"}))

    queue.submit("a", Demanding(script="print(3)"))
    queue.submit("b", JOB)
    assert queue.claim("old", CPU).job["script"] == JOB.script
    assert queue.claim("old", CPU) is None
    assert queue.claim("new", CPU.but(features=("sorcery",))).job["script"] == "print(3)"


def test_a_report_about_several_gpus_goes_to_the_runner_with_the_most_that_it_can_use(queue):
    def machine(count, features=FEATURES):
        return GPU.but(gpus=GPU.gpus * count, features=features)

    job = Job(script="jax.pmap(f)(x)", environment=Environment(device="gpu", device_count=4))
    queue.claim("two", machine(2))
    queue.submit("a", job)
    assert queue.claim("one", machine(1)) is None
    assert queue.claim("released", machine(8, features=())) is None
    assert queue.claim("two", machine(2)).job["script"] == job.script

    queue.claim("eight", machine(8))
    queue.submit("b", job)
    assert queue.claim("another two", machine(2)) is None
    assert queue.claim("four", machine(4)).job["script"] == job.script


def test_a_milestone_is_announced_at_most_once_a_minute(queue, clock, changes):
    queue.submit("a", BISECT)
    lease = queue.claim("r", CPU).lease
    changes.clear()
    for seconds, milestone in [(0, "Eight."), (30, "Four."), (30, "Two."), (60, "Two.")]:
        clock.now += seconds
        queue.heartbeat("r", lease, "", milestone)
    assert (changes, queue.status("a", BISECT.digest).sentence) == (["a", "a"], "A bisection is under way. Two.")
