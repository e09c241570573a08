"""What a second backlog runs again."""

import os
import re
from datetime import UTC, datetime

import pytest

from tests.support.project import RAISES, WORKS, report
from tests.support.repository import GitRepository


def replayed(done):
    return int(re.search(r"To replay: (\d+)", done.err)[1])


def age(project, *folders):
    """As if the minutes had passed for which the lab remembers the index."""
    for folder in folders:
        for path in (project.home / "home" / "cache" / folder).rglob("*.json"):
            os.utime(path, (0, 0))


def kept_files(project):
    return list((project.home / "home" / "cache" / "backlog").glob("*.json"))


def test_only_what_is_outdated_runs_again(project, triage, save, monkeypatch):
    project.release(RAISES)
    source = save(report(), report("import widget\nprint(widget.work())"))
    first, second = (triage("backlog", source, "--json") for _ in range(2))
    assert (replayed(first), replayed(second), second.reports) == (2, 0, first.reports)

    save({"body": report(), "labels": ["bug"]}, report("import widget\nrepr(widget.work())"))
    assert replayed(triage("backlog", source)) == 1

    save(report())
    assert replayed(triage("backlog", source, "--fresh")) == 1
    assert replayed(triage("backlog", source, "--ref", "1.0")) == 1
    with monkeypatch.context() as patch:
        patch.setattr("bot.backlog.kept._our_release", lambda: "9.0")
        assert replayed(triage("backlog", source)) == 1

    for path in kept_files(project):
        path.write_text('{"format": 2, "content": {}}')
    assert "A newer gpu-triage wrote" in triage("backlog", source).err
    for path in kept_files(project):
        path.write_text('{"format": 1, "content": {"verd')
    assert replayed(triage("backlog", source)) == 1


def test_a_new_release_outdates_a_result_even_if_the_lab_is_late_to_see_it(project, triage, save):
    project.release(RAISES)
    source = save(report())
    triage("backlog", source)
    project.index.add("widget", "1.1", datetime.now(UTC).date().isoformat(), code=WORKS)
    age(project, "releases")
    assert replayed(triage("backlog", source)) == 1
    age(project, "plans")
    assert triage("backlog", source, "--json").groups == ["fixed"]


def test_a_moved_default_branch_outdates_a_result(project, triage, save, tmp_path):
    project.release(RAISES)
    (checkout := GitRepository(tmp_path / "checkout")).commit(RAISES, tag="v1.0")
    command = ("backlog", save(report()), "--checkout", checkout.path)
    assert [replayed(triage(*command)) for _ in range(2)] == [1, 0]
    checkout.commit(WORKS)
    assert "Fixed on the default branch" in triage(*command).out


@pytest.mark.parametrize("fault", ["sandbox", "index", "download"])
def test_a_fault_is_not_kept_as_an_answer(project, triage, save, monkeypatch, fault):
    project.release(RAISES)
    source = save(report())
    with monkeypatch.context() as patch:
        if fault == "sandbox":
            patch.setenv("PATH", str(project.home))
        elif fault == "index":
            patch.setattr(project.index, "answer", lambda path: b"Down for repairs")
        else:
            patch.delitem(project.index.files, "widget-1.0-py3-none-any.whl")
        spoilt = triage("backlog", source, "--json")
    assert (spoilt.groups, kept_files(project)) == (["undecided"], [])
    assert "spoilt 1" in spoilt.err
