"""Which devices a job calls for, and how many."""

import math
import re

from classifiers.projects.project import Project
from classifiers.projects.registry import gathered, project_named, project_of_module
from repro_runner.job import Device, Job
from repro_runner.lab import Lab

_CUDA = re.compile(r"(?i)cuda|cudnn|cublas|cusolver|cusparse|cufft|nccl|ptxas")
_SETTING = re.compile(r"""(?m)^[^#\n]{0,200}?\b(\w{1,40})['"\]]{0,2} ?[,=] ?['"](cpu|-1|)['"]""")
_SPANS_DEVICES = re.compile(r"pmap|shard_map|Mesh|make_mesh|Sharding|distributed|DataParallel|devices\(\)\[[1-9]")
_MESH_SHAPE = re.compile(r"(?:make_mesh|create_device_mesh|devices\(\)\)\.reshape)\(\(?(\d{1,2}(?:, ?\d{1,2}){0,3})")
_TOLD_COUNT = re.compile(r"(?i)\b(\d{1,2})x? (?:[cgt]pus\b|(?:\w{3,8} )?devices\b)")
_MOST_DEVICES = 16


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


def devices_wanted(job: Job) -> int | None:
    """How many devices a script that spans several was written for."""
    if not _SPANS_DEVICES.search(job.script):
        return None
    shape = _MESH_SHAPE.search(job.script)
    told = _TOLD_COUNT.search(f"{job.quotes.title} {job.quotes.said}")
    count = math.prod(map(int, re.findall(r"\d+", shape[1]))) if shape else job.environment.device_count
    count = count or (int(told[1]) if told else None)
    return count if count and 1 < count <= _MOST_DEVICES else None


def gpus_wanted(job: Job) -> int:
    """For a run on a GPU. Many reporters have several, and use one."""
    stated = job.environment.device_count
    if "nccl-failure" in job.signatures:
        return devices_wanted(job) or min(max(stated or 2, 2), _MOST_DEVICES)
    return devices_wanted(job) or (2 if stated != 1 and _SPANS_DEVICES.search(job.script) else 1)
