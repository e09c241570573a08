"""Judging by what the runs print."""

import pytest

from tests.support.project import ERROR, RAISES, WORKS, fenced, report

PRINTS = "import widget\nprint(widget.work())"


def returning(*values):
    return [f"def work(): return {value!r}" for value in values]


def test_text_that_the_issue_quotes_on_both_sides_is_judged_and_bisected(project):
    project.release(*returning("Grid(rows=tall)", "Grid(rows=tall)", "Grid(rows=wide)", "Grid(rows=wide)"))
    body = report(PRINTS, "Grid(rows=tall)", "A grid made in the other way shows as `Grid(rows=wide)`.")
    result = project.triage(body, task="bisect")
    assert (result.verdict, result.first_fixed.version, result.change) == ("fixed", "1.2", None)
    assert "| 1.0 (reported) | CPU | prints `Grid(rows=tall)` |" in result.comment
    assert "| 1.3 (latest) | CPU | prints `Grid(rows=wide)` |" in result.comment


def test_output_that_only_moves_is_a_change(project):
    project.release(*returning("Grid(rows=tall)", "Grid(rows=round)"))
    result = project.triage(report(PRINTS, "Grid(rows=tall)"))
    assert result.verdict == "inconclusive"
    assert dict(result.change) == {"before": "Grid(rows=tall)", "after": "Grid(rows=round)", "version": "1.1"}
    assert "Grid(rows=round)" in result.comment


def test_what_varies_from_run_to_run_is_no_change(project):
    source = "import random, time\ndef work(): return f'{random.random()} {object()} {__version__}.0 {set(\"abcdef\")}'"
    project.release(source, source)
    result = project.triage(report(PRINTS, None))
    assert (result.verdict, result.change, result.comment) == ("inconclusive", None, "")


def test_the_same_numbers_in_other_text_are_not_the_same_failure(project):
    project.release(*returning("a[3] + b", "(a + b)[3]"))
    result = project.triage(report(PRINTS, None) + "\n\n### Actual result\n\n" + fenced("a[3] + b"))
    assert (result.verdict, result.change.after) == ("inconclusive", "(a + b)[3]")


def test_output_that_is_shown_and_never_called_wrong_is_no_reproduction(project):
    project.release(*returning([4, 5], [4, 5]))
    result = project.triage(report(PRINTS, "[4, 5]"), title="Lines are lost at exit")
    assert (result.verdict, result.reason[:39]) == ("inconclusive", "The script prints what the issue quotes")


@pytest.mark.parametrize(("name", "verdict"), [("stride_count", "fixed"), ("something_else", "reproduced")])
def test_a_message_that_changed_is_right_only_as_the_issue_asks(project, name, verdict):
    project.release(
        *(f"def work(): raise AttributeError(\"Grid has no attribute '{each}'\")" for each in ("size", name))
    )
    words = "The message is misleading, since what is missing is `stride_count`."
    result = project.triage(report(log="AttributeError: Grid has no attribute 'size'", words=words))
    assert (result.verdict, result.change is None) == (verdict, verdict == "fixed")
    assert f"`AttributeError: Grid has no attribute '{name}'`" in result.comment or verdict == "fixed"


def test_an_error_that_the_script_catches_and_the_title_quotes(project):
    project.release(RAISES, WORKS)
    script = "import widget\ntry:\n    widget.work()\nexcept Exception as error:\n    print('failed:', error)"
    assert project.triage(report(script, None), title=ERROR.partition(": ")[2]).verdict == "fixed"


@pytest.mark.parametrize(("title", "verdict"), [("`work` cannot do odd windows", "fixed"), ("Odd", "inconclusive")])
def test_an_error_that_the_report_does_not_quote_counts_only_in_the_call_that_it_names(project, title, verdict):
    project.release(RAISES, WORKS)
    assert project.triage(report(log=None), title=title).verdict == verdict


def test_a_script_may_exit_1_to_say_that_the_bug_is_gone(project):
    project.release(*returning(2.5, 4.5))
    script = f"import sys\n{PRINTS}\nif widget.work() != 4.5:\n    sys.exit(0)\nsys.exit(1)"
    assert project.triage(report(script, None, "I expected 4.5 but got 2.5.")).verdict == "fixed"


def test_a_comparison_that_the_title_complains_of_is_not_meant_to_hold(project):
    project.release("zero, off, no = 0, False, 1", "zero, off, no = 0, None, 1")
    session = ">>> import widget\n>>> widget.zero == widget.off\nTrue\n>>> widget.zero == widget.no\nFalse"
    assert project.triage(report(session, None), title="zero == off returns True").verdict == "fixed"
