"""A visit to a pull request that was given a command. Like an issue's, it can be cut short and done again."""

from dataclasses import dataclass, field

from bot.comment.escaping import prose
from bot.github.client import GitHub
from bot.github.errors import FinalError, NotFoundError
from bot.github.models import GHOST, Permissions, PullRequest, Thread
from bot.github.plan import Check, React, plan_check
from bot.github.reference import IssueRef
from bot.github.writer import Writer
from bot.policy.fetching import LoadedPolicy
from bot.policy.published import published_package
from bot.sources.attachments import with_attachments
from bot.triage import pull_answer, verification
from bot.triage.approval import DONE, NOT_POSSIBLE, REFUSED
from bot.triage.closing import closed_issues
from bot.triage.commands import Command, fingerprint
from bot.triage.drafts import with_accepted_draft
from bot.triage.host import Host, Record
from bot.triage.publishing import publish
from bot.triage.state import Approval
from bot.triage.verification import Claim
from bot.triage.visit import Visit
from repro_runner.job import Job


def read_claimed_issue(github: GitHub, pull: IssueRef, number: int) -> Thread | None:
    """None where the number is a pull request's, or the issue is no longer in this repository."""
    ref = IssueRef(pull.repo, number)
    try:
        thread = github.read_issue(ref)
    except FinalError as error:
        if error.status and not isinstance(error, NotFoundError):
            raise
        return None
    return thread if thread.ref == ref else None


