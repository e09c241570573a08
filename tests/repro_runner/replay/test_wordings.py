"""The many ways to say "this value, not that one". Each row of wordings.toml is one."""

import tomllib
from pathlib import Path

import pytest

from repro_runner.checks.kinds import check_for, check_of
from repro_runner.lab import Execution
from tests.support.reports import job_from

ROWS = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text())


def name_of(row):
    return f"{row[0][-30:]} {row[1][-50:]}"


def outcomes(row, imports="import jax, jax.numpy as jnp, numpy as np"):
    """Of the row's three outputs: by the report alone, and then with the run that failed."""
    code, words, *outputs = row
    prompt = ">>> " if code.startswith(">>>") else ""
    body = f"```python\n{prompt}{imports}\n{code}\n```\n\n{words}\n\n### System info\n\njax 0.6.2"
    job = job_from("foo misbehaves", body)
    runs = [Execution(0, None, None, text, "", "cpu", 1.0) for text in outputs]
    check = check_for(job)
    for each in (check, check_of(job.script, check.calibrated(runs[0]))):
        yield [each.judge(run).outcome for run in runs]


@pytest.mark.parametrize("row", ROWS["wordings"], ids=name_of)
def test_only_the_right_value_passes(row):
    for broken, fixed, wrong_anew in outcomes(row):
        assert (broken, fixed) == ("same-failure", "passed")
        assert wrong_anew in ("same-failure", "unjudged")


@pytest.mark.parametrize("row", ROWS["unclear"], ids=name_of)
def test_unclear_words_are_never_read_backwards(row):
    *_, (broken, fixed, wrong_anew) = outcomes(row)
    assert "passed" not in (broken, wrong_anew)
    assert fixed != "same-failure"


def test_the_reference_is_the_library_that_the_report_is_not_about():
    row = ["print(pd.foo(2.0))", "pandas gives 0.0, numpy gives 0.5", "0.0", "0.5"]
    assert list(outcomes(row, "import numpy as np, pandas as pd")) == [["same-failure", "passed"]] * 2
