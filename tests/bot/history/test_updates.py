import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest

from bot.github.models import RemoteIssue
from bot.history import arrays, updates
from bot.history.folder import HistoryFolder
from bot.history.forms import form_labels
from bot.history.suggestions import suggest
from classifiers.errors import TriageError
from classifiers.issue import Issue
from classifiers.reading import read_issue
from tests.support.history import AUTODIFF, COIN_FLIP, DOCS, START, TOPICS, new_issue, relabelled, write_history

REPO = "acme/widgets"
REPORT = Issue(title="Quantile ignores its weights", body="With weights, a skewed sample's quantile is the median.")


def ask(home, issue, repo=REPO):
    return suggest(home, repo, issue, read_issue(issue))


def offered(home, issue):
    return [label.name for label in ask(home, issue).labels]


def duplicates(home, issue=REPORT, repo=REPO):
    return [(each.number, each.state, each.fixed_in) for each in ask(home, issue, repo).similar if each.confident]


def remote(number, issue=REPORT, day=30, **fields):
    dates = {"created_at": START + timedelta(30), "updated_at": START + timedelta(day)}
    return RemoteIssue(number=number, title=issue.title, body=issue.body, **dates, **fields)


def retrain(home, issues=(), **options):
    return updates.train_from_issues(home, REPO, issues, **options)


