"""Where the work on one script stands."""

from classifiers.model import Model
from repro_runner.job import Task
from repro_runner.result import Result

TASK_NAMES: dict[Task, str] = {
    "replay": "A run",
    "experiment": "A round of experiments",
    "bisect": "A bisection",
    "minimize": "A search for a shorter script",
    "watch": "A run on a new release",
    "verify": "A verification",
}


class RunStatus(Model):
    results: dict[Task, Result]
    """The standing result of each task. Giving up on a job gives one too, but never hides a real one."""
    queued: tuple[Task, ...] = ()
    running: tuple[Task, ...] = ()
    sentence: str = ""
    """What is pending, for the comment. Empty when nothing is. It may hold a runner's words, so it must be escaped."""

    @property
    def pending(self) -> tuple[Task, ...]:
        return self.running + self.queued
