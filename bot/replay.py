"""The pipeline as the command line drives it: a source in, runs on this machine, reports out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bot.attachments import with_attachments
from bot.github.reference import IssueRef, is_repo_name, parse_reference
from bot.pipeline import Analysis, analyse, job_for, make_report
from bot.policy.model import Policy
from bot.report import Report
from bot.sources import read_issues
from classifiers.errors import TriageError
from repro_runner.job import DeviceChoice, Job, Task
from repro_runner.result import Result, not_run

if TYPE_CHECKING:
    from bot.github.client import GitHub
    from bot.settings import Settings
    from repro_runner.lab import Progress
    from repro_runner.local_lab import LocalLab


@dataclass(frozen=True)
class Subject:
    """An issue that has been read, under its repository's policy."""

    analysis: Analysis
    policy: Policy
    remote: "tuple[GitHub, IssueRef] | None" = None


@dataclass(frozen=True)
class Replay:
    progress: "Progress"
    task: Task | None = "replay"
    """None to read without running."""
    device: DeviceChoice = "auto"
    repo: str | None = None
    config: Path | None = None
    post: bool = False

    def subjects(self, source: str) -> Iterator[Subject | TriageError]:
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
        for issue in read_issues(source):
            if isinstance(issue, TriageError):
                yield issue
            else:
                # Reading a file without running it touches no network.
                whole = with_attachments(issue) if self.task else issue
                yield Subject(analyse(whole, policy, self.settings.home if self.repo else None, self.repo), policy)

    def job(self, subject: Subject) -> Job | Result:
        job = job_for(subject.analysis, task=self.task or "replay", device=self.device)
        if isinstance(job, Result):
            return job
        if self.task is None:
            return not_run("The script was not run, as --no-run asks.")
        limits = self.lab.settings.limits.tightened(subject.policy.run.limits)
        return job.model_copy(update={"limits": limits, "as_of": self.settings.as_of})

    def report(self, subject: Subject) -> Report:
        result = self.job(subject)
        if isinstance(result, Job):
            from repro_runner.execute import execute

            result = execute(result, self.lab, self.progress)
        return make_report(subject.analysis, result, subject.policy, posting=self.post)

    def publish(self, subject: Subject, report: Report) -> str:
        """Writes the report to its issue, and says what that came to."""
        from bot.publish.post import post_report

        assert subject.remote, "`subjects` refuses to post to a file"
        self.progress("Writing to the issue")
        github, reference = subject.remote
        posted = post_report(github, reference, report, subject.policy)
        if subject.policy.mode == "dry-run":
            return "Nothing was written: the repository's mode is dry-run."
        guessed = {label.name for label in report.labels if label.learned and label.action == "apply"}
        if guessed := guessed.difference(subject.analysis.issue.labels):
            from bot.history.upkeep import record_applied_labels

            record_applied_labels(self.settings.home, reference.repo, reference.number, guessed)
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

    def _from_github(self, reference: IssueRef) -> Subject:
        from bot.github.client import connect
        from bot.policy.loading import POLICY_PATH, parse_policy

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
        analysis = analyse(with_attachments(thread.issue), policy, self.settings.home, self.repo or thread.ref.repo)
        return Subject(analysis, policy, (github, thread.ref))

    def _local_policy(self) -> Policy | None:
        if self.config is None:
            return None
        from bot.policy.loading import read_policy

        return read_policy(self.config)
