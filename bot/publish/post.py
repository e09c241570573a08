"""Makes an issue show a report. Doing so twice writes nothing the second time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.github.client import GitHub
from bot.github.models import Thread
from bot.github.reference import IssueRef
from bot.labels import describe_label
from bot.policy.model import Policy
from bot.publish.plan import DescribeLabel, Write, labels_differ, plan_comment, plan_labels
from bot.publish.writer import Writer
from bot.report import Report


@dataclass(frozen=True, slots=True)
class Posted:
    writes: tuple[Write, ...]
    """Empty when the issue already showed the report. In dry-run mode, what would have been written."""
    comment_url: str | None


def post_report(github: GitHub, ref: IssueRef, report: Report, policy: Policy) -> Posted:
    login = github.login()
    thread = github.read_issue(ref)
    ours = thread.reports_by(login)
    writes = [] if policy.mode == "label-only" else plan_comment(report.comment, ours)
    writes += label_writes(github, thread, labels_to_apply(report, policy), partial(describe_label, policy=policy))
    comment = Writer(github, thread.ref, dry_run=policy.mode == "dry-run").apply(writes) or next(iter(ours), None)
    return Posted(tuple(writes), comment.html_url if comment else None)


def add_labels(github: GitHub, ref: IssueRef, names: Sequence[str]) -> bool:
    """Adds the repository's own labels, less any that a person took off this issue. Says whether it added any."""
    writes = plan_labels(names, (), github.label_events(ref), github.login(), lambda name: None)
    Writer(github, ref).apply(writes)
    return bool(writes)


def labels_to_apply(report: Report, policy: Policy) -> list[str]:
    return [
        label.name
        for label in report.labels
        if label.action == "apply" and (policy.learning.apply or not label.learned)
    ]


def label_writes(github: GitHub, thread: Thread, wanted: Sequence[str], describe: DescribeLabel) -> list[Write]:
    present = thread.remote.label_names
    if not labels_differ(wanted, present, describe):
        return []
    return plan_labels(wanted, present, github.label_events(thread.ref), github.login(), describe)
