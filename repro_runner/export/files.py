"""Writes the text of a standalone script or of a regression test. Pure."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from repro_runner.checks.values.printed import VALUE

_OWN_METADATA = re.compile(r"^# /// script\n(?:#.*\n)*?# ///\n", re.MULTILINE)
_WARNING = "# This is the reporter's code. Read it before you run it outside a sandbox."
_TEST = """\
import os
import re
import subprocess
import sys

import pytest

SCRIPT = {script}
VARIABLES = {variables!r}


def values(text):
    found = re.findall(r"{value}", text.lower())
    return [float(value.replace("true", "1").replace("false", "0")) for value in found]


def test_regression(tmp_path):
    # A process of its own, so that a crash or a hang fails this test alone.
    (tmp_path / "repro.py").write_text(SCRIPT, encoding="utf-8")
    command, variables = [sys.executable, "repro.py"], {{**os.environ, **VARIABLES}}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout={seconds})
"""
_ONLY_FOR_VALUES = re.compile(r"^import re\n|^import pytest\n\n|^def values\(text\):\n(?: .*\n)+\n\n", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    summary: str
    script: str
    variables: Mapping[str, str]
    versions: Mapping[str, str]
    seconds: int
    should_raise: str | None = None
    right_output: str | None = None
    wrong_output: str | None = None
    """Given for wrong values."""


def standalone_script(case: Case) -> str:
    """With PEP 723 metadata, so that `uv run` builds the failing environment."""
    pins = [f"{name}=={version}" for name, version in sorted(case.versions.items()) if name != "python"]
    minor = ".".join(case.versions["python"].split(".")[:2])
    metadata = [f'requires-python = "=={minor}.*"', "dependencies = [", *(f"  {json.dumps(pin)}," for pin in pins), "]"]
    header = ["# /// script", *(f"# {line}" for line in metadata), "# ///", "", *_preamble(case)]
    lines = _OWN_METADATA.sub("", case.script).strip("\n").split("\n")
    if case.variables:
        after_future = max((i + 1 for i, line in enumerate(lines) if line.startswith("from __future__")), default=0)
        lines[after_future:after_future] = ["import os", "", f"os.environ.update({dict(case.variables)!r})", ""]
    return "\n".join([*header, *lines, ""])


def regression_test(case: Case) -> str:
    """Fails where the bug is, and passes where it is fixed."""
    lines = "".join(f"    {line!r}\n" for line in case.script.splitlines(keepends=True))
    is_plain = "'''" not in case.script and "\\" not in case.script and case.script.endswith("\n")
    script = f"'''\\\n{case.script}'''" if is_plain else f"(\n{lines})"
    template = _TEST if case.wrong_output is not None else _ONLY_FOR_VALUES.sub("", _TEST)
    body = template.format(value=VALUE.pattern, script=script, variables=dict(case.variables), seconds=case.seconds)
    return "\n".join([*_preamble(case), body + "".join(f"    {line}\n" for line in _assertions(case))])


def _preamble(case: Case) -> list[str]:
    return [f"# {' '.join(case.summary.split())}", _WARNING, ""]


def _assertions(case: Case) -> list[str]:
    if case.should_raise is not None:
        named = [f"assert {case.should_raise!r} in done.stderr"] if case.should_raise else []
        return ["assert done.returncode == 1, done.stdout", *named]
    ends_well = "assert done.returncode == 0, done.stderr"
    if case.wrong_output is None:
        return [ends_well]
    close = "pytest.approx(values({!r}), rel=1e-4, abs=0, nan_ok=True)"
    if case.right_output is not None and _look_alike(case.right_output, case.wrong_output):
        return [ends_well, f"assert done.stdout == {case.right_output!r}"]
    if case.right_output is not None:
        return [ends_well, f"assert values(done.stdout) == {close.format(case.right_output)}"]
    return [
        ends_well,
        "# No run gave the right values, so this rules out only the wrong ones that were seen.",
        f"assert values(done.stdout) != {close.format(case.wrong_output)}",
    ]


def _look_alike(right: str, wrong: str) -> bool:
    """A tolerance would miss a last digit, the sign of a zero, or a data type."""
    ours, theirs = (VALUE.findall(text.lower()) for text in (right, wrong))
    return len(ours) == len(theirs) and all(
        a == b or (a[-1].isdigit() and b[-1].isdigit() and math.isclose(float(a), float(b), rel_tol=1e-3))
        for a, b in zip((value.rstrip(".") for value in ours), (value.rstrip(".") for value in theirs), strict=True)
    )
