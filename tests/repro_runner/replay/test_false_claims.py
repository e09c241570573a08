"""Runs that look like an answer and are none."""

from itertools import cycle

import pytest

from classifiers.facts import Environment
from repro_runner.job import Job, Limits
from repro_runner.replay.hardware import is_device_known
from tests.repro_runner.replay.test_decisions import VALUES, ScriptedLab, crashing_on, prints, replayed
from tests.support.project import RAISES, WORKS, fenced, report

LATE_NAN = "def loss(step): return float('nan') if step == {} else 0.5"


def test_all_the_output_that_is_kept_is_judged(project):
    project.release(LATE_NAN.format(10), LATE_NAN.format(1990))
    script = "import widget\nfor step in range(2000):\n    print('the loss is now', widget.loss(step))"
    assert project.triage(report(script, None, "The loss becomes NaN. It should be finite.")).verdict != "fixed"


def test_output_that_was_cut_shows_no_pass(project):
    project.release(LATE_NAN.format(0), LATE_NAN.format(250))
    script = "import widget\nfor step in range(500):\n    print('the loss is now', widget.loss(step))"
    result = project.triage(report(script, None, "The loss becomes NaN."), limits=Limits(output_kb=2))
    assert (result.verdict, result.runs[1].summary) == ("reproduced", "prints more than is kept")


@pytest.mark.parametrize(
    "line",
    [
        "import os; os.environ['RANK']",
        "import sys; int(sys.stdin.read())",
        "import os; os.get_terminal_size()",
        "import subprocess; subprocess.check_call('no-such-tool', shell=True)",
        "import argparse; p = argparse.ArgumentParser(); p.add_argument('--n'); len(p.parse_args().n)",
    ],
)
def test_what_the_sandbox_lacks_is_no_different_failure(project, line):
    project.release(RAISES)
    assert project.triage(report(f"import widget\n{line}\nwidget.work()")).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("source", "verdict"),
    [("def work(): raise KeyError(1)", "different-failure"), ("def work(n): pass", "inconclusive")],
)
def test_a_script_for_another_release_is_no_different_failure(project, source, verdict):
    project.release(source)
    assert project.triage(report()).verdict == verdict


@pytest.mark.parametrize(("step", "verdict"), [("print('step')", "inconclusive"), ("pass", "reproduced")])
def test_a_script_that_is_still_printing_does_not_hang(project, step, verdict):
    project.release(f"import time\ndef work():\n    while True:\n        time.sleep(0.1)\n        {step}")
    assert project.triage(report(log=None, words="It hangs."), limits=Limits(run_seconds=3)).verdict == verdict


def test_an_assert_may_state_the_bug(project):
    project.release(WORKS)
    result = project.triage(report("import widget\nassert widget.work() == 1", None, "This result is wrong."))
    assert (result.verdict, "may state the bug" in result.reason) == ("inconclusive", True)


def test_a_new_error_may_be_the_cure(project):
    project.release(WORKS, RAISES)
    body = fenced("import widget\nwidget.work()", "python") + "A `ValueError` should be raised for this window."
    assert project.triage(body, day="2025-01-15").verdict == "fixed"


def test_other_values_than_the_quoted_on_a_guessed_release_are_no_reproduction(project):
    project.release("def work(): return 7.5", "def work(): return 7.5")
    body = fenced("import widget\nprint(widget.work())", "python") + "I expected 4.5 but got 2.5."
    assert project.triage(body, day="2025-01-15").verdict == "inconclusive"


def test_a_fix_needs_repeats_on_both_sides_whatever_the_report_says():
    by_luck = cycle(["1.0", "2.0"])
    result = replayed(ScriptedLab(lambda version, _: prints("2.0" if version == "0.6.0" else next(by_luck))), VALUES)
    assert result.verdict == "reproduced"
    result = replayed(ScriptedLab(lambda version, _: prints("2.0" if version == "0.6.0" else "1.0")), VALUES)
    assert (result.verdict, [run.attempts for run in result.runs]) == ("fixed", [3, 3])


