"""Visits as the command line makes them: a source in, runs on this machine, reports out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bot.github.reference import IssueRef, is_repo_name, parse_reference
from bot.policy.model import NO_SCRIPTS, Policy
from bot.report import Report
from bot.sources import SavedIssue, read_saved
from bot.sources.attachments import with_attachments
from bot.triage.guidance import Guidance
from bot.triage.visit import Visit
from classifiers.errors import TriageError
from repro_runner.job import DeviceChoice, Job, Proposal, Task
from repro_runner.result import Result, not_run

if TYPE_CHECKING:
    from bot.drafting.local import LocalDrafts
    from bot.github.client import GitHub
    from bot.github.models import Thread
    from bot.settings import Settings
    from bot.triage.checkout import LocalCheckout, Origin
    from classifiers.drafts.claims import Draft
    from repro_runner.lab import Progress
    from repro_runner.local_lab import LocalLab

MACHINE_FAULT = "The script was not run, through a fault of the machine."


@dataclass(frozen=True)
class Tracker:
    """What the issues of one repository, or of one file, have in common."""

    policy: Policy
    guidance: Guidance
    repo: str | None
    """Whose history to ask."""
    origin: "Origin | None"
    """Where the project's commits come from."""
    published: str | None = None


@dataclass(frozen=True)
class Found:
    visit: Visit
    remote: "tuple[GitHub, IssueRef] | None" = None
    origin: "Origin | None" = None


