"""Makes an issue show a report. Doing so twice writes nothing the second time."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.github.client import GitHub
from bot.github.errors import FinalError
from bot.github.models import Thread
from bot.github.plan import Write, labels_differ, plan_comment, plan_labels
from bot.github.reference import IssueRef
from bot.github.writer import Writer
from bot.history import updates
from bot.history.folder import UnusableError
from bot.policy.labels import PREFIX, describe_label, renamed
from bot.policy.model import Policy
from bot.report import Report
from bot.triage.commands import fingerprint
from bot.triage.labels import FIXED_ON_MAIN, VERDICT_STATES
from bot.triage.standing import Standing
from bot.triage.visit import Visit
from repro_runner.job import Job

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Posted:
    writes: tuple[Write, ...]
    """Empty when the issue already showed the report. In dry-run mode, what would have been written."""
    comment_url: str | None


def publish(writer: Writer, thread: Thread, policy: Policy, labels: Sequence[str] | None, text: str | None) -> Posted:
    """Writes the labels and then the comment. None leaves either as it is."""
    ours = writer.github.our_reports(thread)
    comment_writes = [] if text is None or policy.mode == "label-only" else plan_comment(text, ours)
    try:
        label_writes = [] if labels is None else _plan_labels(writer.github, thread, labels, policy)
        writer.apply(label_writes)
    except FinalError:  # A refused label must not cost the comment.
        writer.apply(comment_writes)
        raise
    comment = writer.apply(comment_writes) or next(iter(ours), None)
    return Posted((*label_writes, *comment_writes), comment.html_url if comment else None)


def standing_of(report: Report, visit: Visit) -> Standing:
    issue, job = visit.issue, visit.job()
    text, script = fingerprint(issue.title, issue.body, *issue.follow_ups), job.digest if isinstance(job, Job) else ""
    return Standing.of(report).but(text=text[:16], script=script[:16])


def shown_standing(github: GitHub, thread: Thread, policy: Policy, new: Standing) -> Standing | None:
    """That of the issue's verdict. Where only a label tells of one, the report counts as unchanged."""
    ours = github.our_reports(thread)
    if ours and (standing := Standing.in_comment(ours[0].body)):
        return standing
    if not ours and policy.mode == "comment":
        return None
    present = {name.casefold() for name in thread.remote.label_names}
    names = {state: renamed(PREFIX + state, policy) or "" for state in (*VERDICT_STATES.values(), FIXED_ON_MAIN)}
    shown = {state for state, name in names.items() if name.casefold() in present}
    verdict = next((verdict for verdict, state in VERDICT_STATES.items() if state in shown), None)
    return new.but(verdict=verdict, fixed_on_main=FIXED_ON_MAIN in shown) if verdict else None


def labels_to_apply(report: Report) -> list[str]:
    return [label.name for label in report.labels if label.action == "apply"]


def note_in_history(home: Path, thread: Thread, report: Report, policy: Policy) -> None:
    """Keeps the history current, and marks the labels that we guessed, which it must not learn from."""
    repo, number, fix = thread.ref.repo, thread.ref.number, report.first_fixed
    guessed = {label.name for label in report.labels if label.learned and label.action == "apply"}
    try:
        updates.record_issue(home, repo, thread.remote)
        updates.record_fix(home, repo, number, f"{fix.package} {fix.version}" if fix else None)
        if policy.mode != "dry-run":
            updates.record_applied_labels(home, repo, number, guessed - set(thread.remote.label_names))
    except UnusableError as error:
        log.warning("history not updated", extra={"issue": str(thread.ref), "error": str(error)})


def add_labels(github: GitHub, ref: IssueRef, names: Sequence[str]) -> bool:
    """Adds the repository's own labels, less any that a person took off this issue. Says whether it added any."""
    writes = plan_labels(names, (), github.label_events(ref), github.login(), lambda name: None)
    Writer(github, ref).apply(writes)
    return bool(writes)


def _plan_labels(github: GitHub, thread: Thread, wanted: Sequence[str], policy: Policy) -> list[Write]:
    present, describe = thread.remote.label_names, partial(describe_label, policy=policy)
    if not labels_differ(wanted, present, describe):
        return []
    return plan_labels(wanted, present, github.label_events(thread.ref), github.login(), describe)
