"""Scores verdicts on whole issues whose answers are known.

    python benchmarks/real_issues.py ISSUES.jsonl[.gz] [--last N] [--as-of DAY]

Each line has `id`, `title`, `body`, `package`, `created_at`, `allowed` (the verdicts that would be true) and `want`
(the verdict that the issue's own script supports, or null where that is not known or there is none).
"""

import argparse
import gzip
import json
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

from bot.policy.model import Policy
from bot.report import Report
from bot.settings import Settings, load_settings
from bot.triage.guidance import Guidance
from bot.triage.visit import Visit
from classifiers.issue import Issue
from repro_runner.execute import execute
from repro_runner.job import Job
from repro_runner.lab import Lab
from repro_runner.local_lab import open_lab
from repro_runner.settings import RunnerSettings


def replay(row: dict[str, Any], lab: Lab, as_of: date | None) -> Report:
    issue = Issue(title=row["title"], body=row["body"], created_at=row.get("created_at"))
    visit = Visit.read(issue, Policy(), guidance=Guidance(package=row["package"]))
    job = visit.job(as_of=as_of)
    return visit.report(execute(job.but(device="cpu"), lab, lambda step: None) if isinstance(job, Job) else job)


def is_contradicted(report: Report, allowed: list[str]) -> bool:
    """`reproduced` is true of a bug that is now fixed, unless it says that the latest release still fails."""
    still_fails = any(run.role == "latest" and run.outcome == "same-failure" for run in report.runs)
    unchecked = ["reproduced"] if "fixed" in allowed and not still_fails else []
    return report.verdict not in (*allowed, *unchecked, "inconclusive", "not-run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("issues", type=Path)
    parser.add_argument("--last", type=int, default=0, help="score only the last N lines")
    parser.add_argument("--as-of", type=date.fromisoformat, help="ignore releases after this day")
    options = parser.parse_args()
    with (gzip.open if options.issues.suffix == ".gz" else open)(options.issues, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines][-options.last :]
    lab = open_lab(load_settings(Settings).home, load_settings(RunnerSettings))
    tally: Counter[str] = Counter()
    for row in rows:
        report = replay(row, lab, options.as_of)
        marks = {
            "run": bool(report.runs),
            report.verdict: True,
            "shown as a change": bool(report.change),
            "decidable": row["want"] is not None,
            "right": report.verdict == row["want"],
            "contradicted": is_contradicted(report, row["allowed"]),
        }
        tally.update(name for name, holds in marks.items() if holds)
        print(f"{'!' if marks['contradicted'] else ' '} {row['id']}: {report.verdict}: {report.reason}", flush=True)
    print(f"{len(rows)} issues:", ", ".join(f"{name} {count}" for name, count in sorted(tally.items())))


if __name__ == "__main__":
    main()
