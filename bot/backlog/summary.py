"""An entry in a few words, for the table, the page and the digest alike. All of it may be a stranger's text."""

from dataclasses import dataclass

from bot.backlog.spool import Entry
from bot.comment.run_table import in_order
from bot.github.reference import GITHUB_COM, parse_reference
from bot.report import Report
from repro_runner.result import Outcome


@dataclass(frozen=True)
class Tried:
    name: str
    outcome: Outcome


def name_of(entry: Entry) -> str:
    return f"({entry.position})" if entry.report.number is None else f"#{entry.report.number}"


def link_to(entry: Entry, number: int | None = None) -> str | None:
    """To the issue, or to another of its repository. It is built from checked parts, since a file can say anything."""
    ref = parse_reference(entry.saved.address or "")
    return f"{ref.origin or GITHUB_COM}/{ref.repo}/issues/{number or ref.number}" if ref else None


def revisions_tried(report: Report) -> list[Tried]:
    """The releases in order, and then the default branch. Runs with something changed on purpose are left out."""
    package, found = report.package or "python", dict[tuple[object, ...], Tried]()
    for run in report.runs:
        is_asked_for = (run.variation or "").endswith("as asked")
        is_varied = (run.variation and not is_asked_for) or run.device != report.runs[0].device
        if not is_varied and not (run.role == "search" and run.ref):
            version = run.versions.get(package, "")
            name = (run.ref or version)[:40]
            found.setdefault((run.role == "main", in_order(version), name, run.outcome), Tried(name, run.outcome))
    return [found[key] for key in sorted(found, key=lambda key: key[:2])]


def finding(entry: Entry) -> str:
    report = entry.report
    if entry.fault:
        return report.reason + ("" if entry.fault in report.reason else f" {entry.fault}")
    if report.group == "fixed":
        return _fix(report)
    if report.group == "duplicate":
        return f"Possibly the same as {', '.join(f'#{each.number}' for each in report.similar if each.confident)}."
    if report.group == "not-a-bug":
        return {"feature": "A request.", "question": "A question."}.get(report.kind, "A note.")
    if report.group == "needs-reporter" and report.asks:
        return "Ask for: " + " ".join(ask.request for ask in report.asks)
    if report.group == "needs-hardware":
        return f"Needs {entry.hardware}. {report.reason}"
    if report.fixed_on_main:
        return "Fixed on the default branch, and not yet released."
    return report.reason + (f" Broke in {edge.package} {edge.version}." if (edge := report.first_bad) else "")


def _fix(report: Report) -> str:
    by = f", by {commit.sha[:7]}" if (commit := report.first_fixed_commit) else ""
    if edge := report.first_fixed:
        return f"Fixed in {edge.package} {edge.version}{by}."
    tried = revisions_tried(report)
    last = max((place for place, each in enumerate(tried) if each.outcome == "same-failure"), default=len(tried))
    if not (right := next((each for each in tried[last:] if each.outcome == "passed"), None)):
        return report.reason
    return f"Fixed in {report.package or 'Python'} {right.name} or earlier{by}; {tried[last].name} fails."
