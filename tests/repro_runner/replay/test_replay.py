"""Whole replays, in the real sandbox, on two real environments: one old jax and the latest."""

from datetime import date

import pytest

from repro_runner.context import Context
from repro_runner.execute import execute
from repro_runner.job import Limits
from repro_runner.replay.replay import replay
from tests.support.reports import job_from

OLD = "0.4.36"
SYSTEM = f"jax {OLD} on CPU."
# Faults of our own making, which only the old release has.
IS_OLD = f'import jax\n\nis_old = jax.__version__ == "{OLD}"\n'
SEGFAULT = "import ctypes\nif is_old:\n    ctypes.string_at(0)"


def report(title, code, rest="", system=SYSTEM, **fields):
    return job_from(title, f"```python\n{code}\n```\n\n{rest}\n\n{system}\n", **fields)


def quiet(step):
    pass


def table(result):
    return [(run.role, run.outcome, run.summary) for run in result.runs]


def test_a_real_regression_is_fixed(lab):
    code = "import jax\nprint(jax.jit(lambda f: f + 1)(f=1))"
    job = report(
        "jit rejects a keyword", code, "I get `TypeError: result_paths() got multiple values for argument 'f'`"
    )
    steps = []
    result = execute(job, lab, steps.append)
    latest = result.runs[1].versions["jax"]
    assert (result.verdict, result.package) == ("fixed", "jax")
    assert result.reason == f"Reproduced on jax {OLD}; the latest release, {latest}, passes."
    assert table(result) == [("reported", "same-failure", "TypeError"), ("latest", "passed", "passes")]
    assert f"Running on jax {OLD}, CPU" in steps


def test_a_removed_api_on_the_latest_release_is_no_fix(lab):
    job = report("Wrong value", "import jax\nprint(jax.tree_map(abs, -3))", "I expected 4 but got 3.")
    result = execute(job, lab, quiet)
    assert result.verdict == "reproduced"
    assert "fails in another way (AttributeError), so a fix could not be checked" in result.reason


def test_a_crash_is_counted_and_its_fix_confirmed(lab):
    result = execute(report("Segmentation fault", IS_OLD + SEGFAULT), lab, quiet)
    assert result.verdict == "fixed"
    assert [(run.summary, run.failures, run.attempts) for run in result.runs] == [("SIGSEGV", 3, 3), ("passes", 0, 3)]


def test_an_exit_code_and_a_printed_message_do_not_make_a_signal(lab):
    code = 'import sys\nimport jax\nprint("Segmentation fault (core dumped)", file=sys.stderr)\nsys.exit(139)'
    result = execute(report("Segmentation fault", code), lab, quiet)
    assert (result.verdict, result.runs[0].summary) == ("inconclusive", "exits with code 139")


def test_another_error_is_a_different_failure(lab):
    result = execute(report("Segmentation fault", "import jax\njax.numpy.ones(2) + jax.numpy.ones(3)"), lab, quiet)
    assert result.verdict == "different-failure"
    assert result.reason == f"The script fails on jax {OLD} with TypeError, which is not the reported failure."


def test_a_clean_run_is_not_reproduced(lab):
    result = execute(
        report("Wrong value", "import jax\nprint(jax.tree.map(abs, -3))", "Expected 3, got 4."), lab, quiet
    )
    assert result.verdict == "not-reproduced"


def test_the_sandbox_is_not_a_different_failure(lab):
    code = 'import socket\nimport jax\nsocket.create_connection(("127.0.0.1", 9))'
    result = execute(report("Download fails", code, "It raises `ValueError: bad checkpoint header`."), lab, quiet)
    assert (result.verdict, result.runs[0].summary) == ("inconclusive", "needs the network")


def test_other_values_are_not_a_fix_unless_they_are_right(lab):
    result = execute(report("Wrong value", IS_OLD + "print(3 if is_old else 5)", "Expected 4, got 3."), lab, quiet)
    assert (result.verdict, result.runs[1].outcome) == ("reproduced", "same-failure")


