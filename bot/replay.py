"""The pipeline as the command line drives it: a source in, runs on this machine, reports out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bot.attachments import with_attachments
from bot.github.reference import IssueRef, parse_reference
from bot.pipeline import Analysis, analyse, job_for, make_report
from bot.policy.model import Policy
from bot.report import Report
from bot.settings import Settings, load_settings
from bot.sources import read_issues
from classifiers.errors import TriageError
from classifiers.issue import Issue
from repro_runner.job import DeviceChoice, Task
from repro_runner.lab import Lab, Progress
from repro_runner.result import Result, not_run

if TYPE_CHECKING:
    from bot.github.client import GitHub

_REPOSITORY = re.compile(r"[\w.-]+/[\w.-]+")


@dataclass(frozen=True)
class Replay:
    settings: Settings
    progress: Progress
    task: Task | None = "replay"
    """None to read without running."""
    device: DeviceChoice = "auto"
    repo: str | None = None
    config: Path | None = None
    post: bool = False

    def reports(self, source: str) -> Iterator[Report | TriageError]:
        """A report for each issue in the source, and an error in place of each bad line."""
        if self.repo is not None and not _REPOSITORY.fullmatch(self.repo):
            raise TriageError(f"--repo takes OWNER/REPO, not {self.repo!r}")
        if reference := parse_reference(source):
            yield self._from_github(reference)
            return
        if re.match(r"https?://", source):
            raise TriageError(f"{source} is not an issue's URL: expected https://HOST/OWNER/REPO/issues/NUMBER")
        if self.post:
            raise TriageError("--post needs an issue's URL or OWNER/REPO#NUMBER, not a file")
        policy = self._local_policy() or Policy()
        for issue in read_issues(source):
            if isinstance(issue, TriageError):
                yield issue
            else:
                # Reading a file without running it touches no network.
                yield self._report(with_attachments(issue) if self.task else issue, policy, self.repo)

    def _from_github(self, reference: IssueRef) -> Report:
        from bot.github.client import connect
        from bot.publish.post import post_report

        if self.post and self.settings.github_token is None:
            raise TriageError("--post needs a token that can write issues: set GITHUB_TOKEN or GH_TOKEN")
        self.progress(f"Reading {reference.repo}#{reference.number}")
        github = connect(self.settings, reference)
        issue = with_attachments(github.read_issue(reference).issue)
        policy = self._local_policy() or self._repository_policy(github, reference.repo)
        report = self._report(issue, policy, self.repo or reference.repo)
        if self.post:
            self.progress("Writing to the issue")
            post_report(github, reference, report, policy)
        return report

    def _local_policy(self) -> Policy | None:
        if self.config is None:
            return None
        from bot.policy.loading import read_policy

        return read_policy(self.config)

    def _repository_policy(self, github: "GitHub", repo: str) -> Policy:
        from bot.policy.loading import POLICY_PATH, parse_policy

        return parse_policy(github.read_file(repo, POLICY_PATH) or "")

    def _report(self, issue: Issue, policy: Policy, repo: str | None) -> Report:
        analysis = analyse(issue, policy, self.settings.home, repo)
        return make_report(analysis, self._result(analysis, policy), policy, posting=self.post)

    def _result(self, analysis: Analysis, policy: Policy) -> Result:
        job = job_for(analysis, task=self.task or "replay", device=self.device, as_of=self.settings.as_of)
        if isinstance(job, Result):
            return job
        if self.task is None:
            return not_run("The script was not run, as --no-run asks.")
        from repro_runner.execute import execute
        from repro_runner.settings import RunnerSettings

        limits = load_settings(RunnerSettings).limits.tightened(policy.run.limits)
        return execute(job.model_copy(update={"limits": limits}), self._lab, self.progress)

    @cached_property
    def _lab(self) -> Lab:
        from repro_runner.local_lab import open_lab

        return open_lab(self.settings.home)
