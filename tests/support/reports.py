"""Turns a report's text into the job that the product makes of it."""

from datetime import date

from bot.policy.model import Policy
from bot.triage.visit import Visit
from classifiers.issue import Issue
from repro_runner.job import Job

# No test sees a release that came after it was written.
AS_OF = date(2026, 12, 20)


def job_from(title, body, **fields):
    job = Visit.read(Issue(title=title, body=body), Policy()).job(as_of=AS_OF)
    assert isinstance(job, Job), job
    return Job.model_validate(dict(job) | fields)
