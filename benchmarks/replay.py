"""`triage replay` as a whole process, each way beside what a person would do by hand.

    python benchmarks/replay.py [--rounds 7] [--cold-rounds 2]

The issue is the bundled example. Its script is our own, so it may run bare.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from repro_runner.lab import EnvironmentSpec
from repro_runner.local_lab import open_lab

EXAMPLE = Path(__file__).parents[1] / "examples" / "running-any.md"
TRIAGE = Path(sys.executable).with_name("triage")
AS_OF = date(2026, 12, 20)
Way = Callable[[], object]


def call(*command: object, **variables: object) -> str:
    # Every side may keep its bytecode, as it would on a person's machine.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | {name: str(it) for name, it in variables.items()}
    return subprocess.run(list(map(str, command)), env=environment, check=True, capture_output=True, text=True).stdout


def replay(home: Path | str) -> Any:
    report = json.loads(call(TRIAGE, "replay", EXAMPLE, "--json", TRIAGE_HOME=home, TRIAGE_AS_OF=AS_OF))
    if report["verdict"] != "fixed":
        sys.exit(f"The example gave {report['verdict']}: {report['reason']}")
    return report


def compare(title: str, ours: Way, theirs: Way, rounds: int, target: str) -> None:
    """The two take turns, so that a busy moment falls on both alike."""

    def timed(way: Way) -> float:
        started = time.perf_counter()
        way()
        return time.perf_counter() - started

    pairs = [(timed(ours), timed(theirs)) for _ in range(rounds)]
    mine, other = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    print(f"{title}: {mine:.2f} s against {other:.2f} s, {ratio:.2f} times (target: {target})", flush=True)


def measure(home: Path, rounds: int, cold_rounds: int) -> None:
    report = replay(home)
    (script := home / "repro.py").write_text(report["repro"]["code"])
    lab, runs = open_lab(home), report["runs"]
    built = [
        lab.build(EnvironmentSpec(("jax",), run["versions"], run["versions"]["python"], as_of=AS_OF), lambda step: None)
        for run in runs
    ]

    def bare_runs() -> None:
        for environment, run in zip(built, runs, strict=True):
            for _ in range(run["attempts"]):
                call(environment.python, script, PYTHONPYCACHEPREFIX=home / "bare")

    def cold_replay() -> None:
        with tempfile.TemporaryDirectory() as empty:
            replay(empty)

    def by_hand() -> None:
        for environment in built:
            with tempfile.TemporaryDirectory() as folder:
                call(environment.python.resolve(), "-m", "venv", folder)
                pins = [
                    f"{name}=={it}" for name, it in environment.versions.items() if name in ("jax", "numpy", "scipy")
                ]
                call(f"{folder}/bin/pip", "install", "--no-cache-dir", *pins)
                call(f"{folder}/bin/python", script)

    def import_jax() -> None:
        call(sys.executable, "-c", "import jax")

    bare_runs()
    import_jax()
    for flags in (["--no-run"], ["--no-run", "--json"]):
        title = f"replay {' '.join(flags)}, beside import jax"
        compare(title, lambda flags=flags: call(TRIAGE, "replay", EXAMPLE, *flags), import_jax, rounds * 3, "0.5")
    compare("replay, cached, beside the same runs bare", lambda: replay(home), bare_runs, rounds, "1.2")
    if cold_rounds:
        compare("replay, empty caches, beside venv, pip and python", cold_replay, by_hand, cold_rounds, "0.33")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--cold-rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), options.rounds, options.cold_rounds)
