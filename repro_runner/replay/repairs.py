"""Repairs that only a run can call for. Each is disclosed, and none adds logic or input of ours."""

import re
from collections.abc import Iterator

from classifiers.failures.logs import missing_module
from classifiers.projects.registry import projects_among
from classifiers.repro.imports import with_opening
from repro_runner.checks.check import ending_failures
from repro_runner.context import Context, EnvironmentRun
from repro_runner.devices import devices_wanted, frameworks_of
from repro_runner.job import Job
from repro_runner.replay.names import with_missing_names, with_submodules

_SHOW_WARNINGS = "showed the warnings that Python hides"
_DISPLAY = "rendered each value, as a notebook would"
_RICH_REPR = """\
def repr(value):
    for form in ("_repr_html_", "_repr_latex_", "_repr_png_"):
        if hasattr(type(value), form):
            getattr(value, form)()
    return f"{value!r}"

"""


def repaired_jobs(context: Context, first: EnvironmentRun, latest: EnvironmentRun | None) -> Iterator[Job]:
    """The job with one more repair, for each that these runs call for. `first` is the first of the sides."""
    job = context.job
    for run in filter(None, (first, latest)):
        module = missing_module(run.execution.stderr)
        if run.outcome != "same-failure" and module and module not in (*job.helpers, *job.modules):
            yield job.but(helpers=(*job.helpers, module))
    if first.outcome == "same-failure" or job.symptom.script_is_a_test:
        return
    if lacks_a_name(first) and (named := with_missing_names(context, first.built)):
        yield named
    if imported := with_submodules(context, first):
        yield imported
    yield from _without_a_screen(job, first)
    if first.execution.exit_code == 0:
        yield from _with_warnings(job)
        yield from _with_rich_display(job)


def lacks_a_name(run: EnvironmentRun) -> bool:
    return run.outcome == "unjudged" and any(each.name == "NameError" for each in ending_failures(run.execution)[-1:])


def on_several_devices(context: Context) -> Job:
    """A report about several devices is tried on as many CPU devices."""
    job, count = context.job, devices_wanted(context.job)
    sets_its_own = re.search(
        r"device_count=|num_cpu_devices|set_host_device", " ".join([job.script, *job.variables.values()])
    )
    settings = {name: value for project in frameworks_of(job) for name, value in project.cpu_devices.items()}
    if context.device != "cpu" or not count or sets_its_own or not settings:
        return job
    variables = context.request({name: value.format(count) for name, value in settings.items()}).variables
    return job.but(variables=dict(variables), repairs=(*job.repairs, f"ran on {count} CPU devices"))


def _with_warnings(job: Job) -> Iterator[Job]:
    if any(failure.name.endswith("Warning") for failure in job.symptom.failures) and _SHOW_WARNINGS not in job.repairs:
        script = with_opening(job.script, 'import warnings\nwarnings.simplefilter("default")\n')
        yield job.but(script=script, repairs=(*job.repairs, _SHOW_WARNINGS))


def _without_a_screen(job: Job, run: EnvironmentRun) -> Iterator[Job]:
    did_not_show = bool(job.symptom.failure) and run.execution.exit_code == 0
    for repair in (each for project in projects_among(run.built.versions) for each in project.screen_repairs):
        is_called_for = repair["log"] in run.execution.stderr if "log" in repair else did_not_show
        if is_called_for and repair["script"] in job.script and repair["name"] not in job.repairs:
            script = (
                with_opening(job.script, repair["opening"])
                if "opening" in repair
                else f"{job.script}\n{repair['ending']}"
            )
            yield job.but(script=script, repairs=(*job.repairs, repair["name"]))


def _with_rich_display(job: Job) -> Iterator[Job]:
    """For an error that came up under IPython's formatters."""
    if "formatters.py" in job.quotes.pasted and "print(repr(" in job.script and _DISPLAY not in job.repairs:
        yield job.but(script=with_opening(job.script, _RICH_REPR), repairs=(*job.repairs, _DISPLAY))