@dataclass
class TrackedPull:
    host: Host
    github: GitHub
    record: Record
    pull: PullRequest
    thread: Thread
    loaded: LoadedPolicy
    permissions: Permissions
    claims: dict[int, Claim | None] = field(default_factory=dict)

    def decide(self, writers: set[str]) -> Check:
        """Obeys the commands of these people, and starts what they call for. It writes nothing to GitHub."""
        record, state, pull = self.record, self.record.state, self.pull
        for command in record.commands:
            record.reactions[command.comment_id] = self._obey(command) if command.login in writers else REFUSED
        before = state.approval
        if before and before.head != pull.head.sha:
            claims = self._claimed()
            if verification.is_renewed(before, pull, self.loaded.policy, claims, is_own=self._is_own()):
                self._approve(claims)
        record.is_open, state.title, state.url = pull.state == "open", pull.title, pull.html_url or None
        self.host.save()
        return self._answer()

    def write(self, check: Check) -> None:
        record, state, policy, head = self.record, self.record.state, self.loaded.policy, self.pull.head.sha
        writer = Writer(self.github, self.thread.ref, policy.mode == "dry-run" or self.pull.locked)
        is_asked = any(reaction != REFUSED for reaction in record.reactions.values())
        ours = self.github.our_reports(self.thread)
        was_pending, unfinished = state.said_pending, state.unfinished_check
        # A stranger's command gets a reaction and no more. Once it is over, only a promise of a result is taken back.
        is_wanted = was_pending or (record.engaged and not state.ignored and (record.is_open or is_asked))
        if is_wanted and policy.mode != "label-only":
            as_check = self.permissions.can_check and not (ours and self.permissions.can_comment_on_pulls)
            if unfinished not in (None, head) and self.permissions.can_check:
                self._put_check(writer, unfinished, pull_answer.superseded())
            if check.conclusion is None:
                state.said_pending, state.unfinished_check = True, head if as_check else None
                self.host.save()
            said = fingerprint(check.summary)
            if as_check:
                self._put_check(writer, head, check)
            elif ours or state.said != said:  # Someone deleted our comment. It comes back only with news.
                publish(writer, self.thread, policy, None, self.host.comment(check.summary))
            if not writer.dry_run:
                state.said = said
                if check.conclusion:
                    state.said_pending, state.unfinished_check = False, None
        self.host.save()
        writer.apply(React(comment_id, reaction) for comment_id, reaction in record.reactions.items())
        self.host.acknowledged()

    def _obey(self, command: Command) -> str:
        state = self.record.state
        self.record.engaged = True
        # Deliveries come in any order, and the comment that was written last has the last word.
        if command.comment_id < state.last_command:
            return DONE
        state.last_command, state.ignored, state.said = command.comment_id, "ignore" in command.verbs, ""
        if state.ignored:
            state.approval, state.reply = None, "The verification was stopped."
            return DONE
        claims, mistake = self._claimed(), self.loaded.mistake
        state.reply = (
            (mistake and f"Runs are off until this is mended: {prose(mistake)}")
            or verification.obstacle(self.pull, self.loaded.policy, claims)
            or verification.refusal(command, self.pull, claims, is_own=self._is_own())
            or ""
        )
        if state.reply:
            return NOT_POSSIBLE
        self._approve(claims)
        state.reply = pull_answer.UNUSED_SCRIPT if command.scripts else ""
        return DONE

    def _approve(self, claims: dict[int, Claim]) -> None:
        pull, state = self.pull, self.record.state
        base = self.github.merge_base(self.thread.ref.repo, pull.base.sha, pull.head.sha)
        state.approval, state.reply = verification.approve(pull, base, claims, state.last_command), ""

    def _answer(self) -> Check:
        """Starts the jobs that the approval calls for, cancels all others, and says where they stand."""
        state = self.record.state
        approval = state.approval
        if not approval or approval.head != self.pull.head.sha:
            self.host.jobs.keep_only([])
            self.record.verdict = None
            return pull_answer.answer(
                [], [pull_answer.needs_new_command(approval.head) if approval else "", state.reply]
            )
        claims = self._read_claims(approval.issues)
        jobs = verification.approved_jobs(approval, claims)
        stop = verification.obstacle(self.pull, self.loaded.policy, claims)
        self.host.jobs.keep_only([] if stop else [approval.scripts[number].run for number in jobs])
        findings = [self._finding(approval, number, claims, jobs.get(number), stop) for number in approval.issues]
        self.record.verdict = ", ".join(each.fix for each in findings if each.fix) or None
        return pull_answer.answer(findings, [state.reply])

    def _finding(
        self, approval: Approval, number: int, claims: dict[int, Claim], job: Job | None, stop: str | None
    ) -> pull_answer.Finding:
        if job is None:
            return pull_answer.finding(number, claims, None)
        queue, run = self.host.jobs, approval.scripts[number].run
        status = queue.status(run)
        if not status.results and not status.pending:
            if stop:
                return pull_answer.Finding(number, stop)
            queue.submit(job, run)
            status = queue.status(run)
        return pull_answer.finding(number, claims, status.results.get("verify") or status.sentence)

    def _put_check(self, writer: Writer, commit: str, check: Check) -> None:
        writer.apply(plan_check(commit, check, self.github.our_check(self.thread.ref.repo, commit)))

    def _is_own(self) -> bool:
        return verification.is_writers_own(self.pull, self._can_write(self.thread))

    def _can_write(self, thread: Thread) -> bool:
        author = thread.remote.user
        return author != GHOST and self.github.can_write(thread.ref.repo, author.login)

    def _claimed(self) -> dict[int, Claim]:
        return self._read_claims(closed_issues(self.pull.body, self.thread.repository_url))

    def _read_claims(self, numbers: tuple[int, ...]) -> dict[int, Claim]:
        self.claims |= {number: self._read_claim(number) for number in numbers if number not in self.claims}
        return {number: claim for number in numbers if (claim := self.claims[number])}

    def _read_claim(self, number: int) -> Claim | None:
        if not (thread := read_claimed_issue(self.github, self.thread.ref, number)):
            return None
        settings, repo, policy, issue = self.host.settings, thread.ref.repo, self.loaded.policy, thread.issue
        state = self.host.state_of(thread)
        is_held = state.text == fingerprint(issue.title, issue.body, *issue.follow_ups)
        issue = issue.but(attachments=state.attachments) if is_held else with_attachments(issue)
        published = None if policy.project.package else published_package(self.github, repo)
        visit = Visit.read(issue, policy, guidance=state.guidance, published=published)
        visit = with_accepted_draft(visit, state) if is_held else visit
        job = visit.job(settings.limits, settings.as_of)
        if isinstance(job, Job):
            job = job.but(source=visit.source(settings.source_key, repo))
        return Claim(thread, state, visit, job, self._can_write(thread))