@pytest.mark.parametrize(("repo", "absent"), [("acme/other", "numpy"), (REPO, "sklearn"), (REPO, "scipy")])
def test_answering_imports_no_more_than_it_needs(home, repo, absent):
    script = f"""
import sys, pathlib
from bot.history.suggestions import suggest
from classifiers.reading import Issue, read_issue
found = suggest(pathlib.Path(sys.argv[1]), {repo!r}, Issue(), read_issue(Issue()))
print(bool(found.label_scores), {absent!r} in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script, home], capture_output=True, text=True, check=True)
    assert done.stdout == f"{repo == REPO} False\n"


def test_a_short_history_says_so_and_still_finds_duplicates(tmp_path):
    assert "no history" in ask(tmp_path, REPORT).note
    retrain(tmp_path, [REPORT.model_copy(update={"number": 1})])
    assert "too few labelled issues" in ask(tmp_path, REPORT).note
    assert duplicates(tmp_path) == [(1, None, None)]


def test_an_empty_history_is_filled_by_webhooks(tmp_path):
    retrain(tmp_path)
    updates.record_issue(tmp_path, REPO, remote(1))
    assert duplicates(tmp_path) == [(1, "open", None)]


def test_names_ignore_case_and_repositories_stay_apart(home):
    updates.train_from_issues(home, "acme/widgets.sqlite", [])
    updates.record_issue(home, "ACME/Widgets", remote(100))
    assert duplicates(home, repo="Acme/WIDGETS") == [(100, "open", None)]
    assert ask(home, REPORT, "acme/widgets.sqlite").similar == ask(home, REPORT, "globex/widgets").similar == ()


@pytest.mark.parametrize(
    "name", ["acme", "acme/..", "../acme", "acme/.", "a/b/c", "/etc/x", "a/b\n", "a/\0", ".locks/a"]
)
def test_a_bad_name_is_refused(tmp_path, name):
    with pytest.raises(TriageError, match="OWNER/REPO"):
        updates.forget_repository(tmp_path, name)
    assert not list(tmp_path.iterdir())


def test_webhooks_keep_duplicates_current_without_training(home):
    assert duplicates(home) == []
    updates.record_issue(home, REPO, remote(100))
    updates.record_issue(home, REPO, remote(101, pull_request={}))
    assert duplicates(home) == [(100, "open", None)]
    updates.record_issue(home, REPO, remote(100, day=32, state="closed"))
    updates.record_issue(home, REPO, remote(100, Issue(title="A late delivery"), day=31))
    updates.record_fix(home, REPO, 100, "jax 0.11.0")
    assert duplicates(home) == [(100, "closed", "jax 0.11.0")]
    retrain(home)
    assert duplicates(home) == [(100, "closed", "jax 0.11.0")]
    updates.remove_issue(home, REPO, 100)
    assert 100 not in [each.number for each in ask(home, REPORT).similar]


def test_an_issue_that_arrives_during_a_training_is_not_lost(home):
    def progress(step, done, total):
        if (step, done) == ("Reading issues", 1):
            updates.record_issue(home, REPO, remote(100))

    retrain(home, progress=progress)
    assert duplicates(home) == [(100, "open", None)]


def test_threads_can_train_record_and_ask_at_once(home):
    with ThreadPoolExecutor(8) as pool:
        trainings = [pool.submit(retrain, home) for _ in range(2)]
        records = [pool.submit(updates.record_issue, home, REPO, remote(number)) for number in range(100, 108)]
        answers = [pool.submit(offered, home, new_issue(DOCS)) for _ in range(40)]
        assert all(answer.result() == [DOCS] for answer in answers)
        for job in trainings + records:
            job.result()
    assert sorted(number for number, _, _ in duplicates(home)) == list(range(100, 108))


def test_later_comments_do_not_count(home):
    issue = new_issue(DOCS)
    assert ask(home, issue.model_copy(update={"follow_ups": (" ".join(TOPICS[AUTODIFF]),)})) == ask(home, issue)


def test_a_removed_label_is_not_offered_there_again(home):
    updates.record_removed_label(home, REPO, 9000, DOCS.upper())
    updates.record_applied_labels(home, REPO, 9000, [DOCS])
    assert offered(home, new_issue(DOCS, 9000)) == []
    assert offered(home, new_issue(DOCS, 9001)) == [DOCS]


def test_only_peoples_labels_are_learned(tmp_path):
    extra = ("triage: segfault", "Crash", "wontfix", "status: duplicate")
    training = retrain(
        tmp_path,
        relabelled(write_history(45), lambda issue: (*issue.labels, *(extra if DOCS in issue.labels else ()))),
        ours={"crash"},
    )
    assert set(training.model.names) == {*TOPICS, COIN_FLIP}


def test_labels_that_we_applied_and_unlabelled_open_issues_teach_nothing(home):
    updates.record_issue(home, REPO, remote(100))
    updates.record_issue(home, REPO, remote(101, labels=[{"name": DOCS}]))
    updates.record_applied_labels(home, REPO, 101, [DOCS])
    assert retrain(home).examples == 90
    updates.record_issue(home, REPO, remote(101, day=31))
    updates.record_removed_label(home, REPO, 101, DOCS)
    assert retrain(home).examples == 91


def test_issues_without_numbers_teach_labels_once_and_are_never_linked(tmp_path):
    issues = [Issue(title=each.title, body=each.body, labels=each.labels) for each in write_history(45)]
    assert retrain(tmp_path, issues + issues).examples == 45
    found = ask(tmp_path, new_issue(DOCS))
    assert (found.labels[0].name, found.similar) == (DOCS, ())


def test_a_replaced_model_is_noticed(home):
    assert offered(home, new_issue(DOCS)) == [DOCS]
    renamed = relabelled(write_history(90), lambda issue: [name.replace("docs", "manual") for name in issue.labels])
    assert not retrain(home, renamed).kept_previous
    assert offered(home, new_issue(DOCS)) == ["area: manual"]


def test_a_worse_model_is_thrown_away(home):
    chance = random.Random(0)
    assert retrain(home, relabelled(write_history(90), lambda issue: [chance.choice(list(TOPICS))])).kept_previous
    assert offered(home, new_issue(DOCS)) == [DOCS]


def test_a_failed_write_leaves_the_model_in_use(home, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(TriageError, match="No space left"):
        retrain(home)
    assert offered(home, new_issue(DOCS)) == [DOCS]
    assert not list(home.rglob("*.draft"))


@pytest.mark.parametrize("name", ["labels", "index"])
@pytest.mark.parametrize("fault", ["truncated", "older", "objects", "missing"])
def test_an_unusable_model_gives_a_note_until_it_is_rebuilt(home, name, fault):
    path = getattr(HistoryFolder.of(home, REPO), name)
    if fault == "truncated":
        path.write_bytes(path.read_bytes()[:1000])
    elif fault == "missing":
        path.unlink()
    else:
        np.savez(path, format=arrays.FORMAT - 1 if fault == "older" else np.array([{}], object))
    assert f"`triage train {REPO}` mends it" in ask(home, REPORT).damage
    retrain(home)
    assert offered(home, new_issue(DOCS)) == [DOCS]


@pytest.mark.parametrize("fault", ["page", "cut", "value", "header"])
def test_training_mends_a_damaged_history_with_what_can_be_read_and_keeps_the_file(home, fault):
    updates.record_removed_label(home, REPO, 9000, DOCS)
    path = HistoryFolder.of(home, REPO).issues
    whole = path.read_bytes()
    path.write_bytes(
        damaged := {
            "page": whole[:-8192] + bytes(4096) + whole[-4096:],
            "cut": whole[:-4096],
            "value": whole.replace(b'["area', b"\xff[area", 1),
            "header": bytes(100) + whole[100:],
        }[fault]
    )
    (mark := HistoryFolder.of(home, REPO).damage_mark).touch()
    training = retrain(home)
    assert not mark.exists()
    (kept,) = path.parent.glob("issues-damaged-*")
    assert (kept.read_bytes(), str(kept) in training.repair) == (damaged, True)
    assert ask(home, REPORT).damage is None
    if fault != "header":
        assert 60 < training.issues < 90
        assert (offered(home, new_issue(DOCS, 9000)), offered(home, new_issue(DOCS, 9001))) == ([], [DOCS])


def test_an_impossible_date_that_was_stored_stops_no_training(home):
    with closing(sqlite3.connect(HistoryFolder.of(home, REPO).issues)) as connection, connection:
        connection.execute("UPDATE issues SET created = 3e11 WHERE key = 1")
    training = retrain(home)
    assert (training.issues, training.repair) == (90, None)


def test_damage_to_a_recent_issue_gives_a_note_until_the_next_training(home):
    updates.record_issue(home, REPO, remote(100))
    with closing(sqlite3.connect(HistoryFolder.of(home, REPO).issues)) as connection, connection:
        connection.execute("UPDATE recent SET bag = NULL")
    assert "is damaged" in ask(home, REPORT).damage
    retrain(home)
    assert ask(home, REPORT).damage is None


@pytest.mark.parametrize("name", ["labels", "index", "issues"])
def test_a_newer_format_is_refused_and_left_alone(home, name):
    path = getattr(HistoryFolder.of(home, REPO), name)
    if name == "issues":
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version = 99")
    else:
        np.savez(path, format=arrays.FORMAT + 1)
    before = path.read_bytes()
    assert "newer release" in ask(home, REPORT).note
    with pytest.raises(TriageError, match="newer release"):
        retrain(home)
    assert path.read_bytes() == before


def test_a_forgotten_repository_stays_forgotten(home):
    assert offered(home, new_issue(DOCS)) == [DOCS]
    updates.forget_repository(home, REPO)
    updates.forget_repository(home, REPO)
    updates.record_issue(home, REPO, remote(100))
    updates.record_fix(home, REPO, 100, "jax 0.11.0")
    assert "no history" in ask(home, REPORT).note
    assert [path for path in home.rglob("*") if path.is_file() and path.suffix != ".lock"] == []


def test_labels_of_forms_and_templates():
    files = {
        "bug.yml": "name: Bug\nlabels: [bug, 2.10]\nbody: []",
        "idea.yaml": "labels: enhancement, needs review",
        "question.md": "---\r\nname: Question\r\nlabels: 'question'\r\n---\r\nlabels: not this",
        "plain.md": "labels: nor this",
        "broken.yml": "labels: [",
        "config.yml": "blank_issues_enabled: false",
    }
    assert form_labels(files) == {"bug", "2.10", "enhancement", "needs review", "question"}
