"""A visit: the one path from an issue to its report, for the App and the command line alike.

Visit.read -> Visit.job -> (a runner) -> Visit.report -> publishing.publish
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from bot.comment.render import render_comment
from bot.history.suggestions import suggest
from bot.policy.model import Policy
from bot.report import Report
from bot.triage.labels import choose_labels
from classifiers.issue import Issue
from classifiers.learning.suggestions import Suggestions
from classifiers.reading import Reading, read_issue
from repro_runner.job import Job, Limits
from repro_runner.result import Result, not_run

_NO_SCRIPT = {
    "fragment": "The code in the issue cannot run on its own.",
    "external": "The script is linked, and could not be fetched.",
    "absent": "The issue holds no script.",
}


@dataclass(frozen=True, slots=True)
class Visit:
    """An issue that has been read under its repository's policy."""

    issue: Issue
    policy: Policy
    reading: Reading
    suggestions: Suggestions

    @classmethod
    def read(cls, issue: Issue, policy: Policy, home: Path | None = None, repo: str | None = None) -> "Visit":
        """With `home` and `repo`, that repository's history has its say too."""
        reading = read_issue(issue, policy.signatures)
        suggestions = suggest(home, repo, issue, reading, policy.learning.precision) if home and repo else Suggestions()
        return cls(issue, policy, reading, suggestions)

    def job(self, limits: Limits | None = None, as_of: date | None = None) -> Job | Result:
        """The job that tests the report within the operator's `limits`, or a result that says why there is none."""
        reading, repro = self.reading, self.reading.repro
        if reading.kind != "bug":
            return not_run("The issue does not report a bug.")
        if not repro.can_run or repro.code is None:
            return not_run(_NO_SCRIPT[repro.status])
        return Job(
            script=repro.code,
            modules=repro.modules,
            variables=repro.variables,
            environment=reading.environment,
            symptom=reading.symptom,
            signatures=tuple(signature.id for signature in reading.signatures if signature.strength != "mentioned"),
            reported_on=self.issue.created_at.date() if self.issue.created_at else None,
            as_of=as_of,
            limits=(limits or Limits()).tightened(self.policy.run.limits),
        )

    def report(
        self,
        result: Result,
        remarks: Sequence[str] = (),
        *,
        waiting: bool = False,
        commands: bool = False,
        posting: bool = False,
    ) -> Report:
        """`waiting`: a `not-run` reason is news. `commands`: `/triage` is heard. `posting`: GitHub is written to."""
        reading, suggestions = self.reading, self.suggestions
        if result.verdict in ("reproduced", "fixed"):
            # The run has answered what we would have asked for.
            reading = replace(reading, asks=())
        apply_learned = self.policy.learning.apply or not posting
        report = Report(
            number=self.issue.number,
            title=self.issue.title,
            kind=reading.kind,
            environment=reading.environment,
            signatures=reading.signatures,
            conflicts=reading.conflicts,
            asks=reading.asks,
            repro=reading.repro,
            **{name: value for name, value in result if name in Report.model_fields},
            labels=choose_labels(reading, result, suggestions, self.policy, apply_learned=apply_learned),
            label_scores=suggestions.label_scores,
            similar=suggestions.similar,
            history_note=suggestions.note,
            remarks=tuple(filter(None, remarks)),
        )
        comment = render_comment(report, present_labels=self.issue.labels, waiting=waiting, commands=commands)
        return report.but(comment=comment)
