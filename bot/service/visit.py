"""One visit to an issue: read it afresh, decide, remember, and only then write.

A visit can be cut short anywhere and done again from the top.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from bot.attachments import with_attachments
from bot.comment.escaping import prose
from bot.github.client import GitHub
from bot.github.errors import FinalError, NotFoundError
from bot.github.models import Comment, Thread
from bot.labels import describe_label
from bot.pipeline import Analysis, analyse, job_for, make_report
from bot.publish.plan import React, plan_comment
from bot.publish.post import label_writes, labels_to_apply
from bot.publish.writer import Writer
from bot.report import Report
from bot.runs.status import RunStatus
from bot.service.approval import REFUSED, Gate
from bot.service.desk import Desk
from bot.service.events import subject_of
from bot.service.learning import note_visit
from bot.service.policies import Rules, read_rules
from bot.service.results import merge_results
from bot.service.store import Record
from bot.service.watch import newest_tried
from repro_runner.job import Job
from repro_runner.result import Result, not_run

_NEEDS_APPROVAL = "A maintainer can have this script run with `/triage run`."
_SHOWN_SUGGESTIONS = 3


class IssueGoneError(Exception):
    """Deleted, transferred or forgotten."""


def visit(desk: Desk, github: GitHub, record: Record) -> None:
    thread = _read(desk, github, record)
    rules = read_rules(github, thread.ref.repo)
    if rules.mistake:
        repository = subject_of(record.place.installation, record.place.repository)
        desk.store.note_failure(repository, thread.ref.repo, rules.mistake)
    _Visit(desk, github, record, thread, rules).run()


def _read(desk: Desk, github: GitHub, record: Record) -> Thread:
    try:
        thread = github.read_issue(record.ref)
    except NotFoundError as error:
        if error.status == 410:
            raise IssueGoneError from error
        raise
    if thread.ref != record.ref:
        # GitHub redirects alike for a renamed repository and a transferred issue.
        if thread.ref.number != record.ref.number or github.repository(thread.ref.repo).id != record.place.repository:
            raise IssueGoneError
        desk.store.rename(record.place, thread.ref.repo)
    return thread


def _fingerprint(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


@dataclass
class _Visit:
    desk: Desk
    github: GitHub
    record: Record
    thread: Thread
    rules: Rules

    def run(self) -> None:
        record, memory = self.record, self.record.memory
        allowed = {each.login: self.github.can_write(self.thread.ref.repo, each.login) for each in record.commands}
        analysis = self._analyse(refetch=any(allowed.values()))
        limits = self.desk.limits.tightened(self.rules.policy.run.limits)
        job = job_for(analysis, as_of=self.desk.settings.as_of, limits=limits)
        self._drop_stale_work(job)

        gate = Gate(self.desk, self.github, record, self.thread, self.rules, job)
        for command in record.commands:
            record.reactions[command.comment_id] = gate.obey(command) if allowed[command.login] else REFUSED
        if memory.ignored:
            self.desk.queue.cancel(record.place.subject)
        status = self._status(gate, job)
        report, text = self._report(analysis, job, status)
        self._remember(report, status)

        dry_run = self.rules.policy.mode == "dry-run" or self.thread.remote.locked
        writer = Writer(self.github, self.thread.ref, dry_run)
        if record.reactions:
            writer.apply(React(comment_id, reaction) for comment_id, reaction in record.reactions.items())
            self.desk.store.acknowledge(record.place.subject, record.reactions)
        if self._may_speak():
            try:
                self._label(writer)
            except FinalError:
                self._comment(writer, text, status)
                raise
            self._comment(writer, text, status)

    def _analyse(self, refetch: bool) -> Analysis:
        issue, memory = self.thread.issue, self.record.memory
        known, memory.follow_ups = memory.follow_ups, tuple(comment.id for comment in self.thread.follow_ups)
        if set(known) - set(memory.follow_ups):
            memory.withdrawn_at = time.time()
        text = _fingerprint(issue.title, issue.body, *issue.follow_ups)
        if text != memory.text:
            memory.text, memory.attachments = text, with_attachments(issue).attachments
        elif refetch:
            memory.attachments = with_attachments(issue).attachments or memory.attachments
        issue = issue.model_copy(update={"attachments": memory.attachments})
        return analyse(issue, self.rules.policy, self.desk.settings.home, self.thread.ref.repo)

    def _drop_stale_work(self, job: Job | Result) -> None:
        record, memory = self.record, self.record.memory
        digest = job.digest if isinstance(job, Job) else None
        if digest != memory.digest:
            self.desk.queue.cancel(record.place.subject, keep_digest=digest)
            memory.digest, memory.digest_since, memory.tasks, memory.reply = digest, time.time(), (), ""
            # The quota is counted by this time, so it is stored before anything is started.
            self._save()
        is_open = self.thread.remote.state == "open"
        forbidden = self.rules.policy.run.who == "nobody" and not self.rules.mistake
        if forbidden or (record.is_open and not is_open):
            self.desk.queue.cancel(record.place.subject)
            memory.digest_since = time.time()  # A run after a reopening counts against the quota again.
        record.is_open = is_open

    def _status(self, gate: Gate, job: Job | Result) -> RunStatus:
        if isinstance(job, Result):
            return RunStatus(results={})
        record = self.record
        status = self.desk.queue.status(record.place.subject, job.digest)
        is_live = record.engaged and record.is_open and not (record.memory.ignored or self.thread.remote.locked)
        if is_live and gate.start_what_is_due(job, status):
            return self.desk.queue.status(record.place.subject, job.digest)
        return status

    def _report(self, analysis: Analysis, job: Job | Result, status: RunStatus) -> tuple[Report, str]:
        """The report, and its comment with what only the App knows: what is pending, and the answer to a command."""
        memory, policy = self.record.memory, self.rules.policy
        result = merge_results(status.results, memory.tasks)
        remarks = [prose(status.sentence) if result else "", memory.reply]
        waiting = isinstance(job, Job) and (result is not None or policy.run.who != "nobody")
        if result is None:
            result = job if isinstance(job, Result) else not_run(status.sentence or _NEEDS_APPROVAL)
        # Accepted labels are about to go on, so the comment no longer offers them.
        issue = analysis.issue.model_copy(update={"labels": analysis.issue.labels + memory.accepted_labels})
        report = make_report(replace(analysis, issue=issue), result, policy, waiting=waiting, commands=True)
        if self.rules.mistake and (report.comment or memory.reply or isinstance(job, Job)):
            remarks.append(f"Runs and labels are off until this is mended: {prose(self.rules.mistake)}")
        head, mark, footer = report.comment.rpartition("\n\n<sub>")
        parts = [head, *remarks, mark.strip() + footer] if mark else [report.comment, *remarks]
        return report, "\n\n".join(filter(None, parts))

    def _remember(self, report: Report, status: RunStatus) -> None:
        memory, remote = self.record.memory, self.thread.remote
        self.record.verdict = report.verdict
        result = merge_results(status.results, memory.tasks)
        is_watched = report.verdict == "reproduced" and self.rules.policy.run.watch and not memory.ignored
        memory.watching = newest_tried(result) if result and is_watched else {}
        memory.title, memory.url = remote.title, remote.html_url or None
        memory.applied_labels = (*labels_to_apply(report, self.rules.policy), *memory.accepted_labels)
        memory.suggested_labels = tuple(self._suggestions(report))[:_SHOWN_SUGGESTIONS]
        self._save()
        guessed = {label.name for label in report.labels if label.learned and label.action == "apply"}
        guessed = set() if self.rules.policy.mode == "dry-run" else guessed - set(remote.label_names)
        note_visit(self.desk.settings.home, self.thread, report, guessed)

    def _suggestions(self, report: Report) -> Iterator[str]:
        """Those that the comment offers, and so those that `/triage accept` takes."""
        taken = {*self.thread.remote.label_names, *self.record.memory.applied_labels}
        return (
            each.name for each in report.labels if each.learned and each.action == "suggest" and each.name not in taken
        )

    def _may_speak(self) -> bool:
        record, memory = self.record, self.record.memory
        if memory.ignored:
            return memory.said_pending  # One last edit takes back the promise of a result.
        # An issue that was closed before we came to it needs nothing from us.
        return record.engaged and (record.is_open or bool(memory.last_command or self._ours()))

    def _label(self, writer: Writer) -> None:
        if not (self.rules.mistake or self.record.memory.ignored):
            describe = partial(describe_label, policy=self.rules.policy)
            writer.apply(label_writes(self.github, self.thread, self.record.memory.applied_labels, describe))

    def _comment(self, writer: Writer, text: str, status: RunStatus) -> None:
        memory, ours, said = self.record.memory, self._ours(), _fingerprint(text)
        # Someone deleted our comment. It comes back only with news.
        was_deleted = not ours and (memory.said == said or memory.ignored)
        if self.rules.policy.mode == "label-only" or was_deleted:
            return
        writer.apply(plan_comment(text, ours))
        if not writer.dry_run and (memory.said, memory.said_pending) != (said, bool(status.sentence)):
            memory.said, memory.said_pending = said, bool(status.sentence)
            self._save()

    def _ours(self) -> tuple[Comment, ...]:
        return self.thread.reports_by(self.github.login())

    def _save(self) -> None:
        if not self.desk.store.save(self.record):
            raise IssueGoneError
