"""`triage backlog` beside the same replays in turn, beside its own second run, and at ten times the issues.

    python benchmarks/backlog.py [--rounds 1] [--html FILE]

It keeps to two cores. A replay already runs its two sides at once, so the gain is from all else: starting, reading,
issues with one side, and the runs that follow one another. The cores that each way kept busy show how much is left.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ISSUES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["issue"]
TRIAGE = Path(sys.executable).with_name("triage")
AS_OF = "2026-12-20"
# Each copy is run in full. With fewer issues, a second run would measure little but Python's start.
COPIES = 2
# Ten times the JAX runs would take too long, so memory is measured with runs of this beside their kept results.
LIGHT = "```python\nprint('a line of a log\\n' * 2000)\nraise KeyError({0})\n```\n```\nKeyError: {0}\n```"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    verdicts: list[str]

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s on {self.cpu_seconds / self.seconds:.2f} cores"


def write(path: Path, issues: list[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(issue) + "\n" for issue in issues))
    return path


def command(*arguments: object) -> list[str]:
    return list(map(str, (TRIAGE, *arguments, "--json", "--device", "cpu")))


def reports(*arguments: object) -> list[Any]:
    done = subprocess.run(command(*arguments), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def cost(*commands: tuple[object, ...]) -> Cost:
    def cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, used = time.perf_counter(), cpu_seconds()
    verdicts = [report["verdict"] for each in commands for report in reports(*each)]
    return Cost(time.perf_counter() - started, cpu_seconds() - used, verdicts)


def peak_mb(home: Path, times: int) -> float:
    """Of the command itself. The sandboxes are as many at any size."""
    light = [{"title": "It fails", "body": LIGHT.format(n), "labels": ["bug"]} for n in range(len(ISSUES) * times)]
    source = write(home / "many.jsonl", ISSUES * times + light)
    line, peak = command("backlog", source, "--html", home / "many.html"), 0
    with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"The backlog of {times} times the issues ended with status {process.returncode}.")
    return peak / 2**20


def measure(home: Path, rounds: int, html: Path | None) -> None:
    # This builds the environments, so that no way pays for them.
    first = reports("backlog", write(home / "issues.jsonl", ISSUES), *(["--html", html] if html else []))
    for issue, report in zip(ISSUES, first, strict=True):
        if report["group"] != issue["group"]:
            sys.exit(f"#{issue['number']} is in {report['group']}, not in {issue['group']}: {report['reason']}")
    source = write(home / "copies.jsonl", ISSUES * COPIES)
    singles = [("replay", write(home / f"{issue['number']}.json", [issue])) for issue in ISSUES] * COPIES
    ways = [singles, [("replay", source)], [("backlog", source, "--fresh")], [("backlog", source)]]
    # The ways take turns, so that a busy moment falls on all alike.
    costs = [[cost(*way) for way in ways] for _ in range(rounds)]
    if len({tuple(each.verdicts) for row in costs for each in row}) > 1:
        sys.exit("The ways disagree on a verdict.")
    for title, slow, fast, target in (
        ("backlog, beside a replay of each issue in turn", 0, 2, " (target: 1.6)"),
        ("backlog, beside one replay of the whole file", 1, 2, ""),
        ("a second backlog, beside the first", 2, 3, " (target: 20)"),
    ):
        ratio = statistics.median(row[slow].seconds / row[fast].seconds for row in costs)
        print(f"{title}: {costs[-1][fast]} against {costs[-1][slow]}, {ratio:.2f} times as fast{target}", flush=True)
    few, many = peak_mb(home, 1), peak_mb(home, 10)
    print(f"memory at ten times the issues: {many:.0f} MB against {few:.0f} MB, {many / few:.2f} times (target: flat)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--html", type=Path, help="Where to keep the page of these issues.")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        # The command may keep its bytecode, as it would on a person's machine.
        os.environ.update(TRIAGE_HOME=scratch, TRIAGE_AS_OF=AS_OF, PYTHONDONTWRITEBYTECODE="")
        measure(Path(scratch), options.rounds, options.html)
