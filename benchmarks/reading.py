"""Reading issues without running them: ten times the text, ten times the issues, and texts made to be slow.

    python benchmarks/reading.py [--hostile] [ISSUES.jsonl ...]

Times are CPU time. Each file of issues that is named gets its mean time for an issue.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bot.policy.model import Policy
from bot.sources import read_issues
from bot.triage.visit import Visit
from classifiers.issue import Issue
from repro_runner.result import not_run

ROOT = Path(__file__).parents[1]
NOISE_SECONDS = 0.02
FRAMES = ("It fails with jax 0.6.2: {}", "```python\nimport jax\n{}", "Wrong values. Expected:\n```\n{}\n```")
UNITS = [
    *"a1 ([\"'`<>#@*-_|.\n\u201c",
    *("a.", "a,", "a=", "a[", "1.", "1,", "0;", "\x1b[", "<!--", "<!-- -->", "<pre>", "> ", "`a` ", "``` a ```"),
    *("```\n", "```a\n", "~~~\n", "\n## Ab\n", "**a**\n", "| a | 1 |\n", "1\nword\n", "https://github.com/a/b "),
    *("x = 1\n", "x = (\n", '"""\n', "def f():\n", "def f(a):\nb = a\n\n", "import a\n", "print(1)  # 1 vs 2\n"),
    *(">>> x\n", ">>> f(\n", "In [1]: x\nError: a\n", "python -c '", "A_B=1 ", "1 + ", "token=", "ghp_"),
    *("Traceback (most recent call last):\n", '  File "a", line 1\n', "ValueError: a\n", "Check failed: "),
    *("jax 0.4.1 ", "a==1.0\n", "not a ", "should be ", "expected 1 but got 2. ", "segfault ", "cuda error "),
]


def seconds_to_read(issues: list[Issue]) -> float:
    policy, result = Policy(), not_run("")
    started = time.process_time()
    for issue in issues:
        Visit.read(issue, policy).report(result)
    return time.process_time() - started


def usual_reports() -> list[Issue]:
    """The reports that the signatures are tested on."""
    cases = sorted((ROOT / "tests" / "classifiers" / "signatures" / "cases").rglob("*.txt"))
    return [Issue(title="It fails", body=path.read_text()) for path in cases]


def longer_text(reports: list[Issue]) -> None:
    """The same text as ten issues and as one."""
    text = "\n\n".join(report.body for report in reports)[:60_000]
    tenths = [Issue(body=text[start : start + 6000]) for start in range(0, 60_000, 6000)]
    usual = min(seconds_to_read(tenths) for _ in range(5)) / 10
    long = min(seconds_to_read([Issue(body=f"{text} {attempt}")]) for attempt in range(5))
    print(f"10 times the text: {usual * 1000:.1f} ms to {long * 1000:.1f} ms, {long / usual:.1f} times (target: 12)")


def more_issues(reports: list[Issue]) -> None:
    def whole_process(times: int) -> tuple[float, int]:
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as batch:
            for copy in range(times):
                batch.writelines(json.dumps({"title": it.title, "body": f"{it.body}\n{copy}"}) + "\n" for it in reports)
            batch.flush()
            command = [Path(sys.executable).with_name("triage"), "replay", batch.name, "--no-run", "--json"]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit("The batch failed.")
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024

    (usual, usual_mb), (many, many_mb) = whole_process(1), whole_process(10)
    print(
        f"10 times the issues ({len(reports)} to {len(reports) * 10}): {usual:.1f} s to {many:.1f} s, "
        f"{many / usual:.1f} times (target: 12); peak memory {usual_mb} MB to {many_mb} MB"
    )


def hostile_texts() -> None:
    rows = []
    for frame in FRAMES:
        for unit in UNITS:
            bodies = (frame.format(unit * (size // len(unit))) for size in (20_000, 200_000))
            small, large = (seconds_to_read([Issue(title="Wrong values", body=body)]) for body in bodies)
            rows.append((large, large / max(small, NOISE_SECONDS), frame.format(unit)))
    print(f"{len(rows)} hostile texts, at 20 kB and 200 kB. Linear time gives a ratio near 10, quadratic near 100.")
    for title, key in (("Slowest", 0), ("Steepest", 1)):
        for large, ratio, text in sorted(rows, key=lambda row: row[key], reverse=True)[:3]:
            print(f"  {title}: {large:.2f} s, {ratio:.1f} times: {text!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--hostile", action="store_true", help="Takes a few minutes.")
    options = parser.parse_args()
    gc.set_threshold(50_000)  # as the command does
    usual = usual_reports()
    # First, since a child's peak memory starts from its parent's.
    more_issues(usual)
    longer_text(usual)
    if given := [issue for name in options.files for issue in read_issues(name) if isinstance(issue, Issue)]:
        print(f"{len(given)} issues: {seconds_to_read(given) / len(given) * 1000:.1f} ms each (target: 10)")
    if options.hostile:
        hostile_texts()
