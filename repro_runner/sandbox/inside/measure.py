"""Runs a script, and notes the time and the peak memory that it took, less those of its imports."""

from __future__ import annotations

import builtins
import contextlib
import json
import resource
import runpy
import sys
import time
from typing import Any

SCRIPT = "/tmp/measured.py"
COSTS = "/tmp/costs.json"


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure(script: str, finish: dict[str, str], device_peak: dict[str, str]) -> None:
    """By module: an expression that waits for its queued work, and one that gives its peak on the device."""
    imports = {"time": 0.0, "host memory": float(peak_bytes())}

    def timed_import(*arguments: Any, **keywords: Any) -> Any:
        started, peak = time.perf_counter(), peak_bytes()
        try:
            return __import__(*arguments, **keywords)
        finally:
            imports["time"] += time.perf_counter() - started
            imports["host memory"] += peak_bytes() - peak

    with open(SCRIPT, "w", encoding="utf-8", errors="replace") as file:
        file.write(script)
    names = {"__builtins__": {**vars(builtins), "__import__": timed_import}}
    started = time.perf_counter()
    try:
        names = runpy.run_path(SCRIPT, names, "__main__")  # Held, so that its pending results can be waited for.
    finally:
        evaluate(finish)
        costs = {"time": time.perf_counter() - started, "host memory": peak_bytes()}
        costs = {name: cost - imports[name] for name, cost in costs.items()}
        costs["device memory"] = sum(evaluate(device_peak))
        with open(COSTS, "w") as file:
            json.dump(costs, file)


def evaluate(expressions: dict[str, str]) -> list[Any]:
    """Leaves out those of a module that was not imported, or that this release does not know."""
    values = []
    for module, expression in expressions.items():
        with contextlib.suppress(Exception):
            values.append(eval(expression, {module: sys.modules[module]}))
    return values
