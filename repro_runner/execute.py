"""Carries out one job."""

from repro_runner.job import Job
from repro_runner.lab import Lab, Progress
from repro_runner.result import Result
from repro_runner.verdict.replay import replay


def execute(job: Job, lab: Lab, progress: Progress) -> Result:
    return replay(job, lab, progress)
