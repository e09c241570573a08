"""The files in deploy/ against the program that they start."""

import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bot.cli.main import COMMANDS, build_app

DEPLOY = Path(__file__).parents[3] / "deploy"


@pytest.mark.parametrize("unit", ["gpu-triage.service", "gpu-triage-runner.service"])
def test_a_unit_uses_options_that_exist(unit):
    arguments = re.search(r"^ExecStart=\S+/triage (.*)", (DEPLOY / unit).read_text(), re.MULTILINE)[1].split()
    app = build_app([COMMANDS[arguments[0]]])
    assert CliRunner().invoke(app, [*arguments, "--help"]).exit_code == 0
    assert CliRunner().invoke(app, [*arguments, "--no-such-option", "--help"]).exit_code == 2
