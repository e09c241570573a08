"""After a CUDA library has failed: which ones the run loaded, which it lacked, and whether that is the cause."""

import posixpath
import re
from dataclasses import replace
from pathlib import PurePosixPath

from repro_runner.checks.check import ending_failures
from repro_runner.context import Context, EnvironmentRun
from repro_runner.lab import Execution
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.repeats import attempts_to_clear
from repro_runner.result import Experiment, Libraries

WHEEL_FOLDERS = "nvidia/*/lib"
_NAMES_A_LIBRARY = re.compile(r"(?i)dnn|cublas|cusolver|cusparse|cufft|curand|cupti|nccl|nvrtc|nvjitlink|lib(cu|nv)")
_CUDA_LIBRARY = re.compile(r"lib(?:cu(?!rl|rses|ps\b)|nv|nccl)[\w.+-]{1,80}")
_WHEEL_FOLDER = re.compile(r"nvidia/\w{1,40}/lib")
_SITE_PACKAGES = """$(python -c 'import site; print(site.getsitepackages()[0])')"""
_VARIATION = "the wheels' libraries on the loader's path"
_MOST = 40


def explain_failure(context: Context, evidence: Evidence, failing: EnvironmentRun) -> None:
    """What only a run that passes loads, and the failing run looked for, is what that run lacked."""
    messages = " ".join(failure.message for failure in ending_failures(failing.execution))
    if not _NAMES_A_LIBRARY.search(messages) or context.is_out_of_time:
        return

    def traced(*folders: str) -> EnvironmentRun:
        request = replace(failing.request, traces_libraries=True, library_folders=folders)
        attempts = attempts_to_clear(failing.record) if folders else 1
        return context.run(
            failing.built, "control", request, attempts=attempts, variation=_VARIATION if folders else None
        )

    if (again := traced()).outcome != "same-failure":
        return
    evidence.libraries = before = read_libraries(again.execution)
    if not before.missing or (cured := traced(WHEEL_FOLDERS)).outcome != "passed":
        return
    after = read_libraries(cured.execution).loaded
    found = {name: after[name] for name in before.missing if _WHEEL_FOLDER.fullmatch(after.get(name, ""))}
    folders = sorted(set(found.values()))
    # The line that we give out is the one that was run.
    if not folders or (cured := traced(*folders)).outcome != "passed":
        return
    setting = "LD_LIBRARY_PATH=" + ":".join(f"{_SITE_PACKAGES}/{folder}" for folder in folders)
    evidence.controls.append(cured)
    evidence.libraries = before.but(needed=found)
    evidence.library_cure = Experiment(kind="workaround", name=_VARIATION, setting=setting)


def read_libraries(execution: Execution) -> Libraries:
    paths = map(PurePosixPath, re.findall(r"(?m)^calling init: (.+)", execution.loader_log))
    loaded = {path.name: _folder(path) for path in paths if _CUDA_LIBRARY.fullmatch(path.name)}
    sought = re.findall(r"(?m)^find library=(\S+)", execution.loader_log)
    # cuDNN tries `.so.9.19.0` and `.so.9.19` before the `.so.9` that it finds.
    unmet = (name for name in dict.fromkeys(sought) if not any(f"{name}.".startswith(f"{each}.") for each in loaded))
    missing = list(filter(_CUDA_LIBRARY.fullmatch, unmet))
    return Libraries(loaded=dict(list(loaded.items())[:_MOST]), missing=tuple(missing[:_MOST]))


def _folder(path: PurePosixPath) -> str:
    """Within site-packages, or else on the host."""
    return posixpath.normpath(path.parent).rpartition("-packages/")[2][:200]
