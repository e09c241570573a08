"""Checks that reading a report's symptom takes time linear in the text, whatever the text is.

Each hostile text is read at 100 kB and at 400 kB. Linear time gives a ratio near 4, quadratic time one near 16.
"""

import sys
import time

from classifiers.facts import Repro
from classifiers.failure.reported import read_symptom
from classifiers.issue import Issue
from classifiers.text.blocks import split_issue

SMALL, LARGE = 100_000, 400_000
MAX_RATIO = 8
NOISE_SECONDS = 0.05

FRAMES = ("It is wrong: {}", "Expected:\n```\n{}\n```", "TypeError: {}")
UNITS = [
    *"a1 ([`|#\n.-'",
    *("a.", "1.", "1,", "[1", "(1 ", "`1` ", "a a ", "1 and ", "is a ", "it is it ", "should be ", "expected 1 got 2 "),
    *("expected 1 but got 2. ", "| a | 1 |\n", "1\n", "1\nword\n", "\n \n", "AError ", "AError: a\n", "a.AError(' "),
    *("process a ", "crash ", "not a ", 'File "a", in b\n', "Check failed: ", "AWarning: ", "print(1)  # 1 vs 2\n"),
    *("```\n1\n```\nshould be\n", "Traceback (most recent call last):\n", "in <module>\n "),
]


def seconds(frame: str, filling: str) -> float:
    document = split_issue(Issue(title="Wrong values", body=frame.format(filling)))
    repro = Repro(status="runnable", code=f"print(1)  # {filling}", modules=("jax",), echoed=(filling,))
    start = time.process_time()
    read_symptom(document, repro, ())
    return time.process_time() - start


def main() -> int:
    rows = []
    for frame in FRAMES:
        for unit in UNITS:
            small, large = (seconds(frame, unit * (size // len(unit))) for size in (SMALL, LARGE))
            rows.append((large, large / max(small, NOISE_SECONDS), frame.format(unit)))
    for title, key in (("Slowest", 0), ("Steepest", 1)):
        print(title)
        for large, ratio, text in sorted(rows, key=lambda row: row[key], reverse=True)[:5]:
            print(f"  {large:5.2f} s at 400 kB, ratio {ratio:4.1f}: {text!r}")
    return int(any(ratio > MAX_RATIO for _, ratio, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
