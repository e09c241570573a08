"""How this machine differs from the reporter's, and whether that makes a pass worthless."""

import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass

from classifiers.projects.registry import projects_among
from repro_runner.devices import devices_wanted, gpus_wanted, reporters_device
from repro_runner.job import Device, Job
from repro_runner.lab import Lab

_PLUGIN = re.compile(r"nvidia|cuda|cudnn|rocm|tpu|metal|triton")
_WHOLE_LISTING = 15
_PLATFORMS = {"macos": "macOS", "windows": "Windows"}
_DEPENDS_ON_THE_CARD = {"unsupported-gpu-arch", "out-of-memory", "driver-too-old"}


@dataclass(frozen=True)
class HardwareMismatch:
    theirs: str
    """Completes "The report is about ..."."""
    ours: str
    """Completes "the run was on ..."."""
    explains_errors: bool
    """A script that was written for their machine may well raise on ours."""


def find_mismatch(job: Job, lab: Lab, device: Device) -> HardwareMismatch | None:
    """What the report needs and the run lacks."""
    environment = job.environment
    theirs = reporters_device(job)
    ours = "a GPU" if device == "gpu" else "a CPU"
    if theirs and theirs != device:
        names = {"cpu": "a CPU", "gpu": "a GPU", "tpu": "a TPU", "other": "another kind of accelerator"}
        return HardwareMismatch(names[theirs], ours, explains_errors=True)
    if device == "gpu" and (count := len(lab.gpus())) < gpus_wanted(job):
        several = f"{devices_wanted(job) or 'several'} GPUs"
        return HardwareMismatch(several, "one" if count == 1 else str(count), explains_errors=True)
    if other_card(job, lab, device) and _DEPENDS_ON_THE_CARD.intersection(job.signatures):
        return HardwareMismatch("one model of GPU", "another", explains_errors=True)
    if environment.platform in _PLATFORMS:
        return HardwareMismatch(_PLATFORMS[environment.platform], "Linux", explains_errors=False)
    if environment.machine and environment.machine != platform.machine():
        return HardwareMismatch(environment.machine, platform.machine(), explains_errors=False)
    return None


def is_device_known(job: Job, installed: Iterable[str]) -> bool:
    """It is stated, a package listing has no plugin for another, or the script's packages know only the CPU."""
    listed = job.environment.versions
    is_listed = len(listed) >= _WHOLE_LISTING and not any(map(_PLUGIN.search, listed))
    return bool(reporters_device(job)) or is_listed or not any(each.smoke_gpu for each in projects_among(installed))


def other_card(job: Job, lab: Lab, device: Device) -> str | None:
    """A note, where the GPU is not the reporter's model."""
    theirs = job.environment.gpu
    if device != "gpu" or not theirs:
        return None
    ours = lab.gpus()[0].name
    models = set(re.findall(r"[a-z]{0,3}\d{1,5}", theirs.lower()))
    if models & set(re.findall(r"[a-z]{0,3}\d{1,5}", ours.lower())):
        return None
    return f"The GPU was {ours}; the reporter's is {theirs}."