@dataclass(frozen=True)
class LocalTriage:
    progress: "Progress"
    task: Task | None = "replay"
    """None to read without running."""
    device: DeviceChoice = "auto"
    repo: str | None = None
    config: Path | None = None
    post: bool = False
    guidance: Guidance = field(default_factory=Guidance)
    checkout: "LocalCheckout | None" = None
    releases_only: bool = False
    proposal: Proposal | None = None
    drafts: "LocalDrafts | None" = None
    _trackers: dict[tuple[str, str], Tracker] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.repo is not None and not is_repo_name(self.repo):
            raise TriageError(f"--repo takes OWNER/REPO, not {self.repo!r}")

    def issues(self, source: str) -> Iterator[Found | TriageError]:
        """Each issue in the source, and an error in place of each bad line."""
        if reference := parse_reference(source):
            yield self._from_github(reference)
        elif source.startswith(("http://", "https://")):
            raise TriageError(f"{source} is not an issue's URL: expected https://HOST/OWNER/REPO/issues/NUMBER")
        elif self.post:
            # The issue is read afresh, since it may have changed after the event.
            yield from map(self._from_github, dict.fromkeys(map(_named_by_event, read_saved(source))))
        else:
            tracker = self.file_tracker
            for saved in read_saved(source):
                yield saved if isinstance(saved, TriageError) else self.read(self.completed(saved), tracker)

    def completed(self, saved: SavedIssue) -> SavedIssue:
        """With the scripts that it links to. Reading a file without running it touches no network."""
        return saved.but(issue=with_attachments(saved.issue)) if self.task else saved

    def read(self, saved: SavedIssue, tracker: Tracker) -> Found:
        guidance, home = tracker.guidance, self.settings.home if tracker.repo else None
        if not (guidance.package or tracker.policy.project.package):
            guidance = guidance.but(package=saved.package)
        visit = Visit.read(saved.issue, tracker.policy, home, tracker.repo, guidance, tracker.published)
        return Found(visit, origin=tracker.origin)

    def job(self, visit: Visit) -> Job | Result:
        if self.task is None:
            return visit.obstacle or not_run("The script was not run, as --no-run asks.")
        job = visit.job(self.lab.settings.limits, self.settings.as_of)
        if isinstance(job, Result):
            return job
        return not_run(NO_SCRIPTS) if visit.policy.run.who == "nobody" else job.but(task=self.task, device=self.device)

    def whole_job(self, found: Found) -> Job | Result:
        """With the project's commits."""
        job, origin = self.job(found.visit), found.origin
        if isinstance(job, Result):
            return job.but(fix="cannot-tell") if self.proposal else job
        source = found.visit.source(origin.key, self.repo or origin.repo) if origin else None
        return job.but(source=source, proposal=self.proposal)

    def report(self, found: Found) -> Report:
        result = self.whole_job(found)
        if isinstance(result, Job):
            from repro_runner.lab import MachineError

            try:
                result = self._execute(found, result)
            except MachineError as fault:
                # The comment is as if nothing had been run. The reason is for whoever is at this machine.
                report = self.report_on(found, not_run(MACHINE_FAULT), asked=False)
                return report.but(reason=str(fault), fix="cannot-tell" if self.proposal else None)
        return self.report_on(*self.drafted(found, result) or (found, result), asked=self.post)

    def drafted(
        self, found: Found, ordinary: Result, execute: Callable[[Found, Job], Result] | None = None
    ) -> tuple[Found, Result] | None:
        """The issue with a model's script, and its result, if one is wanted and decides it."""
        if not self.drafts or not found.visit.wants_a_draft(ordinary):
            return None
        execute = execute or self._execute

        def prepared(draft: "Draft") -> tuple[Found, Job]:
            drafted = replace(found, visit=found.visit.with_draft(draft))
            job = self.whole_job(drafted)
            assert isinstance(job, Job), "a draft that was read can run"
            return drafted, job

        def tried(draft: "Draft") -> Result:
            drafted, job = prepared(draft)
            return execute(drafted, job if self.proposal else job.but(task="replay"))

        def searched(draft: "Draft", result: Result) -> tuple[Found, Result]:
            drafted, job = prepared(draft)
            return drafted, result if job.task in ("replay", "verify") else execute(drafted, job.but(start=result))

        return self.drafts.decide(found.visit.reading, ordinary.reason, tried, searched)

    def _execute(self, found: Found, job: Job) -> Result:
        from repro_runner.execute import execute

        return execute(job, self.lab, self.progress, found.origin.checkout if found.origin else None)

    def report_on(self, found: Found, result: Result, *, asked: bool) -> Report:
        url = found.origin.url if found.origin else None
        return found.visit.report(result, posting=self.post, asked=asked, repository_url=url)

    def publish(self, found: Found, report: Report) -> str:
        """Writes the report to its issue, and says what that came to."""
        assert found.remote, "`issues` refuses to post to a file"
        self.progress("Writing to the issue")
        github, reference = found.remote
        return self.publish_to(github, github.read_issue(reference), found.visit, report)

    def publish_to(self, github: "GitHub", thread: "Thread", visit: Visit, report: Report) -> str:
        from bot.github.writer import Writer
        from bot.triage.publishing import labels_to_apply, note_in_history, publish, shown_standing, standing_of

        policy, standing = visit.policy, standing_of(report, visit)
        shown = shown_standing(github, thread, policy, standing)
        if shown and shown.outweighs(standing):
            return f"Nothing was written: earlier runs gave `{shown.verdict}`, and this report shows less."
        writer = Writer(github, thread.ref, dry_run=policy.mode == "dry-run")
        note_in_history(self.settings.home, thread, report, policy)
        text = report.comment + (standing.line if report.comment and report.runs else "")
        posted = publish(writer, thread, policy, labels_to_apply(report), text)
        if writer.dry_run:
            return "Nothing was written: the repository's mode is dry-run."
        if not posted.writes:
            return "Nothing was written: the issue is up to date."
        return f"Posted: {posted.comment_url}" if posted.comment_url else "The labels were updated."

    @cached_property
    def settings(self) -> "Settings":
        """Not needed just to read a file, where loading them would take an eighth of the time."""
        from bot.settings import Settings, load_settings

        return load_settings(Settings)

    @cached_property
    def lab(self) -> "LocalLab":
        from bot.settings import load_settings
        from repro_runner.local_lab import open_lab
        from repro_runner.settings import RunnerSettings

        return open_lab(self.settings.home, load_settings(RunnerSettings))

    @cached_property
    def file_tracker(self) -> Tracker:
        policy = self._local_policy() or Policy()
        guidance, origin = self._guidance(policy), self.checkout.origin() if self.checkout else None
        self._check_git_refs(origin)
        return Tracker(policy, guidance, self.repo, origin)

    def github_tracker(self, github: "GitHub", repo: str) -> Tracker:
        """Made once for a command, so that the repository is fetched once."""
        from bot.policy.loading import POLICY_PATH, parse_policy
        from bot.policy.published import published_package
        from bot.triage.checkout import mirror_of

        if (key := (github.transport.api_url, repo.lower())) not in self._trackers:
            policy = self._local_policy() or parse_policy(github.read_file(repo, POLICY_PATH) or "")
            guidance = self._guidance(policy)
            published = None if guidance.package or policy.project.package else published_package(github, repo)
            origin = None if self.releases_only else mirror_of(github, repo, self.settings, self.progress)
            if self.checkout:
                origin = self.checkout.origin(origin)
            self._check_git_refs(origin)
            self._trackers[key] = Tracker(policy, guidance, self.repo or repo, origin, published)
        return self._trackers[key]

    def connect(self, reference: IssueRef) -> "GitHub":
        from bot.github.client import connect

        if self.post and self.repo and self.repo.lower() != reference.repo.lower():
            raise TriageError(
                f"--post would show the issues and labels of {self.repo} in {reference.repo}: drop --repo"
            )
        github = connect(self.settings, reference)
        if self.post:
            github.login()  # A missing token should show before a long run, not after it.
        return github

    def _from_github(self, reference: IssueRef) -> Found:
        github = self.connect(reference)
        self.progress(f"Reading {reference}")
        thread = github.read_issue(reference)
        tracker = self.github_tracker(github, thread.ref.repo)
        found = self.read(SavedIssue(issue=with_attachments(thread.issue)), tracker)
        return replace(found, remote=(github, thread.ref))

    def _guidance(self, policy: Policy) -> Guidance:
        """A checkout says whose issue it is."""
        if not self.checkout or self.guidance.package or policy.project.package:
            return self.guidance
        return self.guidance.but(package=self.checkout.package(policy.project.build.folder))

    def _check_git_refs(self, origin: "Origin | None") -> None:
        for name in (ref.version for ref in self.guidance.refs if ref.is_git):
            if self.checkout:
                self.checkout.commit(name)
            elif not origin:
                advice = "write one as 0.9.2 or jax==0.9.2, or give --checkout for a branch or a commit"
                raise TriageError(f"{name[:60]!r} is not a release: {advice}.")

    def _local_policy(self) -> Policy | None:
        if self.config is None:
            return None
        from bot.policy.loading import read_policy

        return read_policy(self.config)


def _named_by_event(saved: SavedIssue | TriageError) -> IssueRef:
    if isinstance(saved, TriageError):
        raise saved
    if saved.is_event and (reference := parse_reference(saved.address or "")):
        return reference
    raise TriageError("--post needs an issue's URL, OWNER/REPO#NUMBER or an event's payload that names its repository")
