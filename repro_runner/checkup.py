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
from repro_runner.lab import NoIndexError, NoSandboxError, RunRequest
from repro_runner.local_lab import LocalLab
from repro_runner.sandbox.bubblewrap import find_bubblewrap
from repro_runner.sandbox.gpus import Card, find_cards

Status = Literal["ok", "note", "fail"]

GB = 2**30
# Two environments for the CPU. One with CUDA wheels takes about five.
LEAST_FREE_GB = 2
IS_ISOLATED = """
import ctypes, socket
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], "network is shared"
assert ctypes.CDLL(None).unshare(0) == -1, "seccomp is off"
"""
# As Triton and torch.compile do at run time.
COMPILES = """
import os, shutil, subprocess, sysconfig
lacking = {
    "a C compiler (gcc)": not shutil.which("gcc") and not shutil.which("clang"),
    "a C++ compiler (g++)": not shutil.which("g++"),
    "Python's headers (python3-dev)": not os.path.exists(sysconfig.get_config_var("INCLUDEPY") + "/Python.h"),
    "ldconfig (libc-bin)": not os.path.exists("/sbin/ldconfig"),
}
if any(lacking.values()):
    raise SystemExit("The sandbox lacks " + " and ".join(name for name in lacking if lacking[name]))
subprocess.run(["g++", "-xc++", "-"], input=b"#include <vector>\\nint main() {}", check=True)
subprocess.run("./a.out", check=True)
"""
# What the failure names, and how to mend it.
KERNEL_CURES = (
    ("libcuda", "Put the folder of the driver's libcuda.so.1 on LD_LIBRARY_PATH."),
    ("cuInit", "Check that this user may open /dev/nvidia*; `nvidia-modprobe -u -c 0` makes any that is missing."),
    ("cuModuleLoadData", "The driver's libnvidia-ptxjitcompiler must lie beside libcuda.so.1."),
)


@dataclass(frozen=True)
class Finding:
    topic: str
    status: Status
    """A `note` limits what can be run here; a `fail` needs mending."""
    text: str


def check_machine(lab: LocalLab) -> Iterator[Finding]:
    checks = {
        "sandbox": _sandbox,
        "gpu": _gpu,
        "compiler": _compilers,
        "index": _index,
        "disk": _disk,
        "python": _pythons,
    }
    for topic, check in checks.items():
        try:
            yield Finding(topic, *check(lab))
        except TriageError as error:
            yield Finding(topic, "fail", str(error))
        except OSError as error:
            yield Finding(topic, "fail", f"{error.filename}: {error.strerror}. Set TRIAGE_HOME to a writable folder.")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def require_sandbox(lab: LocalLab) -> None:
    program = find_bubblewrap()
    execution = lab.sandbox.run(lab.builder.own.runtime, RunRequest(IS_ISOLATED, "cpu", Limits()))
    if execution.exit_code != 0:
        raise NoSandboxError(f"A script is not isolated ({_last_line(execution.stderr)}). Reinstall {program}.")


def _sandbox(lab: LocalLab) -> tuple[Status, str]:
    require_sandbox(lab)
    return "ok", "A script ran under bubblewrap, with no network and a seccomp filter."


def _gpu(lab: LocalLab) -> tuple[Status, str]:
    if not (cards := find_cards()):
        if Path("/dev/nvidiactl").exists():
            return "fail", "There is an NVIDIA driver but no GPU answers. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES."
        return "note", "No NVIDIA GPU, so scripts run on the CPU. In Docker, pass `--gpus all`."
    if faults := keep_working_gpus(lab):
        return "fail", " ".join(faults)
    found = f"{', '.join(card.gpu.name for card in cards)}, driver {cards[0].gpu.driver}"
    return "ok", f"{found}. A kernel ran on {'each' if len(cards) > 1 else 'it'} in the sandbox."


def keep_working_gpus(lab: LocalLab) -> list[str]:
    """Leaves the lab only the GPUs that can run a kernel in the sandbox, and says what is wrong with each other one."""
    faults = {card: card.obstacle or kernel_fault(lab, card) for card in find_cards()}
    lab.sandbox.cards = tuple(card for card, fault in faults.items() if not fault)
    return [f"{card.gpu.name} ({card.uuid[:12]}) cannot be used. {fault}" for card, fault in faults.items() if fault]


def kernel_fault(lab: LocalLab, card: Card) -> str | None:
    request = RunRequest("import runpy; runpy.run_path('/sandbox/inside/launch_kernel.py')", "gpu", Limits())
    execution = lab.sandbox.on(card).run(lab.builder.own.runtime, request)
    if execution.exit_code != 0:
        complaint = execution.signal or execution.limit or _last_line(execution.stderr)
        cure = next((cure for sign, cure in KERNEL_CURES if sign in complaint), "Check it with `nvidia-smi -q`.")
        return f"No kernel runs on it in the sandbox ({complaint}). {cure}"
    if execution.device != "gpu":
        return "This kernel does not show which process uses it, so runs would count as CPU runs."
    return None


def _compilers(lab: LocalLab) -> tuple[Status, str]:
    execution = lab.sandbox.run(lab.builder.own.runtime, RunRequest(COMPILES, "cpu", Limits()))
    if execution.exit_code != 0:
        return "note", f"{_last_line(execution.stderr)}, so Triton and torch.compile cannot run."
    return "ok", "A C++ program was built and run in the sandbox, as Triton and torch.compile need."


def _index(lab: LocalLab) -> tuple[Status, str]:
    declared, name = lab.builder.declared, frameworks()[0].name
    try:
        lab.index.fetch(name)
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
    free, used = shutil.disk_usage(lab.home).free / GB, lab.builder.environments.quota.used_bytes() / GB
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
