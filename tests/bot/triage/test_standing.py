import pytest

from bot.triage.results import merge_results
from bot.triage.standing import Standing, standing_result
from repro_runner.result import Result
from tests.support.runners import RUN


def result(verdict, *roles, **fields):
    return Result(verdict=verdict, reason=f"It is {verdict}.", runs=[RUN.but(role=it) for it in roles], **fields)


FIXED, FAILS = result("fixed", "reported", "latest"), result("reproduced", "reported", "latest")
ON_MAIN = result("reproduced", "reported", "latest", "main", fixed_on_main=True)


@pytest.mark.parametrize(
    ("earlier", "later", "is_replaced"),
    [
        (FAILS, FIXED, True),
        (FIXED, FAILS, True),
        (FAILS, result("not-reproduced", "reported"), True),
        (FAILS, result("inconclusive", "reported", "latest"), False),
        (FAILS, result("not-run"), False),
        (FIXED, result("reproduced", "reported"), False),
        (ON_MAIN, FAILS, False),
        (ON_MAIN, result("reproduced", "reported", "latest", "main"), True),
        (ON_MAIN, FIXED, True),
        (result("inconclusive", "reported"), result("inconclusive"), False),
        (result("inconclusive", "reported"), result("inconclusive", "latest"), True),
        (result("inconclusive"), result("not-run"), True),
    ],
)
def test_only_new_evidence_replaces_a_verdict(earlier, later, is_replaced):
    assert standing_result([earlier, later]).but(notes=()) == (later if is_replaced else earlier)


def test_only_the_last_run_that_showed_less_is_mentioned():
    kept = standing_result([standing_result([FAILS, result("inconclusive")]), result("not-run")])
    (note,) = kept.notes
    assert note.endswith("It is not-run.")


def test_a_watch_that_could_not_try_main_leaves_it_fixed_there():
    assert merge_results({"replay": ON_MAIN, "watch": FAILS}, ["replay", "watch"]).fixed_on_main


def test_a_standing_that_an_issue_quotes_is_not_ours():
    line = Standing.of(FIXED).line
    assert Standing.in_comment(f"Fixed.{line}\r\n") == Standing.of(FIXED)
    assert Standing.in_comment(f"```{line}\n```") is None
