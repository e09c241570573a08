"""The installed command, as a process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bot.history.folder import HistoryFolder
from tests.support.lab import LAB_HOME
from tests.support.tools import TRIAGE, require_program

EXAMPLE = Path(__file__).parents[3] / "examples" / "running-any.md"
PROMISED_FIELDS = {
    *("schema", "kind", "environment", "signatures", "repro", "runs", "verdict", "reason", "first_bad"),
    *("first_fixed", "minimized", "labels", "label_scores", "similar", "comment", "group"),
}
CRASH = (
    "Crash after jit\n\n```python\nimport ctypes\nimport jax\n\njax.jit(lambda x: x * 3)(2.0)\nctypes.string_at(0)\n```"
    "\n\n```\nSegmentation fault (core dumped)\n```"
)


def triage(*arguments, text=None, **variables):
    variables = {**os.environ, "TRIAGE_HOME": str(LAB_HOME), "TRIAGE_PYTHON_DOWNLOADS": "never", **variables}
    return subprocess.run([TRIAGE, *map(str, arguments)], input=text, env=variables, capture_output=True, text=True)


def test_the_example_fails_on_its_release_and_is_right_on_a_later_one():
    require_program("bwrap")
    done = triage("replay", EXAMPLE, "--json", TRIAGE_AS_OF="2026-06-20")
    report = json.loads(done.stdout)
    assert report.keys() >= PROMISED_FIELDS
    assert (report["schema"], report["verdict"], report["repro"]["status"]) == (1, "fixed", "repaired")
    assert [(run["versions"]["jax"], run["device"], run["outcome"], run["output"]) for run in report["runs"]] == [
        ("0.10.1", "cpu", "same-failure", "[False  True False False]"),
        ("0.10.2", "cpu", "passed", "[False  True  True  True]"),
    ]


def test_without_a_sandbox_nothing_runs_and_the_rest_is_reported(tmp_path):
    witness = tmp_path / "ran"
    issue = CRASH.replace("ctypes.string_at(0)", f"open({str(witness)!r}, 'w')")
    done = triage("replay", "-", "--json", text=issue, PATH=str(tmp_path), TRIAGE_HOME=str(tmp_path))
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["signatures"][0]["id"]) == (0, "not-run", "segfault")
    assert "install bubblewrap" in report["reason"]
    assert not witness.exists()


def test_the_readable_report_passes_no_control_codes_to_the_terminal():
    done = triage("replay", "-", "--no-run", text=CRASH.replace("Crash", "Crash \x1b]0;x\x07[bold]"))
    assert "[bold]" in done.stdout
    assert "segfault" in done.stdout
    assert not {"\x1b", "\x07"} & set(done.stdout)


@pytest.mark.parametrize("command", ["replay", "backlog"])
def test_a_title_that_the_terminal_cannot_show_is_no_error(command):
    assert "Crash ???" in triage(command, "-", "--no-run", text="Crash 日本語\n\nOh.", PYTHONIOENCODING="ascii").stdout


def test_a_bad_line_is_named_and_the_others_are_reported(tmp_path):
    (path := tmp_path / "all.jsonl").write_text('{"title": "A", "body": null}\n{oops\n{"title": "日本語"}\n')
    done = triage("replay", path, "--json", "--no-run", PYTHONIOENCODING="ascii")
    assert [json.loads(line)["title"] for line in done.stdout.splitlines()] == ["A", "日本語"]
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "line 2 is not valid JSON" in done.stderr


def test_several_sources_are_reported_in_turn_and_a_bad_one_stops_nothing():
    done = triage("replay", "-", "gone.md", EXAMPLE, "--json", "--no-run", text=CRASH)
    first, second = map(json.loads, done.stdout.splitlines())
    assert (first["title"], second["title"][:10], first["group"]) == ("Crash after jit", "jnp.cumsum", None)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "gone.md cannot be read" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["replay", "gone.md"], {}, "gone.md cannot be read"),
        (["replay", "https://example.com/a/b"], {}, "is not an issue's URL"),
        (["replay", EXAMPLE, "--post"], {}, "--post needs an issue's URL"),
        (["replay", EXAMPLE, "--repo", "../up"], {}, "--repo takes OWNER/REPO"),
        (["replay", EXAMPLE, "--device", "tpu"], {}, "'tpu' is not one of"),
        (["replay", "acme/a#1", "--repo", "acme/b", "--post"], {}, "drop --repo"),
        (["replay"], {}, "Missing argument"),
        (["replay", EXAMPLE], {"TRIAGE_AS_OF": "soon"}, "TRIAGE_AS_OF"),
        (["replay", EXAMPLE], {"TRIAGE_AS_OF": "9999-12-31"}, "TRIAGE_AS_OF"),
        (["replay", EXAMPLE], {"TRIAGE_LIMITS__MEMORY_MB": "0"}, "TRIAGE_LIMITS__MEMORY_MB"),
        (["config", "check", EXAMPLE], {}, "running-any.md, line"),
        (["export", EXAMPLE, "--output", EXAMPLE], {}, "overwrites nothing"),
    ],
)
def test_bad_input_gets_one_line(arguments, variables, cause):
    done = triage(*arguments, **variables)
    assert done.returncode != 0
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert cause in done.stderr


def test_a_local_policy_adds_a_signature(tmp_path):
    (policy := tmp_path / "triage.yml").write_text("signatures:\n  - {id: flux, patterns: ['FluxError: \\d+']}\n")
    assert triage("config", "check", policy).returncode == 0
    done = triage("replay", "-", "--json", "--config", policy, text="It fails\n\n```\nFluxError: 88\n```")
    assert json.loads(done.stdout)["signatures"][0]["id"] == "flux"


def test_a_policy_that_lets_nobody_run_holds_at_the_terminal_too(tmp_path):
    (policy := tmp_path / "triage.yml").write_text("run: {who: nobody}")
    report = json.loads(triage("replay", EXAMPLE, "--json", "--config", policy).stdout)
    assert (report["verdict"], report["reason"]) == ("not-run", "This repository's policy runs no scripts.")


@pytest.mark.parametrize(
    ("command", "stream"),
    [(["replay"], "stdout"), (["replay", EXAMPLE, "--json"], "stderr"), (["backlog"], "stderr")],
)
def test_a_damaged_history_is_named_once_with_its_remedy(tmp_path, command, stream):
    folder = HistoryFolder.of(tmp_path, "acme/widgets")
    folder.path.mkdir(parents=True)
    for path in (folder.issues, folder.index):
        path.write_text("damaged")
    done = triage(*command, EXAMPLE, "--no-run", "--repo", "acme/widgets", TRIAGE_HOME=str(tmp_path), COLUMNS="500")
    assert (done.returncode, getattr(done, stream).count("` mends it")) == (0, 1)


def test_export_writes_a_pinned_script_and_the_hlo_of_a_crash(tmp_path):
    require_program("bwrap")
    done = triage("export", "-", "--output", tmp_path / "crash.py", text=CRASH, TRIAGE_INDEX_URL="none")
    assert done.returncode == 0, done.stderr
    assert '#   "jax==' in (tmp_path / "crash.py").read_text()
    assert "multiply(" in (tmp_path / "crash.hlo.txt").read_text()


def test_reading_an_issue_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", TRIAGE, "replay", EXAMPLE, "--no-run"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "classifiers.reading" in imported
    assert not imported & {"jax", "numpy", "sklearn", "flask", "github", "dbos", "sqlalchemy", "requests"}