def test_a_pass_counts_only_on_a_device_that_is_known_to_be_the_reporters():
    assert "which device" in replayed(ScriptedLab(crashing_on())).reason
    listing = {f"package-{number}": "1.0" for number in range(20)}

    def is_known(installed, **environment):
        return is_device_known(Job(script="", environment=Environment(**environment)), installed)

    assert is_known(["jax"], device="cpu")
    assert is_known(["jax"], versions=listing)
    assert not is_known(["jax"], versions={**listing, "jax-cuda12-plugin": "1.0"})
    assert is_known(["pandas", "numpy"])


def test_an_import_that_works_here_says_nothing_of_their_installation(project):
    project.release(WORKS)
    assert project.triage(report("import widget", "ImportError: cannot import name 'config'")).verdict == "inconclusive"
    assert project.triage(report()).verdict == "not-reproduced"


@pytest.mark.parametrize("title", ["It reads twice", "It reads twice with the memory setting"])
def test_wrong_output_that_holds_the_expected_one_is_no_pass(project, title):
    project.release("def work(): print('open\\nread\\nread')")
    words = "### Expected Results\n\n```\nopen\nread\n```\n\n### Actual Results\n\n```\nopen\nread\nread\n```"
    assert project.triage(report(log=None, words=words), title=title).verdict in ("reproduced", "inconclusive")


def test_either_of_two_expected_outputs_is_right(project):
    project.release(
        "def work(): print([5, 6]); print([0, 0, 0, 0])", "def work(): print([5, 6, 6]); print([0, 0, 1, 1])"
    )
    either = "### Expected Results\n\n```\n[0, 0, 1, 1]\n```\nor\n```\n[1, 1, 2, 2]\n```\n\n"
    assert (
        project.triage(report(log=None, words=either + "### Actual Results\n\n```\n[0, 0, 0, 0]\n```")).verdict
        == "fixed"
    )


def test_a_wish_for_no_error_is_no_wish_for_one(project):
    project.release(WORKS)
    assert project.visit(report(log=None, words="No error should be thrown.")).reading.symptom.should_raise is None
    assert project.visit(report(log=None, words="An error should be thrown.")).reading.symptom.should_raise == ""


def test_a_lone_number_under_versions_is_the_projects(project):
    body = "```python\nimport widget\nwidget.work()\n```\n\n### Versions\n\n```shell\n1.2.1\n```"
    assert project.visit(body).reading.environment.versions == {"widget": "1.2.1"}


def test_output_that_collapses_to_one_value_is_no_fix(project):
    rows = ["[0.31]", "[0.]", "[0.57]", "[0.83]", "[0.94]"]
    project.release(f"def work(): print(*{rows}, sep='\\n')", "def work(): print(*['[0.]'] * 5, sep='\\n')")
    words = "The values are wrong.\n\n### Actual Results\n\n" + fenced("\n".join(rows))
    assert project.triage(report(log=None, words=words)).verdict == "inconclusive"


def test_a_new_warning_is_named_where_the_complaint_is_silence(project):
    project.release(
        "def work(): print('nan')", "import warnings\ndef work(): warnings.warn('out of range'); print('nan')"
    )
    found = project.triage(report(log=None, words="It silently returns nan, and should be finite."))
    assert found.reason.endswith("does the same, but now gives a UserWarning.")


@pytest.mark.parametrize(("is_mended", "verdict"), [(False, "reproduced"), (True, "fixed")])
def test_a_new_major_version_of_another_package_is_no_fix(project, is_mended, verdict):
    raises = RAISES.replace("work():", "work(rows):\n    if rows is None:")
    project.index.add("tables", "1.0", "2024-12-01", code="rows = None")
    project.index.add("tables", "2.0", "2025-01-20", code="rows = 1")
    project.release(raises, "def work(rows): pass" if is_mended else raises)
    body = report("import tables, widget\nwidget.work(tables.rows)")
    result = project.triage(body, settings={"extra_packages": {"tables": "tables"}})
    assert (result.verdict, "with tables 1.0" in result.comment) == (verdict, not is_mended)
