"""A visit: the one path from an issue to its report, for the App and the command line alike.

Visit.read -> Visit.job -> (a runner) -> Visit.report -> publishing.publish
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from bot.comment.commits import with_links
from bot.comment.render import render_comment
from bot.history.suggestions import suggest
from bot.policy.model import Policy
from bot.report import Report
from bot.triage.guidance import Guidance
from bot.triage.labels import choose_labels
from classifiers.candidates import find_candidates, quotes_for
from classifiers.drafts.claims import Draft, read_draft, subject_of
from classifiers.issue import Issue
from classifiers.kind.labels import kind_of_labels
from classifiers.learning.suggestions import Suggestions
from classifiers.projects.registry import project_named
from classifiers.reading import Reading, read_issue
from repro_runner.job import Build, Job, Limits, Ref, Source
from repro_runner.result import FRAGMENT, Result, not_run

_NO_SCRIPT = {
    "fragment": FRAGMENT,
    "external": "The script is linked, and could not be fetched.",
    "absent": "The issue holds no script.",
}
_BY_A_MODEL = "A model wrote the script."


@dataclass(frozen=True, slots=True)
class Visit:
    """An issue that has been read under its repository's policy."""

    issue: Issue
    policy: Policy
    reading: Reading
    suggestions: Suggestions

    refs: tuple[Ref, ...] = ()

    @classmethod
    def read(
        cls,
        issue: Issue,
        policy: Policy,
        home: Path | None = None,
        repo: str | None = None,
        guidance: Guidance | None = None,
        published: str | None = None,
    ) -> "Visit":
        """With `home` and `repo`, that repository's history has its say too. `published` is the package it names."""
        guidance = guidance or Guidance()
        package = guidance.package or policy.project.package or _if_concerned(issue, published)
        reading = read_issue(
            issue,
            policy.signatures,
            package=package and project_named(package).name,
            script=guidance.script,
            kind=kind_of_labels(issue.type, issue.labels),
        )
        suggestions = suggest(home, repo, issue, reading, policy.learning.precision) if home and repo else Suggestions()
        return cls(issue, policy, reading, suggestions, guidance.refs)

    @property
    def obstacle(self) -> Result | None:
        """Why the issue as it stands has nothing to run."""
        if self.reading.kind != "bug":
            return not_run("The issue does not report a bug.")
        return None if self.reading.repro.can_run else not_run(_NO_SCRIPT[self.reading.repro.status])

    @property
    def can_be_drafted(self) -> bool:
        """A maintainer's script is the last word, and a slowdown shows in no single failure."""
        reading = self.reading
        is_open = reading.kind == "bug" and reading.repro.origin == "reporter" and not reading.symptom.slowdown
        return is_open and bool(subject_of(reading)) and self.policy.run.who != "nobody"

    def wants_a_draft(self, result: Result) -> bool:
        """`result` is what the issue's own scripts came to."""
        is_undecided = result.verdict == "inconclusive" or result.reason in _NO_SCRIPT.values()
        return is_undecided and self.can_be_drafted

    def with_draft(self, draft: Draft) -> "Visit":
        """Raises UnfitDraftError."""
        return replace(self, reading=read_draft(self.reading, draft))

    def job(self, limits: Limits | None = None, as_of: date | None = None) -> Job | Result:
        """The job that tests the report within the operator's `limits`, or a result that says why there is none."""
        reading = self.reading
        candidates = find_candidates(reading) if reading.kind == "bug" else []
        if not candidates:
            assert self.obstacle, "a script that can run is a candidate"
            return self.obstacle
        return Job(
            **Job.fields_of(candidates[0]),
            alternatives=tuple(candidates[1:]),
            quotes=quotes_for(reading, candidates),
            package=reading.package,
            refs=self.refs,
            environment=reading.environment,
            signatures=tuple(signature.id for signature in reading.signatures if signature.strength != "mentioned"),
            reported_on=self.issue.created_at.date() if self.issue.created_at else None,
            as_of=as_of,
            limits=(limits or Limits()).tightened(self.policy.run.limits),
        )

    def source(self, key: str, repo: str | None) -> Source | None:
        """For a job that may build the repository's commits. `key` tells that repository from every other."""
        if not self.policy.project.source or not self.reading.package:
            return None
        build = Build(**dict(self.policy.project.build))
        return Source(key=key, build=build, repository=repo, issue=self.issue.number)

    def report(
        self,
        result: Result,
        remarks: Sequence[str] = (),
        *,
        waiting: bool = False,
        commands: bool = False,
        posting: bool = False,
        asked: bool = False,
        repository_url: str | None = None,
    ) -> Report:
        """`waiting`: a `not-run` reason is news. `commands`: `/triage` is heard. `posting`: GitHub is written to.

        `asked`: someone wanted this run, and so hears of it even if it showed nothing.
        `repository_url`: where the project's commits can be seen, if not where its profile says.
        """
        reading, suggestions = self.reading, self.suggestions
        result = with_links(result, repository_url)
        if result.verdict in ("reproduced", "fixed"):
            # The run has answered what we would have asked for.
            reading = replace(reading, asks=())
        if result.repro:
            asks = tuple(ask for ask in reading.asks if ask.topic != "repro")
            repro = result.repro.but(origin=reading.repro.origin, quote=reading.repro.quote)
            reading = replace(reading, repro=repro, asks=asks)
        if reading.repro.origin == "model":
            result = result.but(reason=f"{result.reason} {_BY_A_MODEL}")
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
            **{name: value for name, value in result if name in Report.model_fields and name != "repro"},
            labels=choose_labels(reading, result, suggestions, self.policy, apply_learned=apply_learned),
            label_scores=suggestions.label_scores,
            similar=suggestions.similar,
            history_note=suggestions.note,
            remarks=tuple(filter(None, remarks)),
        )
        comment = render_comment(
            report, present_labels=self.issue.labels, waiting=waiting, commands=commands, asked=asked
        )
        return report.but(comment=comment)


def _if_concerned(issue: Issue, published: str | None) -> str | None:
    """A repository may name a package that it never uploads, so one with no profile must be named in the issue."""
    if published is None:
        return None
    project, text = project_named(published), " ".join((issue.title, issue.body, *issue.follow_ups)).lower()
    return published if project.is_allowed or any(word in text for word in project.words) else None