def test_other_values_with_no_expectation_are_inconclusive(lab):
    result = execute(report("Wrong value", IS_OLD + "print(3 if is_old else 5)", "It prints 3."), lab, quiet)
    assert result.verdict == "inconclusive"
    assert result.reason.startswith(f"Reproduced on jax {OLD}; the latest release")


def test_the_latest_release_shows_which_value_is_meant(lab):
    code = IS_OLD + "print(7)\nprint(3 if is_old else 4)\nprint(9)"
    found = replay(Context(report("Wrong value", code, "The middle one should be 4."), lab, quiet))
    assert found.result.verdict == "fixed"
    assert found.rerun(found.built, "search").outcome == "same-failure"


def test_jit_off_says_what_is_right_where_the_report_does_not(lab):
    code = IS_OLD + "print(jax.jit(lambda: 2 if is_old and not jax.config.jax_disable_jit else 1)())"
    result = execute(report("The result is only wrong under jit", code), lab, quiet)
    assert result.verdict == "fixed"
    assert (result.runs[2].variation, result.runs[2].outcome) == ("jit off", "passed")
    assert "The expected values are those with jit off." in result.notes


def test_a_gpu_report_that_passes_on_a_cpu_is_inconclusive(lab):
    system = f"jax {OLD} with CUDA 12 on an NVIDIA A100."
    result = execute(report("Segmentation fault", "import jax\nprint(1)", system=system, device="cpu"), lab, quiet)
    assert result.verdict == "inconclusive"
    assert result.reason == f"Passes on jax {OLD}, but the report is about a GPU and the run was on a CPU."


def test_without_a_version_the_release_of_that_day_is_used_and_disclosed(lab):
    job = report("Segmentation fault", "import jax\nprint(1)", system="", reported_on=date(2024, 12, 7))
    result = execute(job, lab, quiet)
    assert result.reason == f"Passes on jax {OLD}, but the report gives no version."
    assert any("the latest on the day of the report" in note for note in result.notes)


@pytest.mark.parametrize(
    ("title", "verdict", "outcome"),
    [("The loop hangs", "reproduced", "same-failure"), ("Segmentation fault", "inconclusive", "limit")],
)
def test_our_time_limit_counts_only_for_a_reported_hang(installed_lab, title, verdict, outcome):
    job = report(title, "import threading\nthreading.Event().wait()", system="", limits=Limits(run_seconds=1))
    result = execute(job, installed_lab, quiet)
    assert (result.verdict, result.runs[0].outcome) == (verdict, outcome)


@pytest.mark.parametrize(("code", "verdict"), [("print(3)", "reproduced"), ("print(4)", "inconclusive")])
def test_with_no_index_only_a_failure_counts(installed_lab, code, verdict):
    result = execute(report("Wrong value", f"import jax\n{code}", "Expected 4, got 3."), installed_lab, quiet)
    assert result.verdict == verdict
    assert any("No package index" in note for note in result.notes)


def test_a_package_that_is_not_allowed_is_named(installed_lab):
    result = execute(report("Segmentation fault", "import left_pad\nleft_pad.pad(1)"), installed_lab, quiet)
    assert (result.verdict, result.runs) == ("inconclusive", ())
    assert "left_pad" in result.reason


def test_a_library_needs_no_more_than_its_profile(lab):
    code = "import numpy as np\nfrom astropy import units\nprint(np.ones(2) * units.m + 1 * units.s)"
    error = "```\nUnitConversionError: Can only apply 'add' function to quantities with compatible dimensions\n```"
    result = execute(report("Adding fails", code, error, system="I use Astropy 7.0.0."), lab, quiet)
    assert (result.verdict, result.package) == ("reproduced", "astropy")
    assert result.reason.startswith("Reproduced on astropy 7.0.0")
