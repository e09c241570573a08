"""Which group a report belongs in. What a run showed comes before what the text suggests."""

from dataclasses import dataclass

from bot.report import Group, Report
from repro_runner.replay.hardware import HardwareMismatch


@dataclass(frozen=True)
class Heading:
    title: str
    next_step: str


GROUPS: dict[Group, Heading] = {
    "fixed": Heading("Fixed", "The failure showed, and a later release is right. Check and close."),
    "still-fails": Heading("Still fails", "The failure shows on the latest release or the default branch."),
    "changed": Heading("Changed", "The latest release behaves differently. Judge whether it is right now."),
    "duplicate": Heading("Duplicate", "Very like an earlier issue. Compare the two."),
    "needs-reporter": Heading("Needs the reporter", "There is no script that shows the failure. Ask for one."),
    "needs-hardware": Heading("Needs hardware", "This machine is not of the reporter's kind. Replay on one that is."),
    "undecided": Heading("Undecided", "Nothing was settled. Read the reason."),
    "not-a-bug": Heading("Not a bug", "Requests, questions and notes. Nothing was run."),
}


def group_of(report: Report, mismatch: HardwareMismatch | None) -> Group:
    """`mismatch` is what the report needs and this machine lacks."""
    if shown := _shown_by_runs(report):
        return shown
    if any(other.confident for other in report.similar):
        return "duplicate"
    if report.kind != "bug":
        return "not-a-bug"
    if report.verdict in ("not-reproduced", "different-failure"):
        return "needs-reporter"
    if report.verdict == "not-run" and report.repro.status in ("absent", "fragment"):
        return "needs-reporter"
    if mismatch and report.verdict != "reproduced":
        has_passed = any(run.role == "reported" and run.outcome == "passed" for run in report.runs)
        if mismatch.explains_errors or has_passed:
            return "needs-hardware"
    return "needs-reporter" if report.asks else "undecided"


def _shown_by_runs(report: Report) -> Group | None:
    if report.verdict == "fixed":
        return "fixed"
    if report.verdict == "reproduced":
        # That verdict is also given where the latest release fails in another way, or could not be tried.
        later = {run.outcome for run in report.runs if run.role in ("latest", "main")}
        has_latest = any(run.role == "latest" for run in report.runs)
        if "same-failure" in later or not (has_latest or "could not be tried" in report.reason):
            return "still-fails"
        if later & {"other-failure", "passed"}:
            return "changed"
    return "changed" if report.change else None
