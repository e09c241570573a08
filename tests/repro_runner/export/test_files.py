"""The exported files are really run. Their scripts are the tests' own, so no sandbox is needed."""

import re
import subprocess
import sys
import tomllib

import pytest

from repro_runner.export.files import Case, regression_test, standalone_script

VERSIONS = {"python": "3.12.4", "jax": "0.5.0", "numpy": "2.2.1"}


def case(script, **fields):
    return Case("Reproduced\non jax 0.5.0.", script, {"JAX_ENABLE_X64": "1"}, VERSIONS, 60, **fields)


def test_a_script_has_one_metadata_block_and_sets_its_variables():
    own_header = "# /// script\n# dependencies = ['stranger']\n# ///\n"
    code = "from __future__ import (\n    annotations,\n)\nimport os\nprint(os.environ['JAX_ENABLE_X64'])\n"
    text = standalone_script(case(own_header + code))
    [block] = re.findall(r"(?ms)^# /// script\n(.*?)^# ///$", text)
    metadata = tomllib.loads(re.sub(r"(?m)^# ?", "", block))
    assert metadata == {"requires-python": "==3.12.*", "dependencies": ["jax==0.5.0", "numpy==2.2.1"]}
    assert subprocess.check_output([sys.executable, "-c", text], text=True) == "1\n"


@pytest.mark.parametrize(
    ("fields", "broken", "mended"),
    [
        ({}, "import os\nos.abort()\n", "print('''a\\tb''', {1})"),
        ({"right_lines": {"4.0 nan": 1}}, "print('5.0 nan')\n", "print('4.00001 nan')\n"),
        ({"wrong_lines": {"[True, False]": 1}}, "print([True, False])\n", "print([True, True])\n"),
        ({"right_lines": {"-0.0": 1}, "is_exact": True}, "print(0.0)\n", "print(-0.0)\n"),
        ({"should_raise": "ValueError"}, "int('1')\n", "int('one')\n"),
    ],
)
def test_a_regression_test_fails_with_the_bug_and_passes_without(tmp_path, fields, broken, mended):
    def run_exported(script):
        exported = {}
        exec(regression_test(case(script, **fields)), exported)
        exported["test_regression"](tmp_path)

    with pytest.raises(AssertionError):
        run_exported(broken)
    run_exported(mended)
