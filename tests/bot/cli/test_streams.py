"""The installed command, with standard streams that are full, closed or meant for a terminal."""

import json
import os
import subprocess

import pytest

from tests.support.tools import TRIAGE

ISSUE = "Crash \x9b2J\n\nOh."


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "issue.md").write_text(ISSUE)

    def shell(line, **streams):
        variables = os.environ | {"TRIAGE_HOME": str(tmp_path), "TRIAGE": TRIAGE}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.run(["sh", "-c", f'"$TRIAGE" {line}'], cwd=tmp_path, env=variables, text=True, **streams)

    return shell


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("replay issue.md issue.md --no-run --json >/dev/full", "No space left on device"),
        ("replay issue.md --no-run >/dev/full", "No space left on device"),
        ("replay --help >&-", "Bad file descriptor"),
    ],
)
def test_output_that_cannot_be_written_gets_one_line(shell, line, cause):
    done = shell(line)
    assert (done.returncode, done.stderr) == (1, f"triage: Standard output cannot be written: {cause}.\n")


def test_a_reader_that_has_left_is_no_news(shell):
    reading, writing = os.pipe()
    os.close(reading)
    done = shell("replay issue.md --no-run --json", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "")


def test_a_token_that_could_not_be_shown_is_not_kept(shell):
    assert shell("token create spare >/dev/full").returncode == 1
    assert shell("token create spare").returncode == 0


@pytest.mark.parametrize("errors", ["2>&-", "2>/dev/full"])
def test_a_report_outlasts_the_other_streams_and_holds_no_control_code(shell, errors):
    done = shell(f"replay - issue.md --no-run --json <&- {errors}")
    assert (done.returncode, json.loads(done.stdout)["title"]) == (1, "Crash \x9b2J")
    assert done.stdout.isascii()


def test_config_check_names_each_mistake_and_no_control_code(shell, tmp_path):
    (tmp_path / "\x1b.yml").write_text('"\\e]0;title\\a": 1\nmode: loud\n')
    done = shell("config check *.yml")
    assert [line.split()[3] for line in done.stderr.splitlines()] == ["1:", "2:"]
    assert (done.returncode, {"\x1b", "\x07"} & set(done.stderr)) == (1, set())


def test_help_shows_a_flag_without_a_value(shell):
    (line,) = (line for line in shell("replay --help").stdout.splitlines() if "--json" in line)
    assert line.split()[:2] == ["--json", "Print"]
