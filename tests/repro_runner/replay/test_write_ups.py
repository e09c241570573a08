"""Each file in write_ups/ holds some runs, then a report. A misjudged report becomes a test by adding a file.

    --- OUTCOMES [exit N | signal NAME | limit NAME]  # a remark
    what the run printed; for a run that fails, lines that start with "| " are its stdout and the rest its stderr
    === the report's title
    the report's body

OUTCOMES are those that are acceptable, joined by "/". The first run is the one on the reporter's versions.
"""

import re
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from repro_runner.checks.kinds import check_for, check_of
from repro_runner.job import Job
from repro_runner.lab import Execution
from tests.support.reports import job_from

FILES = sorted(Path(__file__).with_name("write_ups").glob("*.txt"))


@cache
def load(path):
    runs, _, report = path.read_text().partition("=== ")
    title, _, body = report.partition("\n")
    # The job travels as JSON.
    job = Job.model_validate_json(job_from(title, body).model_dump_json())
    return check_for(job), [read_run(text) for text in re.split(r"(?m)^--- ", runs)[1:]]


def read_run(text):
    header, _, output = text.partition("\n")
    outcomes, *ending = header.partition("#")[0].split()
    how = dict([ending] if ending else [])
    lines = output.splitlines(keepends=True)
    stdout = "".join(line[2:] for line in lines if line.startswith("| ")) if how else output
    stderr = "".join(line for line in lines if not line.startswith("| ")) if how else ""
    exit_code = int(how.get("exit", 0)) if how.keys() <= {"exit"} else None
    execution = Execution(exit_code, how.get("signal"), how.get("limit"), stdout, stderr, "cpu", 1.0)
    return header, outcomes.split("/"), execution


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_runs_are_judged_against_the_report(path):
    check, runs = load(path)
    for header, outcomes, execution in runs:
        assert check.judge(execution).outcome in outcomes, (header, check.symptom.model_dump(exclude_defaults=True))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_runs_are_judged_against_the_run_that_failed(path):
    check, runs = load(path)
    check = check_of(check.script, check.calibrated(runs[0][2]))
    for header, outcomes, execution in runs:
        assert check.judge(execution).outcome in outcomes, (header, check.symptom.model_dump(exclude_defaults=True))


OUTPUT = st.lists(st.sampled_from(["1", "0.5", "-0.", "nan", "1e999", "True", "[", "]", "(", ")", " ", "\n", "x"]))


@settings(max_examples=300)
@given(st.sampled_from(FILES), OUTPUT.map("".join))
def test_no_output_breaks_the_judge_and_a_run_cut_short_never_passes(path, stdout):
    check, runs = load(path)
    check = check_of(check.script, check.calibrated(runs[0][2]))
    assert check.judge(Execution(0, None, None, stdout, "", "cpu", 1.0)).summary
    assert check.judge(Execution(None, None, "output", stdout, "", "cpu", 1.0)).outcome == "limit"
