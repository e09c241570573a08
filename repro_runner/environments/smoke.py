"""Shows that an environment works before it counts, since a broken one looks like a reproduced crash."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from classifiers.failures.logs import missing_module
from repro_runner.environments.bytecode import adopt_bytecode
from repro_runner.environments.catalog import Selection
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.job import Limits
from repro_runner.lab import BuildError, EnvironmentSpec, Execution, Progress, RunRequest, Runtime
from repro_runner.locks import Lock
from repro_runner.sandbox.inside.capture import OUTBOX
from repro_runner.sandbox.sandbox import Sandbox, imported_modules

LIMITS = Limits(run_seconds=600)
MODULES_COMPILED = 50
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
# The test is passed once the file exists. The imports after it may meet the very bug that was reported.
WARM_UP = """
import importlib, sys
with open("{report}", "w") as report:
    for name in {modules}:
        try:
            importlib.import_module(name)
        except BaseException:
            pass
    report.write(" ".join(sys.modules))
"""
REPORT = "imported.txt"


class SmokeError(BuildError):
    def __init__(self, message: str, runtime: Runtime, execution: Execution) -> None:
        super().__init__(message)
        self.runtime = runtime
        self.limit = execution.limit
        self.lacks = missing_module(execution.stderr)
        """A module whose absence was the cause."""


@dataclass(frozen=True)
class Subject:
    title: str
    runtime: Runtime
    folder: Path
    """Where a pass is remembered."""
    compile_into: Path | None
    """The mount that gains the bytecode of whatever the test imports."""


def smoke_test(
    sandbox: Sandbox, subject: Subject, selection: Selection, wanted: EnvironmentSpec, progress: Progress
) -> frozenset[str]:
    """Gives the modules that it imported, and runs again only to compile new ones. With no GPU, it tests the CPU."""
    # A planted fault is meant to break the GPU, so such an environment need only work on the CPU.
    needs_gpu = wanted.cuda and not wanted.overrides and any(package.smoke_gpu for package in selection.packages)
    cards = sandbox.cards if needs_gpu else ()
    checks = _checks(selection, bool(cards), subject.compile_into)
    modules = _worth_compiling(subject, selection, wanted.script)
    record = subject.folder / f"checked-{digest(checks, [card.gpu for card in cards])}.json"
    with Lock(record.with_suffix(".lock")):
        compiled = read_record(record)
        if compiled is not None and set(compiled).issuperset(modules):
            return frozenset(compiled)
        progress(f"Checking {subject.title}")
        script = checks + WARM_UP.format(report=f"{OUTBOX}/{REPORT}", modules=modules)
        with tempfile.TemporaryDirectory(dir=subject.folder) as outbox:
            execution = sandbox.run(
                subject.runtime, RunRequest(script, "gpu" if cards else "cpu", LIMITS), Path(outbox)
            )
            report = Path(outbox, REPORT)
            if not report.is_file():
                message = f"A basic check of {subject.title} fails here: {cause_of(execution)}"
                raise SmokeError(message, subject.runtime, execution)
            if subject.compile_into:
                adopt_bytecode(Path(outbox), subject.runtime.mounts[subject.compile_into])
            imported = frozenset({*(compiled or ()), *modules, *report.read_text(errors="replace").split()})
            write_record(record, sorted(imported))
            return imported


def _checks(selection: Selection, on_gpu: bool, compile_into: Path | None) -> str:
    parts = [SAVE_BYTECODE.format(mount=compile_into, outbox=OUTBOX)] if compile_into else []
    for package in reversed(selection.packages):
        parts += [package.smoke or f"import {package.modules[0]}", package.smoke_gpu if on_gpu else ""]
    return "\n".join(parts)


def _worth_compiling(subject: Subject, selection: Selection, script: str) -> list[str]:
    """A stranger's names count only where they are modules of the allowed packages."""
    if not subject.compile_into:
        return []
    allowed = {module for package in selection.packages for module in package.modules}
    names = [name for package in selection.packages for name in package.warm]
    names += [name for name in imported_modules(script) if name.partition(".")[0] in allowed][:MODULES_COMPILED]
    return [
        name
        for name in names
        for path in (folder.joinpath(*name.split(".")) for folder in subject.runtime.package_folders)
        if os.path.isdir(path) or os.path.isfile(f"{path}.py")  # noqa: PTH112, PTH113 (pathlib raises on a long name)
    ]


def cause_of(execution: Execution) -> str:
    if execution.limit:
        return f"it hit the {execution.limit} limit."
    lines = [line for line in execution.stderr.splitlines() if line.strip()]
    errors = [line for line in lines if line.partition(":")[0].endswith(("Error", "Exception"))]
    return execution.signal or (errors or lines or [f"exit status {execution.exit_code}"])[-1][:300]
