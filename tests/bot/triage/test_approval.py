import pytest

from bot.policy.loading import parse_policy
from bot.triage.approval import may_start, who_runs


@pytest.mark.parametrize(
    ("repository", "operator", "who"),
    [("everyone", "writers", "writers"), ("nobody", "everyone", "nobody"), ("writers", "everyone", "writers")],
)
def test_a_repository_narrows_the_operators_choice(repository, operator, who):
    assert who_runs(parse_policy(f"run: {{who: {repository}}}"), operator) == who


@pytest.mark.parametrize(
    ("who", "author_can_write", "is_approved", "answer"),
    [
        ("nobody", True, True, "no"),
        ("on-request", True, False, "no"),
        ("on-request", False, True, "within-quota"),
        ("writers", True, False, "yes"),
        ("writers", False, False, "no"),
        ("everyone", False, False, "within-quota"),
    ],
)
def test_who_needs_no_command(who, author_can_write, is_approved, answer):
    assert may_start(who, author_can_write=author_can_write, is_approved=is_approved) == answer
