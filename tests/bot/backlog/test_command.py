"""A backlog from a file, on real environments and the real sandbox."""

import json
import signal
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from bot.triage.visit import Visit
from classifiers.errors import TriageError
from repro_runner.local_lab import LocalLab
from tests.support.lab import wait_until
from tests.support.project import RAISES, WORKS, report
from tests.support.tools import TRIAGE

FAILS = "def {}(): raise ValueError('the stride does not divide the window')\n"


def calling(name, **details):
    return report(f"import widget\nwidget.{name}()", **details)


def test_issues_are_sorted_with_the_reports_of_replay(project, triage, save):
    both = FAILS.format("stays") + "def fine(): pass\n"
    project.release(both + FAILS.format("moves") + RAISES, f"{both}def moves(): raise KeyError('size')\n{WORKS}")
    source = save(
        calling("work"),
        calling("stays"),
        calling("stays", version="1.1"),
        calling("moves"),
        calling("fine"),
        calling("fine", words="It happens on my NVIDIA A100 GPU."),
        {"body": "It crashes when I start it.", "labels": ["bug"]},
        {"title": "Feature request: add colours", "body": "It would be nice to have."},
    )
    done = triage("backlog", source, "--json")
    assert done.groups == [
        *("fixed", "still-fails", "still-fails", "changed"),
        *("needs-reporter", "needs-hardware", "needs-reporter", "not-a-bug"),
    ]
    assert "Replayed 5 of 6, " in done.err

    table = " ".join(triage("backlog", source).out.split())
    assert "#1 It goes wrong Fixed in widget 1.1 or earlier; 1.0 fails." in table
    assert "#6 It goes wrong Needs a GPU." in table
    assert "1 fixed 2 still-fails 1 changed 0 duplicate 2 needs-reporter 1 needs-hardware 0 undecided" in table
    assert table.endswith("8 in all")
    assert triage("replay", save(calling("work")), "--json").reports[0]["comment"] == done.reports[0]["comment"]


def test_bisecting_names_the_release_that_fixed_it(project, triage, save):
    project.release(RAISES, WORKS, WORKS)
    assert "Fixed in widget 1.1." in triage("backlog", save(report()), "--bisect").out


def test_runs_share_the_cores_except_where_the_report_is_about_time(project, triage, save, monkeypatch):
    project.release(RAISES)
    pair, active, seen, run = threading.Barrier(2, timeout=120), [], [], LocalLab.run

    def watched(lab, built, request):
        active.append(request.script)
        seen.append(list(active))
        if "# pair" in request.script:
            pair.wait()
        try:
            return run(lab, built, request)
        finally:
            active.remove(request.script)

    monkeypatch.setattr(LocalLab, "run", watched)
    flaky = report("import widget\nwidget.work()  # flaky", words="It fails only sometimes, about one run in ten.")
    paired = (report(f"import widget\nwidget.work()  # pair {number}") for number in range(2))
    assert triage("backlog", save(flaky, *paired), "--json", "--jobs", 2).groups == ["still-fails"] * 3
    assert max(map(len, seen)) == 2
    assert {len(scripts) for scripts in seen if "# flaky" in "".join(scripts)} == {1}


def test_issues_of_one_release_run_together(project, triage, save, monkeypatch):
    project.release(RAISES, RAISES)
    order = []
    monkeypatch.setattr("repro_runner.execute.execute", lambda job, *_: order.append(job.environment.versions) or 1 / 0)
    # These run one at a time, which shows the order.
    source = save(*(report(words="It fails only sometimes.", version=each) for each in ("1.1", "1.0", "1.1", "1.0")))
    triage("backlog", source)
    assert [versions["widget"] for versions in order] == ["1.0", "1.0", "1.1", "1.1"]


def test_a_bad_line_or_an_issue_that_trips_us_stops_nothing(project, triage, save, monkeypatch):
    project.release(RAISES)
    read, run = Visit.read, LocalLab.run
    monkeypatch.setattr(Visit, "read", lambda issue, *rest: 1 / 0 if issue.number == 2 else read(issue, *rest))
    monkeypatch.setattr(LocalLab, "run", lambda *each: 1 / 0 if "# trips" in each[2].script else run(*each))
    done = triage("backlog", save({"body": 7}, "", report("import widget\nwidget.work()  # trips"), report()), "--json")
    assert (done.status, done.groups) == (1, ["undecided", "still-fails"])
    assert "line 1 has a bad `body`" in done.err
    assert "#2 was left out. ZeroDivisionError" in done.err
    assert "broke off" in done.reports[0]["reason"]


def test_a_file_with_no_good_line_leaves_the_last_page(triage, save, tmp_path):
    (page := tmp_path / "page.html").write_text("Yesterday's")
    assert (triage("backlog", save({"body": 7}), "--html", page).status, page.read_text()) == (1, "Yesterday's")


def test_ctrl_c_shows_and_keeps_what_is_done_and_ends_the_runs(project, triage, save, tmp_path):
    project.release(RAISES)
    source, page = save(report(), report("import time, widget\ntime.sleep(999)\nwidget.work()")), tmp_path / "page.html"
    # The sleeper's two sides may take a core each.
    command = [TRIAGE, "backlog", source, "--json", "--jobs", "3", "--html", page]
    # Tests started in a shell's background ignore SIGINT, and would pass that on.
    command = ["env", "--default-signal=INT", *command]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("Replayed 1 of 2") for line in process.stderr)
        children = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert [json.loads(line)["number"] for line in process.stdout] == [1]
        assert process.wait() == 130
    wait_until(lambda: not any(map(is_alive, children)))
    assert "Stopped early, with 1 left" in page.read_text()
    assert "To replay: 0. Kept from before: 1." in triage("backlog", source, "--limit", 1).err


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        ([], [1, 2, 3]),
        (["--label", "BUG"], [1, 2]),
        (["--label", "bug", "--label", "gpu"], [2]),
        (["--without-label", "gpu"], [1, 3]),
        (["--older-than", 30], [1]),
        (["--newer-than", 30], [2]),
        (["--without-label", "gpu", "--limit", 1], [1]),
        (["--label", "absent"], []),
    ],
)
def test_filters(triage, save, options, numbers):
    old, new = ((datetime.now(UTC) - timedelta(days=days)).isoformat() for days in (400, 3))
    source = save(
        {"labels": ["bug"], "created_at": old},
        {"labels": [{"name": "bug"}, {"name": "gpu"}], "createdAt": new, "state": "OPEN"},
        {},
        {"state": "CLOSED"},
        {"pull_request": {"url": "elsewhere"}},
    )
    assert [each["number"] for each in triage("backlog", source, "--json", "--no-run", *options).reports] == numbers


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["data/gone.jsonl"], "data/gone.jsonl cannot be read"),
        (["acme/widgets#4"], "is one issue"),
        (["https://github.com/acme"], "is not a repository's URL"),
        (["issues.jsonl", "--post", "fixed"], "--post needs OWNER/REPO"),
        (["issues.jsonl", "--post", "fixed,mended"], "not 'mended'"),
        (["issues.jsonl", "--html", "gone/page.html"], "there is no such folder"),
        (["issues.jsonl", "--markdown", "issues.jsonl"], "would be written over"),
        (["issues.jsonl", "--no-run", "--bisect"], "runs nothing"),
    ],
)
def test_bad_input_is_refused_before_any_work(triage, save, monkeypatch, arguments, cause):
    monkeypatch.chdir(save(report()).parent)
    with pytest.raises(TriageError, match=cause):
        triage("backlog", *arguments)
