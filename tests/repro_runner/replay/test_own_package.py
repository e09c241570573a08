"""Whose issue it is, and environments that have to be mended before they show anything."""

import pytest

from tests.support.project import ERROR, RAISES, WORKS, fenced, report


def ran(result):
    return [(run.role, run.versions["widget"], run.outcome) for run in result.runs]


def test_a_package_with_no_profile_is_the_subject_of_the_headline_and_of_bisection(project):
    project.release(WORKS, RAISES, RAISES, WORKS, WORKS)
    result = project.triage(report(version="1.2"), task="bisect")
    assert result.reason == "Reproduced on widget 1.2. It broke in widget 1.1 and was fixed in widget 1.3."


def test_a_yanked_release_does_not_end_a_bisection(project):
    project.release("", WORKS, RAISES)
    project.release(RAISES, yanked=True)
    project.release(RAISES, RAISES)
    assert project.triage(report(version="1.5"), task="bisect").first_bad.version == "1.2"


@pytest.mark.parametrize("words", ["### Widget version\n\n1.1", "Seen with Widget v1.1 today.", "widget==1.1"])
def test_its_version_is_read_from_forms_and_prose(project, words):
    assert project.visit(fenced("import widget") + words).reading.environment.versions == {"widget": "1.1"}


def test_an_operator_can_forbid_packages_off_the_allow_list(project):
    project.release(RAISES)
    result = project.triage(report(), settings={"any_package": False})
    assert (result.verdict, result.runs, project.index.requests) == ("inconclusive", (), [])
    assert "'widget' is not on this runner's allow-list" in result.reason


def test_naming_a_package_lets_no_other_in(project):
    project.release(RAISES)
    project.index.add("stranger", "1.0", "2024-01-01")
    result = project.triage(report("import stranger, widget\nwidget.work()"))
    assert "imports stranger, which no package on this runner's allow-list provides" in result.reason
    assert not any("stranger" in path for path in project.index.requests)


def test_a_package_off_the_allow_list_lends_no_bytecode(project):
    project.index.add("base", "1.0", "2024-01-01")
    project.release(f"import base\n{RAISES}", f"import base\n{WORKS}", f"import base\n{WORKS}", requires=["base"])
    project.triage(report(), task="bisect")
    compiled = list(project.home.glob("cache/**/base/__pycache__/*.pyc"))
    assert len({file.stat().st_ino for file in compiled}) == len(compiled) == 3


def test_a_script_that_never_calls_the_project_proves_nothing(project):
    project.release(WORKS, WORKS)
    result = project.triage(report("import math\nraise ValueError('the stride does not divide the window')"))
    assert (result.verdict, result.comment) == ("inconclusive", "")
    assert "never calls widget" in result.reason


def test_a_script_may_reach_the_project_through_a_package_that_depends_on_it(project):
    project.release(RAISES, WORKS)
    project.index.add("front", "1.0", "2024-01-01", requires=["widget"], code="from widget import work")
    result = project.triage(report("import front\nfront.work()"), settings={"extra_packages": {"front": "front"}})
    assert (result.verdict, result.package) == ("fixed", "widget")


@pytest.mark.parametrize("source", [f"import base\n{WORKS}", "def work():\n    import base"])
def test_a_dependency_that_the_package_imports_and_does_not_declare_is_added(project, source):
    project.index.add("base", "1.0", "2024-01-01")
    project.release(RAISES, source)
    result = project.triage(report())
    assert (result.verdict, result.runs[1].versions["base"]) == ("fixed", "1.0")


def test_a_script_cannot_have_a_package_installed_by_saying_that_it_is_missing(project):
    project.release(RAISES)
    project.index.add("stranger", "1.0", "2024-01-01")
    result = project.triage(report("import widget\nexec('import stran' + 'ger')"))
    assert (result.verdict, "stranger" in result.runs[0].versions) == ("inconclusive", False)


@pytest.mark.parametrize("source", [f"from base import old\n{WORKS}", "def work():\n    from base import old"])
def test_where_the_latest_of_everything_is_broken_the_others_step_back(project, source):
    project.index.add("base", "1.0", "2024-01-01", code="old = 1")
    project.index.add("base", "2.0", "2026-01-01")
    project.release(RAISES, source, requires=["base"])
    result = project.triage(report())
    assert (result.verdict, result.runs[1].versions["base"]) == ("fixed", "1.0")


def test_dates_are_relaxed_where_the_dependencies_of_the_day_have_no_wheels(project):
    project.index.add("base", "1.0", "2025-09-01")
    project.release(RAISES, WORKS, requires=["base"])
    result = project.triage(fenced("import widget\nwidget.work()", "python") + fenced(ERROR), day="2025-01-15")
    assert ran(result) == [("reported", "1.0", "same-failure"), ("latest", "1.1", "passed")]


def test_the_oldest_release_that_works_stands_in(project):
    project.release("raise SystemError", RAISES, WORKS)
    result = project.triage(report())
    assert ran(result) == [("reported", "1.1", "same-failure"), ("latest", "1.2", "passed")]
    assert result.notes == ("widget 1.1 stands in for the reported release.",)


@pytest.mark.parametrize(
    ("between", "title", "verdict"),
    [(WORKS, "`work` fails", "fixed"), (WORKS, "It fails", "reproduced"), (RAISES, "`work` fails", "reproduced")],
)
def test_where_the_latest_release_has_lost_the_api_the_fix_is_looked_for_in_between(project, between, title, verdict):
    project.release(RAISES, RAISES, RAISES, between, "", "", "")
    result = project.triage(report(), title=title)
    assert result.verdict == verdict
    assert ("1.3 passes" in result.reason) == (between == WORKS)


def test_a_release_that_is_asked_for_is_run_and_one_that_cannot_be_is_named(project):
    project.release(WORKS, RAISES, WORKS)
    result = project.triage(report(), refs=["widget==1.1", "1.7", "other==2.0"])
    assert (result.verdict, ran(result)[0]) == ("fixed", ("reported", "1.1", "same-failure"))
    assert "1.7 was not run: it cannot be installed here." in result.notes
    assert "other==2.0 was not run: the script does not use that package." in result.notes


@pytest.mark.parametrize("ending", ["assert widget.work() == 1", "raise SystemExit(widget.work() != 1)"])
@pytest.mark.parametrize(("later", "verdict"), [(WORKS, "fixed"), ("def work(): return 2", "reproduced")])
def test_a_maintainers_script_fails_where_the_bug_is(project, ending, later, verdict):
    project.release("def work(): return 2", later)
    result = project.triage("Please make it right. widget 1.0", script=f"import widget\n{ending}\n")
    assert (result.verdict, result.repro.origin) == (verdict, "maintainer")


def test_a_maintainers_script_that_ends_well_is_judged_by_the_report(project):
    project.release("def work(): return 2.5", "def work(): return 4.5")
    result = project.triage("I expected 4.5 but got 2.5. widget 1.0", script="import widget\nprint(widget.work())\n")
    assert result.verdict == "fixed"
