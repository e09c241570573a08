"""The one path from an issue to its report, shared by the webhook and the command line.

issue -> analyse -> job_for -> (a runner) -> make_report
"""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from bot.comment.render import render_comment
from bot.labels import choose_labels
from bot.policy.model import Policy
from bot.report import Report
from classifiers.issue import Issue
from classifiers.learning.suggestions import Suggestions
from classifiers.reading import Reading, read_issue
from repro_runner.job import DeviceChoice, Job, Limits, Task
from repro_runner.result import Result, not_run

_NO_SCRIPT = {
    "fragment": "The code in the issue cannot run on its own.",
    "external": "The script is linked, and could not be fetched.",
    "absent": "The issue holds no script.",
}


@dataclass(frozen=True, slots=True)
class Analysis:
    issue: Issue
    reading: Reading
    suggestions: Suggestions


def analyse(issue: Issue, policy: Policy, home: Path | None = None, repo: str | None = None) -> Analysis:
    """With `home` and `repo`, that repository's history has its say too."""
    reading = read_issue(issue, policy.signatures)
    if home is None or repo is None:
        return Analysis(issue, reading, Suggestions())
    from bot.history.knowledge import suggest

    return Analysis(issue, reading, suggest(home, repo, issue, reading, policy.learning.precision))


def job_for(
    analysis: Analysis,
    *,
    task: Task = "replay",
    device: DeviceChoice = "auto",
    as_of: date | None = None,
    limits: Limits | None = None,
) -> Job | Result:
    """The job that tests the report, or a `not-run` result that says why there is none."""
    reading, repro = analysis.reading, analysis.reading.repro
    if reading.kind != "bug":
        return not_run("The issue does not report a bug.")
    if not repro.can_run or repro.code is None:
        return not_run(_NO_SCRIPT[repro.status])
    created_at = analysis.issue.created_at
    return Job(
        task=task,
        script=repro.code,
        modules=repro.modules,
        variables=repro.variables,
        environment=reading.environment,
        symptom=reading.symptom,
        signatures=tuple(signature.id for signature in reading.signatures if signature.strength != "mentioned"),
        device=device,
        reported_on=created_at.date() if created_at else None,
        as_of=as_of,
        limits=limits or Limits(),
    )


def make_report(
    analysis: Analysis,
    result: Result,
    policy: Policy,
    *,
    waiting: bool = False,
    commands: bool = False,
    posting: bool = False,
) -> Report:
    """`waiting`: a `not-run` reason is news. `commands`: the App is listening. `posting`: the CLI writes to GitHub."""
    reading, suggestions = analysis.reading, analysis.suggestions
    if result.verdict in ("reproduced", "fixed"):
        # The run has answered what we would have asked for.
        reading = replace(reading, asks=())
    apply_learned = policy.learning.apply or not (commands or posting)
    report = Report(
        number=analysis.issue.number,
        title=analysis.issue.title,
        kind=reading.kind,
        environment=reading.environment,
        signatures=reading.signatures,
        conflicts=reading.conflicts,
        asks=reading.asks,
        repro=reading.repro,
        runs=result.runs,
        verdict=result.verdict,
        reason=result.reason,
        package=result.package,
        notes=result.notes,
        first_bad=result.first_bad,
        first_fixed=result.first_fixed,
        minimized=result.minimized,
        experiments=result.experiments,
        labels=choose_labels(reading, result, suggestions, policy, apply_learned=apply_learned),
        label_scores=suggestions.label_scores,
        similar=suggestions.similar,
    )
    comment = render_comment(report, present_labels=analysis.issue.labels, waiting=waiting, commands=commands)
    return report.model_copy(update={"comment": comment})
