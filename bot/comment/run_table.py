"""The table of runs, in plain text, for the comment and the terminal alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from packaging.version import InvalidVersion, Version

from bot.report import Report
from repro_runner.result import Run

_MOST_ROWS = 10
_MOST_PACKAGES = 2
_LINE_LENGTH, _HEAD, _CONTEXT = 70, 25, 15
_FIRST_RUNS = ("reported", "latest", "main", "base", "head")
OUTCOMES = {
    "passed": "passes",
    "same-failure": "fails as reported",
    "other-failure": "fails in another way",
    "unjudged": "cannot be judged",
    "limit": "hit a limit of the runner",
    "broken-environment": "broken environment",
}


@dataclass(frozen=True, slots=True)
class RunTable:
    heading: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


def run_table(report: Report) -> RunTable | None:
    runs = [run for run in report.runs if _is_shown(run, report)]
    if not runs:
        return None
    edges = [edge.package for edge in (report.first_bad, report.first_fixed) if edge]
    packages = list(dict.fromkeys([report.package or "python", *edges]))[:_MOST_PACKAGES]
    if not report.fix:
        runs.sort(key=lambda run: [in_order(run.versions.get(package, "")) for package in packages])
    rows: dict[tuple[object, ...], tuple[str, ...]] = {}
    for run in runs:
        first, *others = (run.versions.get(package, "none") for package in packages)
        first = _revision(run, first) or first + _role(run, first, report.environment.versions.get(packages[0]))
        row = (first, *others, run.device.upper(), _result(run, runs))
        # A search can meet a release that the first runs already show.
        key = (*map(run.versions.get, packages), run.device, run.outcome, run.variation, run.ref)
        if key not in rows or run.role == "reported":
            rows[key] = row
    # The newest releases come last, and matter most.
    return RunTable((*packages, "device", "result"), tuple(rows.values())[-_MOST_ROWS:])


def telling_run(report: Report) -> Run | None:
    """The one run whose log a maintainer would open."""
    first_runs = [run for run in report.runs if run.role in _FIRST_RUNS and run.output.strip()]
    return next((run for run in first_runs if run.outcome != "passed"), first_runs[0] if first_runs else None)


def prints(run: Run) -> bool:
    """Whether the line that it shows is output, and not its error."""
    return bool(run.shows and not run.shows.startswith((run.summary, "AssertionError")))


def _is_shown(run: Run, report: Report) -> bool:
    if run.role != "search":
        return run.role != "experiment"
    edges = [edge for edge in (report.first_bad, report.first_fixed) if edge]
    decided = run.outcome in ("passed", "same-failure")
    return (
        decided
        and not run.ref
        and any(run.versions.get(edge.package) in (edge.previous, edge.version) for edge in edges)
    )


def _revision(run: Run, version: str) -> str | None:
    """The name of one that is no release."""
    if not run.ref:
        return None
    short = (run.commit or version)[: 7 if run.commit else 60]
    if run.role in ("base", "head") or run.ref == short:
        return short + ("" if run.role == "control" else f" ({run.role})")
    return f"{run.ref[:60]} ({short})"


def _role(run: Run, version: str, stated: str | None) -> str:
    if run.role != "reported":
        return " (latest)" if run.role == "latest" else ""
    if stated is None:
        return ""
    is_stated = version.startswith(f"{stated}.") or in_order(version) == in_order(stated)
    return " (reported)" if is_stated else f" (for {stated})"


def in_order(version: str) -> Version:
    try:
        return Version(version[:100])
    except InvalidVersion:
        return Version("0")


def _clipped(line: str, others: Sequence[str]) -> str:
    """Cuts a long line so that the place where it first differs from another stays in view."""
    if len(line) <= _LINE_LENGTH:
        return line
    shared = max((_shared_start(line, other) for other in others), default=0)
    if shared > _LINE_LENGTH - _CONTEXT:
        line = f"{line[:_HEAD]}…{line[max(line.rfind(' ', 0, shared - _CONTEXT // 2), shared - _CONTEXT) :]}"
    return line if len(line) <= _LINE_LENGTH else line[: _LINE_LENGTH - 1] + "…"


def _shared_start(line: str, other: str) -> int:
    """Where they first differ, or 0 if they never do."""
    return next((at for at, (a, b) in enumerate(zip_longest(line, other)) if a != b), 0)


def _shown(run: Run) -> str:
    return " ".join((run.shows or "").replace("`", "'").split())


def _result(run: Run, runs: Sequence[Run]) -> str:
    result = run.summary or OUTCOMES[run.outcome]
    if run.shows:
        line = f"`{_clipped(_shown(run), list(map(_shown, runs)))}`"
        result = f"prints {line}" if prints(run) else line
    if run.attempts > run.failures > 0:
        result += f" in {run.failures} of {run.attempts} runs"
    return f"{result} ({run.variation})" if run.variation else result
