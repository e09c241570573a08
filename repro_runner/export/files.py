"""Writes the text of a standalone script or of a regression test. Pure."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from classifiers.repro.imports import with_opening

_OWN_METADATA = re.compile(r"^# /// script\n(?:#.*\n)*?# ///\n", re.MULTILINE)
_WARNING = "# This is {}'s code. Read it before you run it outside a sandbox."
_TEST = """\
{imports}
SCRIPT = {script}
VARIABLES = {variables!r}
{helpers}

def test_regression(tmp_path):
    # A process of its own, so that a crash or a hang fails this test alone.
    (tmp_path / "repro.py").write_text(SCRIPT, encoding="utf-8")
    command, variables = [sys.executable, "repro.py"], {{**os.environ, **VARIABLES}}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout={seconds})
"""
_COUNT = """

def count(wanted, output):
    # Other lines, such as versions and timings, have nothing to do with the bug.
    return sum(alike(wanted, line) for line in output.splitlines())


def alike(wanted, line):
    ours, theirs = (re.split(r"(-?\\d+\\.\\d*(?:e[-+]?\\d+)?)", " ".join(text.split())) for text in (wanted, line))
    numbers = zip(map(float, ours[1::2]), map(float, theirs[1::2]))
    return ours[::2] == theirs[::2] and all(math.isclose(a, b, rel_tol=1e-4) for a, b in numbers)
"""
_COUNT_EXACTLY = """

def count(wanted, output):
    return output.splitlines().count(wanted)
"""


@dataclass(frozen=True)
class Case:
    summary: str
    script: str
    variables: Mapping[str, str]
    versions: Mapping[str, str]
    seconds: int
    author: str = "the reporter"
    should_raise: str | None = None
    is_about_the_error: bool = False
    """The lines below are in stderr: the script should go on failing, with another message."""
    ends_well: bool = True
    right_lines: Mapping[str, int] = field(default_factory=dict)
    """What a run that is right prints and the failing one does not, each with how often."""
    wrong_lines: Mapping[str, int] = field(default_factory=dict)
    is_exact: bool = False
    """A tolerance would hide the bug: it is in a last digit, or the sign of a zero."""


def standalone_script(case: Case) -> str:
    """With PEP 723 metadata, so that `uv run` builds the failing environment."""
    pins = [f"{name}=={version}" for name, version in sorted(case.versions.items()) if name != "python"]
    minor = ".".join(case.versions["python"].split(".")[:2])
    metadata = [f'requires-python = "=={minor}.*"', "dependencies = [", *(f"  {json.dumps(pin)}," for pin in pins), "]"]
    header = ["# /// script", *(f"# {line}" for line in metadata), "# ///", "", *_preamble(case)]
    script = _OWN_METADATA.sub("", case.script).strip("\n")
    if case.variables:
        script = with_opening(script, f"import os\n\nos.environ.update({dict(case.variables)!r})\n")
    return "\n".join([*header, script, ""])


def regression_test(case: Case) -> str:
    """Fails where the bug is, and passes where it is fixed."""
    lines = "".join(f"    {line!r}\n" for line in case.script.splitlines(keepends=True))
    is_plain = "'''" not in case.script and "\\" not in case.script and case.script.endswith("\n")
    script = f"'''\\\n{case.script}'''" if is_plain else f"(\n{lines})"
    helpers = "" if not (case.right_lines or case.wrong_lines) else _COUNT_EXACTLY if case.is_exact else _COUNT
    modules = ["os", "subprocess", "sys", *(["math", "re"] if helpers == _COUNT else [])]
    imports = "".join(f"import {name}\n" for name in sorted(modules))
    body = _TEST.format(
        imports=imports, helpers=helpers, script=script, variables=dict(case.variables), seconds=case.seconds
    )
    return "\n".join([*_preamble(case), body + "".join(f"    {line}\n" for line in _assertions(case))])


def _preamble(case: Case) -> list[str]:
    return [f"# {' '.join(case.summary.split())}", _WARNING.format(case.author), ""]


def _assertions(case: Case) -> list[str]:
    if case.should_raise is not None:
        named = [f"assert {case.should_raise!r} in done.stderr"] if case.should_raise else []
        return ["assert done.returncode == 1, done.stdout", *named]
    output = "done.stderr" if case.is_about_the_error else "done.stdout"
    lines = ["assert done.returncode == 0, done.stderr"] if case.ends_well else []
    lines += [f"assert count({line!r}, {output}) >= {n}, {output}" for line, n in case.right_lines.items()]
    if case.wrong_lines and not case.right_lines:
        gone = " or ".join(f"count({line!r}, {output}) < {n}" for line, n in case.wrong_lines.items())
        lines += [
            "# No run gave the right output, so this rules out only the wrong one that was seen.",
            f"assert {gone}",
        ]
    return lines
