import sys

import pytest

from bot.history.suggestions import suggest
from bot.history.updates import train_from_issues
from classifiers.issue import Issue
from classifiers.reading import read_issue
from tests.support.history import DOCS, new_issue, write_history

REPO = "acme/widgets"
# No word comes twice, so only an encoder can tell the labels apart.
THINGS = {
    "fauna": "horse tiger rabbit sheep wolf zebra otter camel goat lion monkey deer fox bear moose panda",
    "places": "France Kenya Brazil Japan Norway Peru Egypt Canada Italy Vietnam Chile Poland Ghana Spain India Cuba",
}


def ask(home, issue):
    return suggest(home, REPO, issue, read_issue(issue))


def test_the_encoder_knows_unseen_words_and_can_go_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_ENCODER", "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9")
    issues = [Issue(title=word, labels=(label,)) for label, words in THINGS.items() for word in words.split()]
    assert train_from_issues(tmp_path, REPO, issues).encoder_note == "The encoder helps, and is used."
    assert [label.name for label in ask(tmp_path, Issue(title="giraffe")).labels] == ["fauna"]
    assert [label.name for label in ask(tmp_path, Issue(title="Sweden")).labels] == ["places"]

    monkeypatch.setenv("TRIAGE_ENCODER", str(tmp_path / "gone"))
    without = ask(tmp_path, Issue(title="giraffe"))
    assert without.label_scores.keys() == THINGS.keys()
    assert without.label_scores["fauna"] < 0.7


@pytest.mark.parametrize(
    ("name", "installed", "complaint"),
    [("{}/absent", True, "cannot be used"), ("{}/absent", False, "[encoder]"), ("../up", True, "neither")],
)
def test_an_unusable_encoder_is_named_and_training_goes_on(tmp_path, monkeypatch, name, installed, complaint):
    monkeypatch.setenv("TRIAGE_ENCODER", name.format(tmp_path))
    if not installed:
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert complaint in train_from_issues(tmp_path, REPO, write_history(45)).encoder_note
    assert [label.name for label in ask(tmp_path, new_issue(DOCS)).labels] == [DOCS]
