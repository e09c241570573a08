"""Repairs that take a run to find."""

from repro_runner.execute import execute
from tests.support.project import ERROR, RAISES, WORKS, fenced, report
from tests.support.reports import job_from

SHAPES = {"shapes": 'class Grid:\n    """\n    >>> from widget import shapes as sh\n    """\n\nmetre = 1'}


def test_missing_names_come_from_the_installed_project(project):
    project.release(RAISES, WORKS, submodules=SHAPES)
    result = project.triage(report("Grid(), sh.Grid, metre\nwork()"))
    assert (result.verdict, result.repro.status, result.asks) == ("fixed", "repaired", ())
    assert {repair for repair in result.repro.repairs if "import" in repair} == {
        "added `from widget import work`",
        "added `from widget import shapes as sh`",
        "added `from widget.shapes import Grid`",
        "added `from widget.shapes import metre`",
    }
    assert "from widget.shapes import Grid" in result.comment


def test_the_reporters_own_data_is_never_made_up(project):
    project.release(RAISES, WORKS, submodules={"fitting": "def model(): pass"})
    result = project.triage(report("import widget\nwidget.work(model)"))
    assert (result.verdict, result.repro.status, result.runs) == ("not-run", "fragment", ())


def test_each_block_that_could_be_the_repro_is_tried(project):
    project.release(f"{RAISES}\ndef other(): return 1", f"{WORKS}\ndef other(): return 1")
    blocks = (fenced(f"import widget\nprint(widget.{name}())", "python") for name in ("other", "work"))
    body = "Or:\n\n".join(blocks) + f"## Log\n\n{fenced(ERROR)}widget 1.0"
    assert "other" in project.visit(body).reading.repro.code
    result = project.triage(body, task="bisect")
    assert (result.verdict, result.first_fixed.version) == ("fixed", "1.1")
    assert "widget.work()" in result.repro.code


def test_a_warning_that_python_hides_is_shown(project):
    warns = "import warnings\ndef work(): warnings.warn('the old stride will go away', DeprecationWarning)"
    project.release(warns, WORKS)
    log = "widget/__init__.py:2: DeprecationWarning: the old stride will go away"
    result = project.triage(report(log=log), title="work warns about its own code")
    assert (result.verdict, result.repro.repairs[-1]) == ("fixed", "showed the warnings that Python hides")


def test_a_value_is_rendered_where_the_error_came_from_a_notebook(project):
    shown = "class Table:\n    def _repr_html_(self): return work()\n"
    project.release(shown + RAISES, shown + WORKS)
    log = f'Traceback (most recent call last):\n  File "IPython/core/formatters.py", line 3, in __call__\n{ERROR}'
    assert project.triage(report("import widget\nwidget.Table()", log)).verdict == "fixed"


def test_figures_are_drawn(lab):
    script = "import matplotlib.pyplot as plt\nplt.title(r'$\\nosuchsymbol$')\nplt.show()"
    body = fenced(script, "python") + "It raises a ValueError."
    result = execute(job_from("A title fails", body), lab, lambda step: None)
    assert (result.verdict, result.repro.repairs[-1]) == ("reproduced", "drew the figures, as a window would")


def test_on_several_cpu_devices_a_failure_counts_and_a_pass_does_not(installed_lab):
    def replayed(length):
        script = (
            "import jax\nmesh = jax.make_mesh((4,), ('i',))\n"
            f"jax.device_put(jax.numpy.ones({length}), jax.NamedSharding(mesh, jax.P('i')))"
        )
        body = fenced(script, "python") + "On 4 GPUs it raises a ValueError."
        return execute(job_from("Sharding fails", body), installed_lab, lambda step: None)

    assert replayed(6).runs[0].outcome == "same-failure"
    passing = replayed(8)
    assert (passing.verdict, passing.runs[0].outcome) == ("inconclusive", "passed")
    assert passing.repro.repairs[-1] == "ran on 4 CPU devices"
