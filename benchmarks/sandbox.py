"""One sandboxed run beside bare `python repro.py`, on the same environment. The target is at most 1.1 times.

    python benchmarks/sandbox.py [--device gpu] [--rounds 15]

It uses the latest jax from the package index or, with no index, the jax that is installed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path

from repro_runner.job import Device, Limits
from repro_runner.lab import EnvironmentSpec, Execution, RunRequest
from repro_runner.local_lab import open_lab

# Short, as most repros are, so that the sandbox's share is as large as it gets.
SCRIPT = """
import jax
import jax.numpy as jnp

x = jnp.arange(64.0).reshape(8, 8)
print(jax.jit(lambda x: jnp.tanh(x @ x.T).sum())(x))
"""


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def check(execution: Execution, device: Device) -> None:
    if execution.exit_code != 0 or execution.device != device:
        sys.exit(f"The script did not pass on the {device}: {execution}")


def measure(home: Path, device: Device, rounds: int) -> None:
    lab = open_lab(home)
    wanted = EnvironmentSpec(("jax",), cuda="any" if device == "gpu" else None, as_of=date(2026, 12, 20))
    built = lab.build(wanted, print)
    trial = RunRequest(SCRIPT, device, Limits())
    (script := home / "repro.py").write_text(SCRIPT)
    # The bare run has all its bytecode too, kept apart from the environment.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(home / "bare")}
    variables |= {"JAX_PLATFORMS": "cpu"} if device == "cpu" else {}
    with lab.warm(built, trial) as fork:
        ways: dict[str, Callable[[], object]] = {
            "bare": lambda: subprocess.run([built.python, script], env=variables, capture_output=True, check=True),
            "sandboxed": lambda: check(lab.run(built, trial), device),
            "forked": lambda: check(fork(SCRIPT, 120), device),
        }
        # The ways take turns, so that a busy moment falls on all alike. The first round only warms up.
        times = [{name: timed(way) for name, way in ways.items()} for _ in range(rounds + 1)][1:]
    print(f"jax {built.versions['jax']}, Python {built.versions['python']}, {device}, median of {rounds} rounds")
    for name in ways:
        ratio = statistics.median(row[name] / row["bare"] for row in times)
        print(f"{name:<10} {statistics.median(row[name] for row in times):6.3f} s  {ratio:.2f} times bare")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), options.device, options.rounds)
