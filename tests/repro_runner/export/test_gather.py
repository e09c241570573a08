import pytest

from classifiers.errors import TriageError
from repro_runner.export import gather
from repro_runner.export.files import regression_test
from tests.support.project import RAISES, WORKS, report

NOISY = """\
import random, time, widget
print("widget", widget.__version__ + ".0")
print("result", widget.work())
print(f"took {time.perf_counter():.6f} s")
"""


def exported(project, body, **fields):
    start = project.start(body, **fields)
    return regression_test(gather.tested_case(start, start.context.check.script))


def test_a_test_asserts_on_the_line_of_the_bug_and_not_on_versions_or_timings(project):
    project.release("def work(): return 2.5", "def work(): return 4.5")
    assertions = exported(project, report(NOISY, None, "I expected 4.5 but got 2.5.")).partition("timeout=")[2]
    assert "count('result 4.5', done.stdout) >= 1" in assertions
    assert assertions.count("count(") == 1


def test_with_no_cure_it_rules_out_the_wrong_line_alone(project):
    project.release("def work(): return 2.5")
    text = exported(project, report(NOISY, None, "I expected 4.5 but got 2.5."))
    assert text.endswith("    assert count('result 2.5', done.stdout) < 1\n")


def test_a_test_that_would_pass_on_the_bug_is_not_handed_over(project):
    project.release(RAISES, WORKS)
    script = "import widget\ntry:\n    widget.work()\nexcept ValueError as error:\n    print(error)"
    with pytest.raises(TriageError, match="No test of this script"):
        exported(project, report(script))
