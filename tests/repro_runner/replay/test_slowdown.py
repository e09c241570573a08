"""Slowdowns from end to end. The package moves a clock of its own, so that no test depends on this machine's speed."""

import pytest

from classifiers.errors import TriageError
from repro_runner.export import gather
from tests.support.project import fenced

TIMED = """\
import time, widget
started = time.perf_counter()
widget.work()
print(f"{(time.perf_counter() - started) * 1e3:.1f} ms a call")"""


def taking(seconds, importing=0):
    return f"""
import random, time
now = [time.perf_counter()]
time.perf_counter = lambda: now[0]
now[0] += {importing}
def work():
    now[0] += {seconds} * random.uniform(0.98, 1.02)
"""


def body(words="On widget 1.0 it takes 100 ms. On widget 1.1 it takes 500 ms.", script=TIMED):
    return fenced(script, "python") + words


def triage(project, text=None, title="Slower after upgrading", **more):
    return project.triage(text or body(), title=title, **more)


@pytest.mark.parametrize(("latest", "verdict"), [(0.11, "fixed"), (0.3, "reproduced")])
def test_a_slowdown_is_fixed_only_once_nearly_all_is_won_back(project, latest, verdict):
    project.release(taking(0.1), taking(0.5), taking(latest))
    found = triage(project)
    assert found.verdict == verdict
    assert 4.7 < found.timing.low < found.timing.ratio < found.timing.high < 5.3
    assert f"({found.timing.low:.1f} to {found.timing.high:.1f}) as long as 1.0" in found.comment


def test_the_slow_release_may_be_named_first(project):
    project.release(taking(0.1), taking(0.5))
    found = triage(project, body("On widget 1.1 it takes 500 ms. On widget 1.0 it takes 100 ms."))
    assert (found.verdict, found.runs[0].versions["widget"]) == ("reproduced", "1.1")


@pytest.mark.parametrize(
    ("words", "verdict", "reason"),
    [
        ("It is 3x slower since widget 1.1. I use widget 1.1.", "not-reproduced", "as long as 1.0"),
        ("I use widget 1.1.", "inconclusive", "which release was fast"),
        ("It is 3x slower since widget 1.1. I use widget 1.1 on an NVIDIA A100 GPU.", "inconclusive", "about a GPU"),
    ],
)
def test_no_slowdown_counts_only_against_the_reporters_own_baseline(project, words, verdict, reason):
    project.release(taking(0.1), taking(0.1))
    found = triage(project, body(words))
    assert (found.verdict, reason in found.reason) == (verdict, True), found.reason


def test_a_fast_release_that_cannot_run_the_script_is_no_baseline(project):
    project.release("", taking(0.5))
    found = triage(project)
    assert (found.verdict, found.timing) == ("inconclusive", None)
    assert "on widget 1.0 it fails with AttributeError" in found.reason


def test_timeit_is_timed_again(project):
    project.release(taking(0.1), taking(0.5))
    found = triage(project, body(script="import widget\n%timeit widget.work()"))
    assert (found.verdict, found.repro.repairs[-1]) == ("reproduced", "timed what was under `%timeit`")
    assert "`widget work`" in found.comment


def test_bisection_finds_both_ends(project):
    project.release(*map(taking, (0.1, 0.1, 0.5, 0.5, 0.3, 0.1)))
    text = body("On widget 1.0 it takes 100 ms. On widget 1.3 it takes 500 ms.")
    found = triage(project, text, task="bisect")
    assert (found.first_bad.version, found.first_fixed.version) == ("1.2", "1.5")


def test_a_slowdown_is_neither_minimised_nor_made_a_test(project):
    project.release(taking(0.1), taking(0.5))
    assert "not minimised" in triage(project, task="minimize").notes[-1]
    with pytest.raises(TriageError, match="Drop --pytest"):
        gather.tested_case(project.start(body(), title="Slower after upgrading"), TIMED)


def holding(working, importing=0):
    return f"kept = b'x' * ({importing} << 20)\ndef work(): b'x' * ({working} << 20)"


@pytest.mark.parametrize(("later", "verdict"), [(holding(240), "reproduced"), (holding(60, 180), "not-reproduced")])
def test_peak_memory_is_measured_without_the_imports(project, later, verdict):
    project.release(holding(60), later)
    text = body("I use widget 1.1.", "import widget\nwidget.work()")
    found = triage(project, text, title="Bug: work uses 4x more memory since 1.1")
    assert (found.verdict, found.timing.measure) == (verdict, "host memory"), found.reason


def test_a_script_with_no_timing_is_timed_without_its_imports(project):
    project.release(taking(100, importing=5000), taking(500))
    found = triage(project, body(script="import widget\nwidget.work()"))
    assert (found.verdict, round(found.timing.ratio)) == ("reproduced", 5)
