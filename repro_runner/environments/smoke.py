"""Shows that an environment works before it counts, since a broken one looks like a reproduced crash."""

import tempfile
from pathlib import Path

from repro_runner.environments.bytecode import adopt_bytecode
from repro_runner.environments.catalog import Selection
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.job import Device, Limits
from repro_runner.lab import BuildError, Execution, Progress, Runtime, Trial
from repro_runner.locks import Lock
from repro_runner.sandbox.sandbox import Sandbox
from repro_runner.sandbox.view import OUTBOX

LIMITS = Limits(run_seconds=600)
SAVE_BYTECODE = f"""
import importlib.machinery, os, sys

def save(loader, path, data, **_):
    if path.startswith(sys.prefix + "/"):
        path = "{OUTBOX}" + path[len(sys.prefix):]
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


def smoke_test(
    sandbox: Sandbox,
    runtime: Runtime,
    selection: Selection,
    *,
    gpu: bool,
    folder: Path,
    progress: Progress,
    title: str,
    venv: Path | None = None,
) -> None:
    """A pass is remembered in `folder`. Where there is a `venv` of ours, it gains the bytecode."""
    on_gpu = gpu and any(package.smoke_gpu for package in selection.packages) and bool(sandbox.cards)
    device: Device = "gpu" if on_gpu else "cpu"
    script = _script(selection, on_gpu, warm=bool(venv))
    passed = folder / f"passed-{digest(script, [card.gpu for card in sandbox.cards] if on_gpu else None)}.json"
    if read_record(passed):
        return
    folder.mkdir(parents=True, exist_ok=True)
    with Lock(folder / "smoke.lock"), tempfile.TemporaryDirectory(dir=folder) as outbox:
        if read_record(passed):
            return
        progress(f"Checking {title}")
        execution = sandbox.run(runtime, Trial(script, device, LIMITS), Path(outbox) if venv else None)
        if execution.exit_code != 0 or execution.limit:
            raise SmokeError(f"{title} fails a basic check here: {_cause(execution)}")
        if venv:
            adopt_bytecode(Path(outbox), venv)
        write_record(passed, True)


def _script(selection: Selection, on_gpu: bool, warm: bool) -> str:
    parts = [SAVE_BYTECODE] if warm else []
    for package in reversed(selection.packages):
        parts += [package.smoke or f"import {package.modules[0]}", package.smoke_gpu if on_gpu else ""]
        parts += [WARM_UP.format(module) for module in package.warm if warm]
    return "\n".join(parts)


def _cause(execution: Execution) -> str:
    if execution.limit:
        return f"it hit the {execution.limit} limit."
    lines = [line for line in execution.stderr.splitlines() if line.strip()]
    errors = [line for line in lines if line.partition(":")[0].endswith(("Error", "Exception"))]
    return execution.signal or (errors or lines or [f"exit status {execution.exit_code}"])[-1][:300]
