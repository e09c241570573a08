"""The many ways to say "this value, not that one". Each row of wordings.toml is one."""

import tomllib
from pathlib import Path

import pytest

from repro_runner.lab import Execution
from repro_runner.verdict.judge import calibrated, judge
from tests.support.reports import job_from

ROWS = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text())["wordings"]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row[0][-30:]} {row[1][-50:]}")
def test_only_the_right_value_passes(row):
    code, words, *outputs = row
    prompt = ">>> " if code.startswith(">>>") else ""
    imports = f"{prompt}import jax, jax.numpy as jnp, numpy as np"
    job = job_from("foo misbehaves", f"```python\n{imports}\n{code}\n```\n\n{words}\n\n### System info\n\njax 0.6.2")
    broken, fixed, wrong_anew = (Execution(0, None, None, text, "", "cpu", 1.0) for text in outputs)
    for each in (job, calibrated(job, broken)):
        assert judge(each, broken).outcome == "same-failure"
        assert judge(each, fixed).outcome == "passed"
        assert judge(each, wrong_anew).outcome in ("same-failure", "unjudged")
