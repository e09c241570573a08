import pytest

from repro_runner.source.messages import closes


@pytest.mark.parametrize(
    ("message", "is_cited"),
    [
        ("Fixes #31", True),
        ("Mend padding\n\ncloses: some/widget#31.", True),
        ("Resolved https://github.com/some/widget/issues/31", True),
        ("Fixes #312", False),
        ("Fixes other/widget#31", False),
        ("Fixes https://github.com/other/widget/issues/31", False),
        ("A first step for #31", False),
        ("Add prefixes #31", False),
    ],
)
def test_only_a_commit_that_says_it_fixes_this_issue_cites_it(message, is_cited):
    assert closes(message, "some/widget", 31) is is_cited
