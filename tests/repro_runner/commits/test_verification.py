import pytest

from tests.support.project import RAISES, WORKS, report

VALUES = report("import widget\nprint(widget.work())", "", "I expected 4.5 but got 2.5.")


@pytest.mark.parametrize(
    ("body", "base", "head", "fix"),
    [
        (report(), RAISES, WORKS, "verified"),
        (report(version="7.0"), RAISES, WORKS, "verified"),
        (report(), RAISES, f"{RAISES}  # tried", "not-fixed"),
        (report(), WORKS, f"{WORKS}  # already", "cannot-tell"),
        (report(), RAISES, "", "cannot-tell"),
        (report(), RAISES, "def work(:", "cannot-tell"),
        (report(), "def work(:", WORKS, "cannot-tell"),
        (VALUES, "def work(): return 2.5", "def work(): return 4.5", "verified"),
        (VALUES, "def work(): return 2.5", "def work(): return 3.5", "not-fixed"),
    ],
)
def test_verified_needs_the_base_to_fail_and_the_head_to_be_right(project, body, base, head, fix):
    commits = project.repository.commit(base), project.repository.commit(head)
    result = project.triage(body, verify=commits)
    assert (result.fix, [label for label in result.labels if label.action == "apply"]) == (fix, [])
    assert result.verdict != "fixed"
    assert [(run.role, run.commit) for run in result.runs] == [*zip(("base", "head"), commits, strict=True)][
        : len(result.runs)
    ]


def test_a_head_that_fails_only_now_and_then_is_not_verified(project):
    flaky = f"import os\n{RAISES}\nif os.urandom(1)[0] < 64:\n    {WORKS}"
    commits = project.repository.commit(RAISES), project.repository.commit(flaky)
    assert project.triage(report(words="It fails intermittently."), verify=commits).fix == "not-fixed"


def test_the_head_keeps_the_dependencies_of_the_base_unless_it_asks_for_others(project):
    project.index.add("base", "1.0", "2024-01-01", code=RAISES)
    project.index.add("base", "2.0", "2025-06-01", code=WORKS)
    base = project.repository.commit("from base import work", files={"needs.txt": "base"})
    idle, bump = project.repository.commit(), project.repository.commit(files={"needs.txt": "base>=2"})
    assert project.triage(verify=(base, idle)).fix == "not-fixed"
    bumped = project.triage(verify=(base, bump))
    assert (bumped.fix, bumped.notes) == ("verified", ("The head has other dependencies: base.",))
