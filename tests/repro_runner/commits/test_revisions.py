"""The default branch, tags and named commits, beside the releases."""

import subprocess
import sys

import pytest

from tests.support.project import RAISES, WORKS, fenced, report
from tests.support.repository import BACKEND, PYPROJECT
from tests.support.wheel_index import serve_wheels


def ran(result):
    return [(run.role, run.commit, run.outcome) for run in result.runs]


def labels(result):
    return {label.name for label in result.labels if label.action == "apply"}


def test_a_bug_that_is_back_on_main_is_not_fixed(project):
    project.publish(RAISES, "1.0")
    project.publish(WORKS, "1.1")
    back = project.repository.commit(RAISES, "Simplify work")
    head = project.repository.pad(3)
    result = project.triage(task="bisect")
    assert ran(result)[:3] == [
        ("reported", None, "same-failure"),
        ("latest", None, "passed"),
        ("main", head, "same-failure"),
    ]
    assert (result.verdict, labels(result)) == ("reproduced", {"triage: reproduced"})
    assert result.reason == f"Reproduced on widget at main ({head[:7]}), though 1.1 passes."
    assert (result.first_bad_commit.sha, result.first_fixed) == (back, None)


def test_a_bug_that_only_main_has_is_reproduced(project):
    project.publish(WORKS, "1.0")
    project.repository.commit(RAISES)
    assert project.triage().verdict == "reproduced"


@pytest.mark.parametrize(
    ("bad", "good", "body"),
    [
        (RAISES, WORKS, report()),
        (
            "def work(): return 2.5",
            "def work(): return 4.5",
            report("import widget\nprint(widget.work())", "", "I expected 4.5 but got 2.5."),
        ),
    ],
)
def test_a_cure_on_main_is_labelled_and_the_verdict_stays(project, bad, good, body):
    project.publish(bad, "1.0")
    project.repository.pad(2)
    cure = project.repository.commit(good)
    result = project.triage(body, task="bisect")
    assert (result.verdict, labels(result)) == ("reproduced", {"triage: reproduced", "triage: fixed on main"})
    assert result.first_fixed_commit.sha == cure
    assert f"| main ({cure[:7]}) | CPU | {'passes' if good == WORKS else 'prints `4.5`'} |" in result.comment


def test_a_main_that_only_fails_in_another_way_is_no_cure(project):
    project.publish(RAISES, "1.0")
    project.repository.commit("")
    result = project.triage()
    assert (result.verdict, result.fixed_on_main) == ("reproduced", False)


@pytest.mark.parametrize(("old", "new", "verdict"), [(RAISES, WORKS, "fixed"), (WORKS, RAISES, "reproduced")])
def test_a_checkout_that_is_older_than_the_latest_release_decides_nothing(project, old, new, verdict):
    project.publish(RAISES, "1.0")
    project.repository.commit(old)
    project.index.add("widget", "1.1", "2025-06-01", code=new)
    result = project.triage()
    assert (result.verdict, result.fixed_on_main) == (verdict, False)
    assert "The branch main is older than widget 1.1, so it does not count." in result.notes


def test_a_release_that_was_tagged_on_a_branch_does_not_make_main_old(project):
    project.publish(RAISES, "1.0")
    project.repository.git("switch", "--create", "release")
    project.publish(WORKS, "1.1")
    project.repository.git("switch", "main")
    project.repository.commit()
    # The default branch counts, whatever is checked out.
    project.repository.git("switch", "release")
    assert project.triage().verdict == "reproduced"


def test_a_project_that_is_on_no_index_is_run_from_its_tags(project):
    commit = project.repository.commit
    commit(WORKS, tag="v0.9")
    bad = commit(RAISES)
    reported, cure, latest = commit(tag="v1.0"), commit(WORKS), commit(tag="v1.1")
    result = project.triage(task="bisect")
    assert ran(result)[:2] == [("reported", reported, "same-failure"), ("latest", latest, "passed")]
    assert result.reason == "Reproduced on widget 1.0. It broke in widget 1.0 and was fixed in widget 1.1."
    assert (result.first_bad_commit.sha, result.first_fixed_commit.sha) == (bad, cure)


def test_a_project_with_no_release_is_run_from_its_default_branch(project):
    project.repository.commit(WORKS)
    project.repository.pad(2)
    bad = project.repository.commit(RAISES)
    project.repository.pad(5)
    result = project.triage(task="bisect")
    assert (result.reason, result.first_bad_commit.sha) == ("Reproduced on widget at main.", bad)


def test_a_development_version_runs_at_the_commit_that_it_names(project):
    project.publish(WORKS, "1.0")
    bad = project.repository.commit(RAISES)
    theirs, cure = project.repository.pad(2), project.repository.commit(WORKS)
    project.publish(WORKS, "1.1")
    result = project.triage(report(version=f"1.1.dev3+g{theirs[:8]}"), task="bisect")
    assert (result.verdict, ran(result)[0]) == ("fixed", ("reported", theirs, "same-failure"))
    assert (result.first_bad, result.first_bad_commit.sha, result.first_fixed_commit.sha) == (None, bad, cure)


