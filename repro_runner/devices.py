"""Which device a job calls for."""

import re

from classifiers.projects.project import Project
from classifiers.projects.registry import gathered, project_named, project_of_module
from repro_runner.job import Device, Job
from repro_runner.lab import Lab

_CUDA = re.compile(r"(?i)cuda|cudnn|cublas|cusolver|cusparse|cufft|nccl|ptxas")
_SETTING = re.compile(r"""(?m)^[^#\n]{0,200}?\b(\w{1,40})['"\]]{0,2} ?[,=] ?['"](cpu|-1|)['"]""")


def reporters_device(job: Job) -> str | None:
    """The error and the script outrank the machine: someone with a GPU may keep off it."""
    is_about_cuda = any(_CUDA.search(failure.message) for failure in job.symptom.failures)
    if is_about_cuda and job.environment.device in ("cpu", "gpu", None):
        return "gpu"
    settings = {(name.upper(), value) for name, value in (*job.variables.items(), *_SETTING.findall(job.script))}
    keeps_off = {("CUDA_VISIBLE_DEVICES", value) for value in ("", "-1")}
    keeps_off |= {(name, "cpu") for name in gathered("device_variables")}
    return "cpu" if settings & keeps_off else job.environment.device


def frameworks_of(job: Job) -> list[Project]:
    """What the script computes with."""
    projects = [*map(project_of_module, job.modules), *map(project_named, filter(None, [job.package]))]
    return [project_named(project.framework) for project in projects]


def wants_gpu(job: Job) -> bool:
    return reporters_device(job) == "gpu" if job.device == "auto" else job.device == "gpu"


def device_for(job: Job, lab: Lab) -> Device:
    """The reporter's kind of device, where this lab has one."""
    return "gpu" if wants_gpu(job) and lab.gpus() else "cpu"
