"""The jobs of one workflow run. None outlasts it, so each was approved by what this run saw on GitHub."""

from collections.abc import Collection, Mapping

from bot.triage.standing import standing_result
from bot.triage.status import TASK_NAMES, RunStatus
from repro_runner.job import Job, Task
from repro_runner.result import Result, not_run

_UNFINISHED = "The workflow's `run` job ended without a result: see its log. A command tries again."


class RunJobs:
    def __init__(self, digest: str | None, remembered: Mapping[Task, Result]) -> None:
        self.results: dict[str, dict[Task, Result]] = {digest: dict(remembered)} if digest else {}
        self.pending: dict[tuple[str, Task], Job] = {}
        self.finished: set[str] = set()
        """The digests that have had a job in this run."""

    def submit(self, job: Job, digest: str) -> None:
        self.pending.setdefault((digest, job.task), job)

    def status(self, digest: str) -> RunStatus:
        queued = tuple(task for each, task in self.pending if each == digest)
        sentence = " ".join(f"{TASK_NAMES[task]} is queued." for task in queued)
        return RunStatus(results=self.results.get(digest, {}), queued=queued, sentence=sentence)

    def keep_only(self, digests: Collection[str]) -> None:
        self.pending = {key: job for key, job in self.pending.items() if key[0] in digests}

    def finish(self, digest: str, task: Task, result: Result | None) -> None:
        """None is a job that ended without a result."""
        del self.pending[digest, task]
        self.finished.add(digest)
        results = self.results.setdefault(digest, {})
        earlier = [results[task]] if task in results else []
        results[task] = standing_result([*earlier, result or not_run(_UNFINISHED)])