def test_a_development_version_after_the_latest_release_is_fixed_only_on_main(project):
    project.publish(WORKS, "1.0")
    theirs = project.repository.commit(RAISES)
    project.repository.commit(WORKS)
    result = project.triage(report(version=f"1.1.dev1+g{theirs[:8]}"))
    assert (result.verdict, result.fixed_on_main) == ("reproduced", True)


def test_a_branch_that_is_asked_for_is_shown_and_decides_nothing(project):
    project.publish(RAISES, "1.0")
    project.repository.git("switch", "--create", "attempt")
    attempt = project.repository.commit(WORKS)
    result = project.triage(refs=["attempt", "absent"])
    assert (result.verdict, result.fixed_on_main, ran(result)[-1]) == (
        "reproduced",
        False,
        ("control", attempt, "passed"),
    )
    assert "absent was not run. The repository has no such branch or commit." in result.notes


def test_main_gets_the_dependencies_that_it_asks_for(project):
    project.index.add("base", "1.0", "2024-01-01")
    project.publish(RAISES, "1.0")
    project.repository.commit(f"import base\n{WORKS}", files={"needs.txt": "base>=1"})
    result = project.triage()
    assert (result.fixed_on_main, result.runs[-1].versions["base"]) == (True, "1.0")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"backend.py": "raise OSError('no Fortran compiler')"}, "Its build fails: OSError: no Fortran compiler"),
        ({"widget/__init__.py": "def work(:"}, "SyntaxError"),
        ({"needs.txt": "absent"}, "Its dependencies cannot be installed."),
        ({"pyproject.toml": "["}, "Its `pyproject.toml` is not valid TOML."),
    ],
)
def test_a_main_that_cannot_be_built_is_said_not_to_have_been_tried(project, files, cause):
    project.publish(RAISES, "1.0")
    project.repository.commit(files=files)
    result = project.triage()
    (note,) = result.notes
    assert (result.verdict, note.startswith("The branch main was not tried."), cause in note) == (
        "reproduced",
        True,
        True,
    )
    assert str(project.home.parent) not in result.comment


def test_a_commit_that_cites_the_issue_turns_a_change_into_a_fix(project):
    body = fenced("import widget\nprint(widget.work())", "python") + "The result looks odd. I use widget 1.0."
    project.publish("def work(): return 'north gate'", "1.0")
    project.repository.commit(message="Prepare to fix things. Fixes #7")
    cure = project.repository.commit("def work(): return 'south door'", "Turn it round\n\nFixes #7, see #8")
    project.publish("def work(): return 'south door'", "1.1")
    cited, mentioned = (project.triage(body, issue=number) for number in (7, 8))
    assert (cited.verdict, cited.change, cited.first_fixed_commit.sha) == ("fixed", None, cure)
    assert (mentioned.verdict, mentioned.change.after) == ("inconclusive", "south door")


def test_an_operators_nightly_index_stands_for_main(project):
    project.publish(RAISES, "1.0")
    with serve_wheels() as nightlies:
        nightlies.add("widget", "1.1.dev20250301", "2025-03-01", code=WORKS)
        result = project.triage(settings={"main": {"widget": nightlies.url}})
    assert result.reason.endswith("It is fixed on the nightly build (1.1.dev20250301).")
    assert ran(result)[-1] == ("main", None, "passed")


def test_an_operators_environment_stands_for_main(project, tmp_path):
    project.publish(WORKS, "1.0")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "widget.py").write_text(RAISES)
    (packages / "widget-1.1.dev0.dist-info").mkdir()
    result = project.triage(settings={"main": {"widget": str(tmp_path / "venv/bin/python")}})
    assert result.reason == "Reproduced on widget at the nightly build (1.1.dev0), though 1.0 passes."


def test_with_no_index_a_project_is_built_and_run_on_what_is_installed(project):
    files = {"needs.txt": "packaging", "pyproject.toml": PYPROJECT.replace("[]", '["pyyaml"]')}
    project.repository.commit(f"import packaging\n{RAISES}", tag="v1.0", files=files)
    project.repository.commit(WORKS, files={"needs.txt": "absent"})
    result = project.triage(settings={"index_url": "none"})
    assert (result.verdict, project.index.requests) == ("reproduced", [])
    assert result.notes[-1].endswith("This runner uses no package index, and no environment has absent.")


def test_the_release_does_not_show_through_where_main_has_dropped_its_module(project):
    project.publish(RAISES, "1.0")
    project.repository.git("mv", "widget", "gadget")
    project.repository.commit(files={"backend.py": BACKEND.replace('Path("widget")', 'Path("gadget")')})
    assert [run.outcome for run in project.triage().runs if run.role == "main"] == ["unjudged"]
