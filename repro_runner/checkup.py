"""Whether this machine can run repros, found by trying, and how to mend it where it cannot."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from classifiers.errors import TriageError
from classifiers.projects.registry import frameworks
from repro_runner.job import Limits
from repro_runner.lab import NoIndexError, RunRequest
from repro_runner.local_lab import LocalLab
from repro_runner.sandbox.bubblewrap import find_bubblewrap

Status = Literal["ok", "note", "fail"]

GB = 2**30
# Two environments for the CPU. One with CUDA wheels takes about five.
LEAST_FREE_GB = 2
IS_ISOLATED = """
import ctypes, socket
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], "network is shared"
assert ctypes.CDLL(None).unshare(0) == -1, "seccomp is off"
"""
# Through the driver alone, so that no wheel is needed.
MAKES_A_CONTEXT = """
import ctypes, time
cuda = ctypes.CDLL("libcuda.so.1")
status = cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
assert status == 0, f"CUDA error {status}"
time.sleep(0.1)
"""


@dataclass(frozen=True)
class Finding:
    topic: str
    status: Status
    """A `note` limits what can be run here; a `fail` needs mending."""
    text: str


def check_machine(lab: LocalLab) -> Iterator[Finding]:
    checks = {"sandbox": _sandbox, "gpu": _gpu, "index": _index, "disk": _disk, "python": _pythons}
    for topic, check in checks.items():
        try:
            yield Finding(topic, *check(lab))
        except TriageError as error:
            yield Finding(topic, "fail", str(error))
        except OSError as error:
            yield Finding(topic, "fail", f"{error.filename}: {error.strerror}. Set TRIAGE_HOME to a writable folder.")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _sandbox(lab: LocalLab) -> tuple[Status, str]:
    program = find_bubblewrap()
    execution = lab.sandbox.run(lab.builder.own.runtime, RunRequest(IS_ISOLATED, "cpu", Limits()))
    if execution.exit_code != 0:
        return "fail", f"A script is not isolated ({_last_line(execution.stderr)}). Reinstall {program}."
    return "ok", "A script ran under bubblewrap, with no network and a seccomp filter."


def _gpu(lab: LocalLab) -> tuple[Status, str]:
    if not (gpus := lab.gpus()):
        if Path("/dev/nvidiactl").exists():
            return "fail", "There is an NVIDIA driver but no GPU answers. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES."
        return "note", "No NVIDIA GPU, so scripts run on the CPU. In Docker, pass `--gpus all`."
    found = f"{', '.join(gpu.name for gpu in gpus)}, driver {gpus[0].driver}"
    execution = lab.sandbox.run(lab.builder.own.runtime, RunRequest(MAKES_A_CONTEXT, "gpu", Limits()))
    if execution.exit_code != 0:
        return "fail", (
            f"{found}, but CUDA does not start in the sandbox ({execution.signal or _last_line(execution.stderr)}). "
            "Put libcuda.so.1 on LD_LIBRARY_PATH, and run `nvidia-modprobe -u -c 0` if /dev/nvidia-uvm is missing."
        )
    if execution.device != "gpu":
        return "fail", f"{found}, but this kernel does not show which process uses it, so runs would count as CPU runs."
    return "ok", f"{found}. CUDA starts in the sandbox."


def _index(lab: LocalLab) -> tuple[Status, str]:
    declared, name = lab.builder.declared, frameworks()[0].name
    try:
        lab.builder.index.fetch(name)
    except NoIndexError as error:
        installed = sorted({environment.versions.get(name, "none") for environment in [*declared, lab.builder.own]})
        return "note", (
            f"{error} Scripts run on what is installed ({name}: {', '.join(installed)}). "
            "Set TRIAGE_INDEX_URL to a mirror, or TRIAGE_ENVIRONMENTS to ready-made environments."
        )
    if not (releases := lab.releases(name, None)):
        return "fail", f"The index answers but has no {name}. TRIAGE_INDEX_URL should end in /simple/."
    return "ok", f"The newest {name} is {releases[-1].version}."


def _disk(lab: LocalLab) -> tuple[Status, str]:
    lab.home.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=lab.home).close()
    free, used = shutil.disk_usage(lab.home).free / GB, lab.builder.environments.used_bytes() / GB
    state = f"{lab.home} has {free:.1f} GB free; its cache holds {used:.1f} of {lab.settings.cache_gb:g} GB."
    if free < LEAST_FREE_GB:
        return "fail", f"{state} Free some space, or move TRIAGE_HOME."
    if free + used < lab.settings.cache_gb:
        return "note", f"{state} The disk would fill first: lower TRIAGE_CACHE_GB."
    return "ok", state


def _pythons(lab: LocalLab) -> tuple[Status, str]:
    minors = sorted({python.minor for python in lab.builder.interpreters.installed()})
    installed = ", ".join(f"3.{minor}" for minor in minors) or "none"
    others = "are not downloaded" if lab.settings.python_downloads == "never" else "are downloaded when they are needed"
    return "ok", f"Installed: {installed}. Others {others}."
