import pytest

from bot.history.open_issues import OpenIssue, chosen_labels
from classifiers.errors import TriageError
from classifiers.learning.suggestions import LearnedLabel


def issue(number, *labels):
    learned = [LearnedLabel(name=name, action=action, probability=0.7, reason="") for name, action in labels]
    return OpenIssue(number=number, title="", labels=learned, similar=())


ISSUES = [
    issue(1, ("area: Docs", "apply"), ("gpu", "suggest")),
    issue(2, ("gpu", "apply")),
    issue(3, ("gpu", "suggest")),
]


@pytest.mark.parametrize(
    ("answer", "chosen"),
    [
        ("", {}),
        ("No", {}),
        ("y", {1: ["area: Docs"], 2: ["gpu"]}),
        ("gpu", {2: ["gpu"]}),
        ("#1 3", {1: ["area: Docs", "gpu"], 3: ["gpu"]}),
        ("area: docs, 3", {1: ["area: Docs"], 3: ["gpu"]}),
    ],
)
def test_a_weak_guess_is_added_only_to_an_issue_that_is_named(answer, chosen):
    assert chosen_labels(ISSUES, answer) == chosen


@pytest.mark.parametrize(("answer", "cause"), [("y, tpu", "'tpu' is not"), ("1, 9", "#9 has no label")])
def test_a_mistaken_answer_changes_nothing(answer, cause):
    with pytest.raises(TriageError, match=cause):
        chosen_labels(ISSUES, answer)
