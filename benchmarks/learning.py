"""Training and prediction on synthetic histories of growing size.

    python benchmarks/learning.py [SIZE ...]

Each size is trained by `triage train --from` in a process of its own, and measured by its CPU time and peak memory.
The exit status is 0 where cost per issue does not grow with the history and every limit holds.
"""

import itertools
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

REPO = "example/synthetic"
SIZES = (5_000, 50_000)
AREAS = 60
QUERIES = 200
MOST_SECONDS, MOST_MEGABYTES, MOST_MILLISECONDS = 600, 4096, 50
MOST_GROWTH_PER_ISSUE = 1.25


class Writer:
    """Issues of about 3 kB, in a made-up language with a long tail of rare words, and with imperfect labels."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
        self.words = ["".join(self.random.choices(syllables, k=self.random.randint(2, 4))) for _ in range(200_000)]
        self.zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self.topics = [self.random.sample(self.words[200:20_000], 40) for _ in range(AREAS)]

    def text(self, length: int, topic: list[str], share: float, separator: str = " ") -> str:
        common = self.random.choices(self.words, cum_weights=self.zipf, k=length)
        return separator.join(self.random.choice(topic) if self.random.random() < share else word for word in common)

    def issue(self, number: int) -> dict[str, object]:
        area = self.random.choices(range(AREAS), [1 / (rank + 3) for rank in range(AREAS)])[0]
        topic, is_bug = self.topics[area], self.random.random() < 0.7
        prose = "\n\n".join(self.text(55, topic, 0.03) + "." for _ in range(self.random.randint(2, 6)))
        body = f"### Description\n\n{prose}\n\n" + (self.failure(topic) if is_bug else "It would be nice to have this.")
        labelled = area if self.random.random() < 0.93 else self.random.randrange(AREAS)
        return {
            "number": number,
            "created_at": (datetime(2018, 1, 1, tzinfo=UTC) + timedelta(hours=number)).isoformat(),
            "title": self.text(9, topic, 0.15),
            "body": body,
            "labels": [f"area: {labelled}", "bug" if is_bug else "enhancement"],
        }

    def failure(self, topic: list[str]) -> str:
        def name() -> str:
            return self.text(2, topic, 0.05, "_")

        code = "\n".join(f"x = jnp.{name()}(x, {self.random.randrange(99)})" for _ in range(12))
        frames = "".join(
            f'  File "/venv/site-packages/jax/{name()}.py", line {self.random.randrange(999)}, in {name()}\n'
            f"    return {name()}(*args)\n"
            for _ in range(6)
        )
        return (
            f"```python\nimport jax.numpy as jnp\nx = jnp.ones(3)\n{code}\n```\n\n"
            f"```\nTraceback (most recent call last):\n{frames}ValueError: {self.text(10, topic, 0.1)}\n```\n\n"
            f"### System info\n\n```\njax:    0.{self.random.randint(5, 10)}.0\npython: 3.12.3\n```\n"
        )


def train(history: Path, home: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    command = [Path(sys.executable).with_name("triage"), "train", REPO, "--from", history]
    subprocess.run(command, env=os.environ | {"TRIAGE_HOME": str(home)}, stdout=subprocess.DEVNULL, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def predict(home: Path, rows: list[dict[str, object]]) -> tuple[float, list[float], float]:
    """CPU milliseconds for the first issue, which loads the models, and for the others; the share labelled right."""
    from bot.history.suggestions import suggest
    from classifiers.issue import Issue
    from classifiers.reading import read_issue

    times, right = [], 0
    for row in rows:
        issue = Issue.model_validate(row | {"labels": ()})
        reading, start = read_issue(issue), time.process_time()
        found = suggest(home, REPO, issue, reading)
        times.append(1000 * (time.process_time() - start))
        if not found.similar or not found.label_scores:
            raise SystemExit(f"Nothing was predicted: {found.note}")
        areas = [name for name in found.label_scores if name.startswith("area")]
        right += max(areas, key=found.label_scores.__getitem__) in Issue.model_validate(row).labels
    return times[0], times[1:], right / len(rows)


def measure(size: int) -> tuple[float, float, float]:
    writer = Writer()
    with tempfile.TemporaryDirectory() as scratch:
        home, history = Path(scratch), Path(scratch, "history.jsonl")
        with history.open("w") as lines:
            lines.writelines(json.dumps(writer.issue(number)) + "\n" for number in range(1, size + 1))
        seconds, megabytes = train(history, home)
        first, times, right = predict(home, [writer.issue(size + number) for number in range(1, QUERIES + 1)])
        stored = sum(path.stat().st_size for path in (home / "history").rglob("*")) / 2**20
    slow = statistics.quantiles(times, n=20)[-1]
    print(
        f"{size:>7,} issues: training {seconds:.0f} s, {megabytes:.0f} MB; {stored:.0f} MB on disk; "
        f"one issue {statistics.median(times):.1f} ms (95%: {slow:.1f} ms; the first: {first:.0f} ms); "
        f"area right {right:.2f}",
        flush=True,
    )
    return seconds, megabytes, slow


def main() -> bool:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    sizes = sorted(map(int, sys.argv[1:])) or SIZES
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = list(pool.map(measure, sizes))
    (seconds, megabytes, milliseconds), scale = results[-1], sizes[-1] / sizes[0]
    growth = seconds / results[0][0], megabytes / results[0][1]
    print(f"{scale:.0f} times the issues: {growth[0]:.1f} times the time, {growth[1]:.1f} times the memory")
    within = seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES and milliseconds < MOST_MILLISECONDS
    return within and max(growth) <= MOST_GROWTH_PER_ISSUE * scale


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
