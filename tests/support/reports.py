"""Turns a report's text into the job that the product would make of it."""

from classifiers.issue import Issue
from classifiers.reading import read_issue
from repro_runner.job import Job


def job_from(title, body, **fields):
    reading = read_issue(Issue(title=title, body=body))
    assert reading.repro.can_run, reading.repro
    assert reading.kind == "bug", reading.kind
    return Job(
        script=reading.repro.code,
        modules=reading.repro.modules,
        variables=reading.repro.variables,
        environment=reading.environment,
        symptom=reading.symptom,
        signatures=tuple(signature.id for signature in reading.signatures),
        **fields,
    )
