"""Which environments and which device a job calls for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from repro_runner.job import Device, Job
from repro_runner.lab import Built, Lab, NoIndexError, Wanted

_NOT_PACKAGES = ("python", "driver", "cuda", "cudnn")
_CUDA = re.compile(r"(?i)cuda|cudnn|cublas|cusolver|cusparse|cufft|nccl|ptxas")
_FORCES_THE_CPU = re.compile(
    r"""(?im)^[^#\n]{0,200}(?:jax_platform(?:s|_name)['"\]]{0,2} ?[,=] ?['"]cpu['"]"""
    r"""|CUDA_VISIBLE_DEVICES['"\]]{0,2} ?[,=] ?['"](?:-1)?['"])"""
)


def reporters_device(job: Job) -> str | None:
    """The error and the script outrank the machine: someone with a GPU may keep off it."""
    is_about_cuda = any(_CUDA.search(failure.message) for failure in job.symptom.failures)
    if is_about_cuda and job.environment.device in ("cpu", "gpu", None):
        return "gpu"
    settings = "\n".join(f"{name}='{value}'" for name, value in job.variables.items())
    return "cpu" if _FORCES_THE_CPU.search(f"{settings}\n{job.script}") else job.environment.device


def wants_gpu(job: Job) -> bool:
    return reporters_device(job) == "gpu" if job.device == "auto" else job.device == "gpu"


def device_for(job: Job, lab: Lab) -> Device:
    """The reporter's kind of device, where this lab has one."""
    return "gpu" if wants_gpu(job) and lab.gpus() else "cpu"


def states_version(job: Job, packages: Sequence[str]) -> bool:
    """NumPy's version does not date a report about JAX, but jax's does date one about Flax."""
    stated = job.environment.versions.keys()
    is_on_jax = not {"jax", "flax", "optax", "equinox"}.isdisjoint(packages)
    return not packages or packages[0] in stated or (is_on_jax and not stated.isdisjoint({"jax", "jaxlib"}))


def wanted_reported(job: Job, lab: Lab) -> Wanted:
    """With no stated version, the release of the day of the report, or else the latest. Raises BuildError."""
    environment = job.environment
    packages = lab.packages_for(job.modules)
    pins = {name: version for name, version in environment.versions.items() if name not in _NOT_PACKAGES}
    if "jax" not in pins and "jaxlib" in pins:
        pins["jax"] = pins["jaxlib"]
    if states_version(job, packages):
        return Wanted(
            job.modules, pins, environment.versions.get("python"), _cuda(job, lab), job.as_of, script=job.script
        )
    day = min(filter(None, (job.reported_on, job.as_of)), default=None)
    return Wanted(job.modules, {}, None, _cuda(job, lab), day, script=job.script)


def why_unlike_reported(job: Job, built: Built) -> str | None:
    """Why this environment may not be the one that failed. Completes "it passes, but ..."."""
    environment = job.environment
    if not states_version(job, built.packages):
        return "the report gives no version"
    if not environment.unreleased.keys().isdisjoint({*built.packages, "jax", "jaxlib"} & built.versions.keys()):
        return "the report is about an unreleased build"
    if not set(environment.uncertain).isdisjoint(built.packages[:1]):
        return "the report leaves it unclear which version fails"
    return None if built.exact else "the reported versions could not be had"


def wanted_latest(job: Job, lab: Lab) -> Wanted:
    return Wanted(job.modules, cuda=_cuda(job, lab), as_of=job.as_of, script=job.script)


def wanted_release(job: Job, lab: Lab, package: str, version: str) -> Wanted:
    """One release, with everything else as of its day."""
    return replace(wanted_latest(job, lab), pins={package: version}, python=job.environment.versions.get("python"))


def release_before(job: Job, lab: Lab, package: str) -> str | None:
    """The last release before the reporter's version."""
    try:
        theirs = Version(job.environment.versions.get(package, ""))
        releases = lab.releases(package, job.as_of)
    except (InvalidVersion, NoIndexError):
        return None
    earlier = [release.version for release in releases if not release.yanked and Version(release.version) < theirs]
    return earlier[-1] if earlier else None


def _cuda(job: Job, lab: Lab) -> str | None:
    if device_for(job, lab) == "cpu":
        return None
    return job.environment.cuda_wheels if job.environment.cuda_wheels in ("cuda12", "cuda13") else "any"
