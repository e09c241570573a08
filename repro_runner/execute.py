"""Carries out one job: reaches a verdict, or takes up an earlier one, and then does the job's search."""

from repro_runner.context import Context
from repro_runner.job import Job
from repro_runner.lab import Checkout, Lab, Progress, machine_faults
from repro_runner.replay.replay import replay
from repro_runner.replay.start import resume
from repro_runner.replay.verification import verified
from repro_runner.result import Result
from repro_runner.search.bisect import bisect
from repro_runner.search.experiments import experiment
from repro_runner.search.minimize import minimize


def execute(job: Job, lab: Lab, progress: Progress, checkout: Checkout | None = None) -> Result:
    """Raises MachineError, so that this machine's trouble is never taken for an answer."""
    with machine_faults():
        return _carry_out(Context(job, lab, progress, checkout))


def _carry_out(context: Context) -> Result:
    job = context.job
    if job.task == "verify":
        return verified(replay(context))
    start = (job.start and resume(context, job.start)) or replay(context)
    if isinstance(start, Result):
        return start
    if job.task in ("replay", "watch"):
        return start.result
    if job.task == "experiment":
        return experiment(start)
    if job.task == "minimize" and job.symptom.slowdown:
        return start.ended((), "A slowdown is not minimised: each step would take many timed runs.")
    if start.run.outcome == "same-failure" and start.result.verdict in ("reproduced", "fixed"):
        return bisect(start) if job.task == "bisect" else minimize(start)
    search = "Bisecting" if job.task == "bisect" else "Minimising"
    return start.ended((), f"{search} needs a failure that reproduces.")
