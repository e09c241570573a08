"""The line that the table shows for a run, and the changes that are worth showing."""

import pytest

from classifiers.projects.project import Project
from classifiers.symptom.quotes import Quotes
from repro_runner.checks.text.weighing import Weighing
from repro_runner.execute import execute
from repro_runner.lab import Execution
from repro_runner.replay import conclusion
from tests.repro_runner.replay.test_decisions import ScriptedLab, prints
from tests.support.project import fenced
from tests.support.reports import job_from

LONG = "the first grid has as many rows as it has columns, which is 12"


def ends(stderr, exit_code=1):
    return Execution(exit_code, None, None, "", stderr, "cpu", 1.0)


def raises(line):
    return ends(f'Traceback (most recent call last):\n  File "repro.py", line 2, in <module>\n{line}\n')


def replayed(words, before, after=None, title="Bug in fold", call="jax.fold()"):
    body = fenced(f"import jax\nprint({call})", "python") + f"{words}\n\njax 0.6.0, on the CPU"
    lab = ScriptedLab(lambda version, trial: before if version == "0.6.0" else after or before)
    return execute(job_from(title, body), lab, lambda step: None)


@pytest.mark.parametrize(
    ("actual", "expected", "shown"),
    [
        ("2.5\n2.5", "2.5\n7.5", "2.5, 2.5"),
        (f"{LONG}\nthe gap is 2.5", f"{LONG}\nthe gap is 7.5", "the gap is 2.5"),
        (f"{LONG}\nthe gap is 2.5", "the gap is 7.5", "the gap is 2.5"),
    ],
    ids=["all of a short output", "the line that is not expected", "not a line that the expected output leaves out"],
)
def test_wrong_values_are_shown(actual, expected, shown):
    result = replayed(f"### Expected\n\n{fenced(expected)}### Actual\n\n{fenced(actual)}", prints(actual))
    assert [run.shows for run in result.runs] == [shown, shown]


def test_a_value_that_a_comment_quotes_is_no_heading():
    call = "jax.fold(1))  # 1.5\nprint(jax.fold(2))  # nan, should be 2.5\n("
    result = replayed("The second is wrong.", prints("1.5\nnan"), call=call)
    assert {run.shows for run in result.runs} == {"1.5, nan"}


def test_a_warning_is_shown_with_its_message():
    log = "grid.py:3: UserWarning: the grid has no rows in it"
    result = replayed(fenced(log), ends(log, exit_code=0), title="Bug: fold gives a needless warning")
    assert {run.shows for run in result.runs} == {"UserWarning: the grid has no rows in it"}


@pytest.mark.parametrize(
    ("later", "is_said"), [("rows < columns, but got 3", True), ("rows <= columns, but got 4", False)]
)
def test_a_message_that_moved_is_not_passed_off_as_the_same(later, is_said):
    error = "ValueError: a grid must have rows <= columns, but got 3"
    result = replayed(fenced(error), raises(error), raises(f"ValueError: a grid must have {later}"))
    assert (result.verdict, "with another message" in result.reason) == ("reproduced", is_said)


def test_two_errors_that_the_issue_never_mentions_are_no_change():
    errors = (raises(f"ValueError: {each}") for each in ("this card is unknown", "this card is unknown; name another"))
    result = replayed(fenced("ValueError: a buffer escaped from the loop") + "It is on a TPU.", *errors)
    assert (result.verdict, result.change) == ("inconclusive", None)


def test_a_value_that_moved_comes_before_a_message_that_did():
    before, after = ["KeyError: no such row here", "the grid is tall"], ["KeyError: row", "the grid is round"]
    changes = Weighing(before, after, Quotes(pasted="\n".join(before))).changes()
    assert [edit.old for edit in changes] == before[::-1]


def test_an_assertion_with_no_message_is_shown_by_its_source():
    failed = raises("    assert rows == 3\n           ^^^^^^^^^\nAssertionError")
    result = replayed(fenced(failed.stderr), failed)
    assert {run.shows for run in result.runs} == {"AssertionError: assert rows == 3"}


@pytest.mark.parametrize(("use", "verdict"), [("", "reproduced"), (".fit([[1]])", "fixed")])
def test_a_check_that_left_a_constructor_may_have_moved(monkeypatch, use, verdict):
    monkeypatch.setattr(conclusion, "project_named", lambda name: Project(name, (), validates_in="fit"))
    error = "TypeError: each stage must have a window"
    failed = raises(f'  File "/env/site-packages/jax/chain.py", line 9, in __init__\n    self._validate()\n{error}')
    result = replayed(fenced(error), failed, prints(), call=f"jax.Chain(){use}")
    assert (result.verdict, "never calls `fit`" in result.reason) == (verdict, not use)
