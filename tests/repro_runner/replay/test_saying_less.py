"""Runs that seem to show something, and show a maintainer nothing."""

import pytest

from tests.repro_runner.replay.test_changes import PRINTS, returning
from tests.support.project import RAISES, WORKS, fenced, report


def expected_and_actual(script, expected, actual):
    return report(script, None) + f"\n\n### Expected\n\n{fenced(expected)}### Actual\n\n{fenced(actual)}"


def test_one_of_several_warnings_is_not_the_bug(project):
    rightly, wrongly = "the option `tall` is going away", "a grid was drawn with no rows in it"
    warns = "import warnings\ndef work():\n" + "    warnings.warn({!r})\n"
    project.release(warns.format(rightly) + f"    warnings.warn({wrongly!r})", warns.format(rightly))
    log = f"grid.py:3: UserWarning: {rightly}\ngrid.py:4: UserWarning: {wrongly}"
    result = project.triage(report(log=log), title="Bug: work warns once too often")
    assert [run.outcome for run in result.runs] == ["same-failure", "unjudged"]


@pytest.mark.parametrize(("size", "is_said"), [("small", False), ("large", True)])
def test_a_line_that_is_expected_too_is_not_what_the_issue_complains_of(project, size, is_said):
    project.release(*returning(*[f"the input is small\nthe output is {size}"] * 2))
    body = expected_and_actual(PRINTS, *(f"the input is small\nthe output is {each}" for each in ("small", "large")))
    result = project.triage(body, title="Bug: work doubles the memory that it uses")
    assert bool(result.comment) == is_said


def test_output_that_is_only_partly_as_quoted_is_not_called_so(project):
    project.release(*returning(*["the first grid is tall\nthe second grid is round"] * 2))
    assert project.triage(report(PRINTS, "the first grid is tall\nthe second grid is wide")).comment == ""


@pytest.mark.parametrize(
    ("later", "is_a_change"),
    [("[0.25+0.j\n 1.5 +0.j]", False), ("[0.26 1.4]", False), ("[0.25 150.5]", True), ("[-0.25 1.5]", True)],
)
def test_notation_and_drift_are_no_change(project, later, is_a_change):
    project.release(*returning("[0.25 1.5]", later))
    result = project.triage(report(PRINTS, None))
    assert (bool(result.change), bool(result.comment)) == (is_a_change, is_a_change)


def test_a_small_move_of_a_quoted_number_is_a_change(project):
    project.release(*returning("the gap is 0.2512", "the gap is 0.2634"))
    assert project.triage(report(PRINTS, "the gap is 0.2512")).change


def test_a_new_error_is_no_change_where_the_bug_never_showed(project):
    project.release(WORKS, RAISES)
    assert project.triage(report(log=None, words="The picture that it draws looks wrong.")).comment == ""


def test_a_name_that_only_the_latest_release_has_is_no_news(project):
    project.release("", WORKS)
    assert project.triage(report()).comment == ""


def test_a_submodule_that_the_script_does_not_import_is_imported(project):
    project.release(RAISES, WORKS, submodules={"tools": "from widget import work", "shapes": "side = 1"})
    result = project.triage(report("import widget\nwidget.shapes.side\nwidget.tools.work()"))
    assert result.verdict == "fixed"
    assert result.repro.repairs[-2:] == ("added `import widget.shapes`", "added `import widget.tools`")


def test_an_error_from_listing_the_versions_is_not_the_symptom(project):
    log = "Exception ignored in: <function probe>\nTraceback (most recent call last):\nKeyError: 'vendor'"
    assert not project.visit(report(log=None) + f"\n\n### Versions\n\n{fenced(log)}").reading.symptom.failure


def test_an_assertion_that_fails_only_on_the_latest_release_may_be_the_cure(project):
    project.release(*returning(1, 2))
    result = project.triage(report("import widget\nassert widget.work() == 1", None, "It raises an error."))
    assert (result.verdict, result.comment) == ("inconclusive", "")


def test_a_missing_error_is_not_shown_by_other_code_than_the_reporter_means(project):
    project.release(WORKS, WORKS)
    script = "import widget\n# widget.rows = -1  # Uncomment this line to see it\nwidget.work()"
    result = project.triage(report(script, None, "Negative rows are accepted. It should raise an error."))
    assert (result.verdict, result.comment) == ("inconclusive", "")


def test_an_error_that_is_expected_too_leaves_the_other_lines_to_decide(project):
    source = "listed = {}\ndef work(): raise KeyError({!r})"
    project.release(source.format(True, "this grid has no such row"), source.format(False, "no row"))
    script = (
        "import widget\nprint('is listed:', widget.listed)\n"
        "try:\n    widget.work()\nexcept KeyError as error:\n    print('KeyError:', error)"
    )
    quotes = (f"is listed: {each}\nKeyError: 'this grid has no such row'" for each in (False, True))
    assert project.triage(expected_and_actual(script, *quotes)).verdict == "fixed"


def test_the_table_shows_the_whole_of_the_value_that_the_issue_pastes(project):
    project.release(*returning("[7.5, 8.5]\n[[3.]\n [3.]]", "[7.5, 9.5]\n[[3.]\n [4.]]"))
    body = "The edges are `[7.5, 8.5]`.\n\n" + expected_and_actual(PRINTS, "[[3.]\n [4.]]", "[[3.]\n [3.]]")
    assert [run.shows for run in project.triage(body).runs] == ["[[3.] [3.]]", "[[3.] [4.]]"]


def test_a_value_that_only_we_print_and_nobody_quotes_is_no_change(project):
    project.release(*returning([1, 5], [2, 40]))
    assert project.triage(report(log=None, words="The picture that it draws looks wrong.")).comment == ""


def test_a_warning_is_no_value_of_another_library(project):
    warning = "core.py:9: RuntimeWarning: the sum of the rows is too large"
    body = f"In numpy I get:\n\n{fenced(warning)}" + report(log=None)
    symptom = project.visit(body, title="Bug: work gives a warning").reading.symptom
    assert symptom.failure.name == "RuntimeWarning"
