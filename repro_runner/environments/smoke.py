"""Shows that an environment works before it counts, since a broken one looks like a reproduced crash."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from repro_runner.environments.bytecode import adopt_bytecode
from repro_runner.environments.catalog import Selection
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.job import Limits
from repro_runner.lab import BuildError, Execution, Progress, Runtime, Trial
from repro_runner.locks import Lock
from repro_runner.sandbox.sandbox import Sandbox
from repro_runner.sandbox.view import OUTBOX

LIMITS = Limits(run_seconds=600)
SAVE_BYTECODE = """
import importlib.machinery, os, sys

def save(loader, path, data, **_):
    if path.startswith("{mount}/"):
        path = path.replace("{mount}", "{outbox}", 1)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(data)

importlib.machinery.SourceFileLoader.set_data = save
sys.dont_write_bytecode = False
"""
WARM_UP = """
try:
    import {}
except Exception:
    pass
"""


class SmokeError(BuildError):
    pass


@dataclass(frozen=True)
class Subject:
    title: str
    runtime: Runtime
    folder: Path
    """Where a pass is remembered."""
    compile_into: Path | None
    """The mount that gains the bytecode of whatever the test imports."""


def smoke_test(sandbox: Sandbox, subject: Subject, selection: Selection, gpu: bool, progress: Progress) -> None:
    """On a machine with no GPU, a CUDA build is tested on the CPU."""
    cards = sandbox.cards if gpu and any(package.smoke_gpu for package in selection.packages) else ()
    script = _script(selection, bool(cards), subject.compile_into)
    passed = subject.folder / f"passed-{digest(script, [card.gpu for card in cards])}.json"
    if read_record(passed):
        return
    with Lock(subject.folder / "smoke.lock"), tempfile.TemporaryDirectory(dir=subject.folder) as outbox:
        if read_record(passed):
            return
        progress(f"Checking {subject.title}")
        execution = sandbox.run(subject.runtime, Trial(script, "gpu" if cards else "cpu", LIMITS), Path(outbox))
        if execution.exit_code != 0 or execution.limit:
            raise SmokeError(f"A basic check of {subject.title} fails here: {_cause(execution)}")
        if subject.compile_into:
            adopt_bytecode(Path(outbox), subject.runtime.mounts[subject.compile_into])
        write_record(passed, True)


def _script(selection: Selection, on_gpu: bool, compile_into: Path | None) -> str:
    parts = [SAVE_BYTECODE.format(mount=compile_into, outbox=OUTBOX)] if compile_into else []
    for package in reversed(selection.packages):
        parts += [package.smoke or f"import {package.modules[0]}", package.smoke_gpu if on_gpu else ""]
        parts += [WARM_UP.format(module) for module in package.warm if compile_into]
    return "\n".join(parts)


def _cause(execution: Execution) -> str:
    if execution.limit:
        return f"it hit the {execution.limit} limit."
    lines = [line for line in execution.stderr.splitlines() if line.strip()]
    errors = [line for line in lines if line.partition(":")[0].endswith(("Error", "Exception"))]
    return execution.signal or (errors or lines or [f"exit status {execution.exit_code}"])[-1][:300]
