"""Carries out one job: the replay, and then the search that the job asks for."""

from repro_runner.job import Job
from repro_runner.lab import Lab, Progress
from repro_runner.result import Result
from repro_runner.search.bisect import bisect
from repro_runner.search.budget import Budget
from repro_runner.search.experiments import experiment
from repro_runner.search.minimize import minimize
from repro_runner.search.start import Start, noting
from repro_runner.verdict.replay import replay_in_full


def execute(job: Job, lab: Lab, progress: Progress) -> Result:
    start = replay_to_start(job, lab, progress)
    if isinstance(start, Result):
        return start
    if job.task in ("replay", "watch"):
        return start.result
    if job.task == "experiment":
        return experiment(start)
    if start.run.outcome == "same-failure" and start.result.verdict in ("reproduced", "fixed"):
        return bisect(start) if job.task == "bisect" else minimize(start)
    search = "Bisecting" if job.task == "bisect" else "Minimising"
    return noting(start.result, f"{search} needs a failure that reproduces.")


def replay_to_start(job: Job, lab: Lab, progress: Progress) -> Start | Result:
    """Replays the job. A bare result where nothing ran, so that there is nothing to go on from."""
    # The last run that starts within the budget may take its whole time.
    budget = Budget(job.limits.job_seconds - job.limits.run_seconds)
    replay = replay_in_full(job, lab, progress)
    result = replay.result
    sides = [
        (built, run)
        for built in filter(None, (replay.reported, replay.latest))
        for run in result.runs
        if run.role in ("reported", "latest") and run.versions == built.versions
    ]
    if not sides:
        return result
    built, run = next((side for side in sides if side[1].outcome == "same-failure"), sides[0])
    passing = replay.latest if result.verdict == "fixed" else None
    return Start(replay.job, result, built, run, passing, lab, progress, budget)
