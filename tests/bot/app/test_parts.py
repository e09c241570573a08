import time
from datetime import UTC, datetime

import pytest

from bot.app.pacing import Pacer
from bot.app.tasks.redelivery import missed
from bot.github.app import Delivery
from bot.triage.results import merge_results
from bot.triage.state import IssueState
from classifiers.errors import TriageError
from repro_runner.result import Boundary, Result, Run
from tests.support.runners import RUN, Clock

BROKE, MENDED = Boundary(package="jax", version="1"), Boundary(package="jax", version="2")


def test_a_search_that_saw_nothing_becomes_a_note():
    results = {
        "replay": Result(verdict="reproduced", reason="Seen."),
        "bisect": Result(verdict="inconclusive", reason="No index."),
    }
    merged = merge_results(results, ["replay", "bisect"])
    assert (merged.verdict, merged.notes) == ("reproduced", ("The bisection: No index.",))


def test_a_later_run_that_still_fails_takes_back_an_earlier_fix():
    results = {
        "bisect": Result(verdict="fixed", reason="Fixed.", first_bad=BROKE, first_fixed=MENDED),
        "replay": Result(verdict="reproduced", reason="Back again.", runs=(RUN.but(role="latest"),)),
    }
    merged = merge_results(results, ["bisect", "replay"])
    assert (merged.verdict, merged.first_bad, merged.first_fixed) == ("reproduced", BROKE, None)
    assert merge_results(results, ["replay", "bisect"]).first_fixed == MENDED


def test_a_failure_that_was_seen_on_the_latest_release_is_not_undone_by_a_later_pass_there():
    def on_latest(verdict, outcome, version="2"):
        run = Run(role="latest", versions={"jax": version}, device="cpu", outcome=outcome)
        return Result(verdict=verdict, reason=verdict, runs=(run,))

    results = {"replay": on_latest("reproduced", "same-failure"), "experiment": on_latest("fixed", "passed")}
    assert merge_results(results, list(results)).verdict == "reproduced"
    results["watch"] = on_latest("fixed", "passed", version="3")
    assert merge_results(results, list(results)).verdict == "fixed"


def test_only_deliveries_that_never_had_an_answer_are_asked_for_again():
    newest_first = [("mended", 202), ("twice", 503), ("bad", 400), ("timeout", None), ("twice", 0), ("mended", 502)]
    attempts = [
        Delivery(id=number, guid=guid, status_code=status, delivered_at=datetime.now(UTC))
        for number, (guid, status) in enumerate(newest_first)
    ]
    assert [attempt.guid for attempt in missed(attempts)] == ["timeout", "twice"]


def test_writes_are_paced_for_each_installation_by_the_minute_and_the_hour(engine, monkeypatch):
    pacer, clock, written = Pacer(engine, interval=1), Clock(), []
    monkeypatch.setattr(time, "time", clock)
    started = clock.now
    for _ in range(400):
        while pacer.may_write(1):
            for method in ("GET", "POST", "POST", "PATCH"):
                pacer.count(1, method)
            written += [clock.now - started] * 3
        assert pacer.may_write(2)
        clock.now += 10
        pacer.forget_old_writes()
    assert written[:6] == [0] * 6
    assert 30 < max(sum(start <= each < start + 60 for each in written) for start in set(written)) <= 80
    assert 450 < max(sum(start <= each < start + 3600 for each in written) for start in set(written)) <= 500
    assert written[-1] > 3600

    pacer.pause(1, 60)
    pacer.pause(1, 5)
    assert (pacer.paused_for(1), pacer.paused_for(2)) == (60, 0)


def test_a_newer_releases_record_is_refused():
    with pytest.raises(TriageError, match="newer release"):
        IssueState.load('{"format": 2}')
