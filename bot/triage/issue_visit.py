"""A visit with stored state, commands and queued runs, for the App and the Action. It remembers before it writes.

A visit can be cut short anywhere and done again from the top.
"""

import time
from dataclasses import dataclass, replace
from functools import partial

from bot.comment.escaping import prose
from bot.github.client import GitHub
from bot.github.models import GHOST, Thread
from bot.github.plan import React
from bot.github.writer import Writer
from bot.policy.model import NO_SCRIPTS, Policy
from bot.policy.published import published_package
from bot.report import Report
from bot.triage import approval
from bot.triage.arguments import guided_by
from bot.triage.commands import Command, fingerprint
from bot.triage.drafts import TrackedDrafts, with_accepted_draft
from bot.triage.host import Host, Record
from bot.triage.labels import verdict_labels
from bot.triage.links import refresh_links
from bot.triage.publishing import labels_to_apply, note_in_history, publish
from bot.triage.results import merge_results
from bot.triage.status import TASK_NAMES, RunStatus
from bot.triage.tried import newest_commit_tried, newest_tried
from bot.triage.visit import Visit
from repro_runner.job import Job, Task
from repro_runner.result import Result, not_run

_NEEDS_APPROVAL = "A maintainer can have this script run with `/triage run`."
_NO_MODEL = "The policy sets `run.draft`, but only an App whose operator has set TRIAGE_MODEL makes drafts."
_SHOWN_SUGGESTIONS = 3


