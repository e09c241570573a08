import pytest

from bot.github.models import Comment, IssueEvent
from bot.github.plan import (
    NOTHING_TO_SAY,
    AddLabels,
    DeleteComment,
    EditComment,
    EnsureLabel,
    RemoveLabel,
    comment_body,
    plan_comment,
    plan_labels,
)

US = "triage[bot]"
ADD = [EnsureLabel("ours", "ffffff", "Ours"), AddLabels(("ours",))]


def describe(name):
    return ("ffffff", "Ours") if name == "ours" else None


def history(*steps, label="ours"):
    return [
        IssueEvent(event="labeled" if step[0] == "+" else "unlabeled", actor={"login": step[1:]}, label={"name": label})
        for step in steps
    ]


@pytest.mark.parametrize(
    ("wanted", "present", "events", "writes"),
    [
        (["ours"], [], [], ADD),
        (["ours"], ["OURS"], [], []),
        (["ours"], [], history(f"+{US}", f"-{US}"), ADD),
        (["ours"], [], history(f"+{US}", "-person"), []),
        (["ours"], [], history(f"+{US}", "-other[bot]"), []),
        (["ours"], [], history("+person", "-person", label="Ours"), []),
        (["theirs"], [], [], [AddLabels(("theirs",))]),
        ([], ["ours"], history(f"+{US}"), [RemoveLabel("ours")]),
        ([], ["ours"], history(f"+{US}", "-person", "+person"), []),
        ([], ["ours"], [], []),
        ([], ["theirs"], history(f"+{US}", label="theirs"), []),
    ],
)
def test_labels(wanted, present, events, writes):
    assert plan_labels(wanted, present, events, US, describe) == writes


def test_under_a_persons_token_their_own_removal_stands():
    assert plan_labels(["ours"], [], history("+person", "-person"), "person", describe) == []


def test_comments():
    ours = Comment(id=1, body=comment_body("One\nline").replace("\n", "\r\n"))
    assert plan_comment("", []) == plan_comment("One\nline\n", [ours]) == []
    assert plan_comment("", [ours]) == [EditComment(1, comment_body(NOTHING_TO_SAY))]
    assert plan_comment("One\nline", [ours, Comment(id=2)]) == [DeleteComment(2)]
    assert len(plan_comment("x" * 100_000, [])[0].body) < 65_536
