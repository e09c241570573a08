"""How this machine differs from the reporter's, and whether that makes a pass worthless."""

import platform
import re
from dataclasses import dataclass

from repro_runner.devices import reporters_device
from repro_runner.job import Device, Job
from repro_runner.lab import Lab

_SPANS_DEVICES = re.compile(r"pmap|shard_map|Mesh|make_mesh|Sharding|distributed|DataParallel|devices\(\)\[[1-9]")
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
    if device == "gpu" and _needs_several_gpus(job):
        return HardwareMismatch("several GPUs", "one", explains_errors=True)
    if other_card(job, lab, device) and _DEPENDS_ON_THE_CARD.intersection(job.signatures):
        return HardwareMismatch("one model of GPU", "another", explains_errors=True)
    if environment.platform in _PLATFORMS:
        return HardwareMismatch(_PLATFORMS[environment.platform], "Linux", explains_errors=False)
    if environment.machine and environment.machine != platform.machine():
        return HardwareMismatch(environment.machine, platform.machine(), explains_errors=False)
    return None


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


def _needs_several_gpus(job: Job) -> bool:
    """A run gets one GPU. Many reporters have more, and use one."""
    has_several = (job.environment.device_count or 2) > 1
    return "nccl-failure" in job.signatures or (has_several and bool(_SPANS_DEVICES.search(job.script)))