@dataclass
class TrackedIssue:
    host: Host
    github: GitHub
    record: Record
    thread: Thread
    policy: Policy
    mistake: str | None
    """What is wrong with the policy's file."""
    is_pending: bool = False
    """The report that was last decided on promises a result."""
    damage: str | None = None
    """What is wrong with the repository's history."""

    def decide(self) -> Report:
        """Obeys the commands, starts what is due and saves the record. It writes nothing to GitHub."""
        record, settings, repo = self.record, self.host.settings, self.thread.ref.repo
        writers = {each.login for each in record.commands if self.github.can_write(repo, each.login)}
        was_edited = self._refresh(refetch=bool(writers)) | self._take_guidance(writers)
        issue = self.thread.issue.but(attachments=record.state.attachments)
        published = None if self.policy.project.package else published_package(self.github, repo)
        ordinary = Visit.read(issue, self.policy, settings.history, repo, record.state.guidance, published)
        self.damage = ordinary.suggestions.damage
        has_no_model = self.policy.run.draft and not self.host.model
        if trouble := self.mistake or self.damage or (_NO_MODEL if has_no_model else None):
            self.host.note_trouble(repo, trouble)
        drafts = TrackedDrafts(self.host, record, ordinary, self._job)
        was_edited |= drafts.drop_if_stale(was_edited)
        drafts.take_what_has_come()
        visit = with_accepted_draft(ordinary, record.state)
        job = self._job(visit)
        self._drop_stale_work(job, was_edited)
        self._obey_commands(writers, job, drafts)
        is_active = record.engaged and record.is_open and not (self.thread.remote.locked or record.state.ignored)
        if record.state.ignored:
            self._cancel()
        elif isinstance(job, Job) and self.policy.run.who != "nobody":
            self._start_deferred(job)
            if is_active:
                self._start_what_is_due(job)
        status = self._status()
        result = merge_results(status.results, record.state.tasks)
        waiting = [f"{TASK_NAMES[task]} follows it." for task in record.state.deferred if status.sentence]
        final = job if isinstance(job, Result) else None if status.pending else result
        remark = drafts.go_on(final if is_active and visit is ordinary else None, self._may_start)
        report = self._report(visit, job, result, " ".join([status.sentence, *waiting]), remark)
        self._note_what_to_watch(report, job, result)
        self._remember(report)
        self.is_pending = bool(status.sentence)
        return report

    def write(self, report: Report) -> None:
        record, state, writer, is_pending = self.record, self.record.state, self._writer, self.is_pending
        ours, said = self.github.our_reports(self.thread), fingerprint(report.comment)
        # An issue that was closed before we came to it needs nothing from us.
        is_ours = record.engaged and (record.is_open or state.last_command or ours)
        # On an ignored issue, one last edit takes back the promise of a result.
        if not (state.said_pending if state.ignored else is_ours):
            return
        # Someone deleted our comment. It comes back only with news.
        text = None if not ours and (state.said == said or state.ignored) else report.comment
        labels = None if self.mistake or state.ignored else state.applied_labels
        publish(writer, self.thread, self.policy, labels, None if text is None else self.host.comment(text))
        is_said = text is not None and self.policy.mode == "comment" and not writer.dry_run
        if is_said and (state.said, state.said_pending) != (said, is_pending):
            state.said, state.said_pending = said, is_pending
            self.host.save()

    def acknowledge(self) -> None:
        if reactions := self.record.reactions:
            self._writer.apply(React(comment_id, reaction) for comment_id, reaction in reactions.items())
            self.host.acknowledged()

    @property
    def _writer(self) -> Writer:
        return Writer(self.github, self.thread.ref, self.policy.mode == "dry-run" or self.thread.remote.locked)

    def _job(self, visit: Visit) -> Job | Result:
        settings = self.host.settings
        job = visit.job(settings.limits, settings.as_of)
        return job.but(source=visit.source(settings.source_key, self.thread.ref.repo)) if isinstance(job, Job) else job

    def _refresh(self, refetch: bool) -> bool:
        """Notes what the reporter has written and linked, and says whether that is new."""
        issue, state = self.thread.issue, self.record.state
        known, state.follow_ups = state.follow_ups, tuple(comment.id for comment in self.thread.follow_ups)
        if set(known) - set(state.follow_ups):
            state.withdrawn_at = time.time()
        before, text = (state.text, state.attachments), fingerprint(issue.title, issue.body, *issue.follow_ups)
        refresh_links(state, issue, was_edited=text != state.text, asked=refetch)
        state.text = text
        return before != (state.text, state.attachments)

    def _take_guidance(self, writers: set[str]) -> bool:
        """Notes the script and the releases that new commands give, and says whether they are other ones."""
        state = self.record.state
        before = state.guidance
        for command in sorted(self.record.commands, key=lambda each: each.comment_id):
            if command.login in writers and command.comment_id > state.last_command:
                state.guidance = guided_by(command, state.guidance)
        return state.guidance != before

    def _drop_stale_work(self, job: Job | Result, was_edited: bool) -> None:
        record, state = self.record, self.record.state
        digest = job.digest if isinstance(job, Job) else None
        if digest != state.digest and (was_edited or not state.tasks):
            self.host.jobs.keep_only([digest] if digest else [])
            state.digest, state.digest_since, state.tasks, state.reply = digest, time.time(), (), ""
            state.deferred, state.main_commit, state.watched_commit = (), None, None
            # The quota is counted by this time, so it is stored before anything is started.
            self.host.save()
        is_open = self.thread.remote.state == "open"
        if (self.policy.run.who == "nobody" and not self.mistake) or (record.is_open and not is_open):
            self._cancel()
            state.digest_since = time.time()  # A run after a reopening counts against the quota again.
        record.is_open = is_open

    def _cancel(self) -> None:
        self.host.jobs.keep_only([])
        self.record.state.deferred = ()

    def _obey_commands(self, writers: set[str], job: Job | Result, drafts: TrackedDrafts) -> None:
        record = self.record
        obstacle = f"Nothing was run. {job.reason}" if isinstance(job, Result) and not drafts.are_possible else None
        if self.policy.run.who == "nobody":
            obstacle = "Nothing was run." if self.mistake else NO_SCRIPTS
        for command in record.commands:
            record.reactions[command.comment_id] = approval.REFUSED
            if command.login in writers:
                answer = approval.answer(command, record.state, self.thread, obstacle, self._can_verify(command))
                record.state, record.reactions[command.comment_id] = answer.state, answer.reaction
                record.engaged |= bool(command.verbs)
                if caveat := self.host.caveat(command):
                    record.state.reply = f"{record.state.reply}\n\n{caveat}".strip()
                if answer.tasks:
                    drafts.approve(answer.tasks)
                for task in answer.tasks:
                    if isinstance(job, Job):
                        self._start_asked(job, task)

    def _can_verify(self, command: Command) -> bool:
        recheck = not {"verify", "help"}.isdisjoint(command.verbs)
        return self.host.permissions(recheck).can_verify

    def _start_asked(self, job: Job, task: Task) -> None:
        """A search takes minutes, so a plain run goes first and gives the comment its verdict."""
        state, status = self.record.state, self._status()
        if task == "replay" or task in status.pending or (status.results and "replay" not in status.pending):
            self._start(job, task)
        else:
            self._start(job, "replay")
            state.deferred = tuple(dict.fromkeys((*state.deferred, task)))

    def _start_deferred(self, job: Job) -> None:
        state = self.record.state
        if state.deferred and "replay" not in self._status().pending:
            for task in state.deferred:
                self._start(job, task)
            state.deferred = ()

    def _start_what_is_due(self, job: Job) -> None:
        """Starts the job that needs no command, if there is one."""
        state, status = self.record.state, self._status()
        if status.pending:
            return
        release, commit = self.record.new_release, self.record.new_commit
        is_new = bool(state.watching) and release != state.watched_release
        is_new |= state.watches_main and commit not in (None, state.watched_commit, state.main_commit)
        if not status.results and self._may_start(job):
            self._start(job, "replay")
        elif self.host.may_follow_up() and (
            task := approval.follow_up(job, status.results, self.policy.run, has_new_revision=is_new)
        ):
            if task == "watch":
                state.watched_release, state.watched_commit = release, commit
            self._start(job, task)

    def _may_start(self, job: Job | None = None) -> bool:
        settings, author, state = self.host.settings, self.thread.remote.user, self.record.state
        if author == GHOST:
            return False
        permission = approval.may_start(
            approval.who_runs(self.policy, settings.run_for),
            author_can_write=self.github.can_write(self.thread.ref.repo, author.login),
            is_approved=job is not None and not state.tasks and state.approved == job.approval_key,
        )
        if permission != "within-quota":
            return permission == "yes"
        return self.host.use_quota(author.login, self.policy.run.daily_quota)

    def _start(self, job: Job, task: Task) -> None:
        state, results = self.record.state, self._status().results
        verdicts = [results[each] for each in state.tasks if each in ("replay", "watch") and each in results]
        start = verdicts[-1] if verdicts and task not in ("replay", "watch") else None
        self.host.jobs.submit(job.but(task=task, start=start), state.digest or job.digest)
        state.tasks, state.approved = (*(each for each in state.tasks if each != task), task), job.approval_key

    def _status(self) -> RunStatus:
        digest = self.record.state.digest
        return self.host.jobs.status(digest) if digest else RunStatus(results={})

    def _report(self, visit: Visit, job: Job | Result, result: Result | None, pending: str, remark: str) -> Report:
        state = self.record.state
        remarks = [prose(pending) if result else "", remark, state.reply]
        asked = bool(state.last_command)
        # Code that is not a whole script is tried without a word, since most of it comes to nothing.
        waiting = isinstance(job, Job) and (result is not None or self.policy.run.who != "nobody")
        waiting &= asked or visit.obstacle is None
        # A run that nobody asked for is no news by itself, and may come to nothing.
        if pending and result is None and not asked and not self.github.our_reports(self.thread):
            early = visit.report(not_run(pending), posting=True)
            waiting = waiting and (bool(early.comment) or any(each.strength == "message" for each in early.signatures))
        result = result or (job if isinstance(job, Result) else not_run(pending or _NEEDS_APPROVAL))
        # Accepted labels are about to go on, so the comment no longer offers them.
        visit = replace(visit, issue=visit.issue.but(labels=visit.issue.labels + state.accepted_labels))
        render = partial(
            visit.report,
            waiting=waiting,
            commands=True,
            posting=True,
            asked=asked,
            repository_url=self.thread.repository_url,
        )
        report = render(result, remarks)
        if self.mistake and (report.comment or isinstance(job, Job)):
            remarks.append(f"Runs and labels are off until this is mended: {prose(self.mistake)}")
            return render(result, remarks)
        return report

    def _note_what_to_watch(self, report: Report, job: Job | Result, result: Result | None) -> None:
        state = self.record.state
        is_watched = report.verdict == "reproduced" and self.policy.run.watch and not state.ignored
        state.watching = newest_tried(result) if result and is_watched else {}
        results = self._status().results
        tried = (newest_commit_tried(results[task]) for task in reversed(state.tasks) if task in results)
        state.main_commit = next(filter(None, tried), state.main_commit)
        state.watches_tags = report.fixed_on_main and any(run.commit and not run.ref for run in report.runs)
        # Where the default branch has never run, it gets one more try, and not one at every look.
        is_worth_trying = bool(state.main_commit or not state.watched_commit)
        state.watches_main = is_watched and isinstance(job, Job) and bool(job.source) and is_worth_trying

    def _remember(self, report: Report) -> None:
        state, remote = self.record.state, self.thread.remote
        self.record.verdict = report.verdict
        state.title, state.url = remote.title, remote.html_url or None
        # A verdict's label that was accepted goes when the verdict does.
        outdated = verdict_labels(self.policy) - {each.name for each in report.labels}
        state.accepted_labels = tuple(name for name in state.accepted_labels if name not in outdated)
        state.applied_labels = (*labels_to_apply(report), *state.accepted_labels)
        # Those that the comment offers, and so those that `/triage accept` takes.
        offered = [each.name for each in report.labels if each.is_offered]
        taken = {*remote.label_names, *state.applied_labels}
        state.suggested_labels = tuple(name for name in offered if name not in taken)[:_SHOWN_SUGGESTIONS]
        self.host.save()
        if history := self.host.settings.history:
            note_in_history(history, self.thread, report, self.policy)
