"""Visits as the command line makes them: a source in, runs on this machine, reports out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bot.github.reference import IssueRef, is_repo_name, parse_reference
from bot.policy.model import NO_SCRIPTS, Policy
from bot.report import Report
from bot.sources import read_issues
from bot.sources.attachments import with_attachments
from bot.triage.guidance import Guidance
from bot.triage.visit import Visit
from classifiers.errors import TriageError
from repro_runner.job import DeviceChoice, Job, Proposal, Task
from repro_runner.result import Result, not_run

if TYPE_CHECKING:
    from bot.github.client import GitHub
    from bot.settings import Settings
    from bot.triage.checkout import LocalCheckout, Origin
    from repro_runner.lab import Progress
    from repro_runner.local_lab import LocalLab


@dataclass(frozen=True)
class Found:
    visit: Visit
    remote: "tuple[GitHub, IssueRef] | None" = None
    origin: "Origin | None" = None
    """Where the project's commits come from."""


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

    def issues(self, source: str) -> Iterator[Found | TriageError]:
        """Each issue in the source, and an error in place of each bad line."""
        if self.repo is not None and not is_repo_name(self.repo):
            raise TriageError(f"--repo takes OWNER/REPO, not {self.repo!r}")
        if reference := parse_reference(source):
            yield self._from_github(reference)
            return
        if source.startswith(("http://", "https://")):
            raise TriageError(f"{source} is not an issue's URL: expected https://HOST/OWNER/REPO/issues/NUMBER")
        if self.post:
            raise TriageError("--post needs an issue's URL or OWNER/REPO#NUMBER, not a file")
        policy = self._local_policy() or Policy()
        guidance, origin = self._guidance(policy), self.checkout.origin() if self.checkout else None
        self._check_git_refs(origin)
        for issue in read_issues(source):
            if isinstance(issue, TriageError):
                yield issue
            else:
                # Reading a file without running it touches no network.
                whole = with_attachments(issue) if self.task else issue
                visit = Visit.read(whole, policy, self.settings.home if self.repo else None, self.repo, guidance)
                yield Found(visit, origin=origin)

    def job(self, visit: Visit) -> Job | Result:
        if self.task is None:
            return visit.obstacle or not_run("The script was not run, as --no-run asks.")
        job = visit.job(self.lab.settings.limits, self.settings.as_of)
        if isinstance(job, Result):
            return job
        return not_run(NO_SCRIPTS) if visit.policy.run.who == "nobody" else job.but(task=self.task, device=self.device)

    def report(self, found: Found) -> Report:
        visit, origin = found.visit, found.origin
        result = self.job(visit)
        if isinstance(result, Job):
            from repro_runner.execute import execute

            source = visit.source(origin.key, self.repo or origin.repo) if origin else None
            job = result.but(source=source, proposal=self.proposal)
            result = execute(job, self.lab, self.progress, origin.checkout if origin else None)
        elif self.proposal:
            result = result.but(fix="cannot-tell")
        return visit.report(result, posting=self.post, asked=self.post, repository_url=origin.url if origin else None)

    def publish(self, found: Found, report: Report) -> str:
        """Writes the report to its issue, and says what that came to."""
        from bot.github.writer import Writer
        from bot.triage.publishing import labels_to_apply, note_in_history, publish

        assert found.remote, "`issues` refuses to post to a file"
        self.progress("Writing to the issue")
        (github, reference), policy = found.remote, found.visit.policy
        thread = github.read_issue(reference)
        writer = Writer(github, thread.ref, dry_run=policy.mode == "dry-run")
        note_in_history(self.settings.home, thread, report, policy)
        posted = publish(writer, thread, policy, labels_to_apply(report), report.comment)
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

    def _from_github(self, reference: IssueRef) -> Found:
        from bot.github.client import connect
        from bot.policy.loading import POLICY_PATH, parse_policy
        from bot.policy.published import published_package
        from bot.triage.checkout import mirror_of

        if self.post and self.repo and self.repo.lower() != reference.repo.lower():
            raise TriageError(
                f"--post would show the issues and labels of {self.repo} in {reference.repo}: drop --repo"
            )
        self.progress(f"Reading {reference}")
        github = connect(self.settings, reference)
        if self.post:
            github.login()  # A missing token should show before a long run, not after it.
        thread = github.read_issue(reference)
        policy = self._local_policy() or parse_policy(github.read_file(thread.ref.repo, POLICY_PATH) or "")
        guidance = self._guidance(policy)
        published = None if guidance.package or policy.project.package else published_package(github, thread.ref.repo)
        issue, repo = with_attachments(thread.issue), self.repo or thread.ref.repo
        visit = Visit.read(issue, policy, self.settings.home, repo, guidance, published)
        origin = None if self.releases_only else mirror_of(github, thread.ref.repo, self.settings, self.progress)
        if self.checkout:
            origin = self.checkout.origin(origin)
        self._check_git_refs(origin)
        return Found(visit, (github, thread.ref), origin)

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
