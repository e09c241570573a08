"""From a release boundary to the commit."""

import subprocess

from repro_runner.lab import Milestone
from tests.support.project import RAISES, WORKS, report


def blamed(result):
    return tuple(commit and commit.sha for commit in (result.first_bad_commit, result.first_fixed_commit))


def broken_between_releases(project, *, before=4, after=4):
    project.publish(WORKS, "0.9")
    project.repository.pad(before)
    bad = project.repository.commit(RAISES, "Check the stride, thanks @someone (#41)")
    project.repository.pad(after)
    project.publish(RAISES, "1.0")
    return bad


def test_the_commits_that_broke_and_fixed_it_are_named_with_no_build_for_each(project):
    bad = broken_between_releases(project, before=20, after=9)
    cure = project.repository.commit(WORKS)
    project.publish(WORKS, "1.1")
    result = project.triage(task="bisect")
    assert blamed(result) == (bad, cure)
    assert result.first_bad_commit.url == f"https://example.com/some/widget/commit/{bad}"
    assert "in [#41](https://example.com/some/widget/pull/41): `Check the stride, thanks @someone" in result.comment
    assert "Some Author" not in result.model_dump_json()
    assert sum(step.startswith("Building") for step in project.steps) == 1
    assert "Seeking the commit that broke it: 31 of 31 are left." in [
        it for it in project.steps if type(it) is Milestone
    ]


def test_the_search_goes_into_a_merged_branch(project):
    repository = project.repository
    project.publish(WORKS, "0.9")
    repository.git("switch", "--create", "topic")
    repository.pad(2)
    bad = repository.commit(RAISES, "Check the stride")
    repository.pad(2)
    repository.git("switch", "main")
    repository.pad(3)
    repository.merge("topic", "Merge pull request #12 from someone/topic\n\nStricter windows")
    project.publish(RAISES, "1.0")
    found = project.triage(task="bisect").first_bad_commit
    assert (found.sha, found.subject, found.pull) == (bad, "Check the stride", 12)


def test_a_merge_is_blamed_where_neither_side_fails_alone(project):
    repository = project.repository
    code = f"from . import a, b\n{WORKS}\nif a.on and b.on:\n    {RAISES}"
    repository.commit(code, tag="v0.9", files={"widget/a.py": "on = 0", "widget/b.py": "on = 0"})
    repository.git("switch", "--create", "topic")
    repository.commit(files={"widget/a.py": "on = 1"})
    repository.git("switch", "main")
    repository.commit(files={"widget/b.py": "on = 1"})
    merge = repository.merge("topic", "Merge pull request #12 from someone/topic\n\nStricter windows")
    repository.commit(tag="v1.0")
    result = project.triage(task="bisect")
    assert (result.first_bad_commit.sha, result.first_bad_commit.subject) == (merge, "Stricter windows")
    assert "someone" not in result.comment


def test_commits_that_cannot_tell_are_skipped_even_by_a_script_that_any_error_fails(project):
    project.publish(WORKS, "0.9")
    project.repository.commit("def work(:")
    project.repository.pad(12)
    project.repository.commit(WORKS)
    bad = project.repository.commit(RAISES)
    project.publish(RAISES, "1.0")
    assert blamed(project.triage(task="bisect", script="import widget\nwidget.work()\n")) == (bad, None)


def test_no_commit_is_blamed_where_the_step_lies_among_those_that_cannot_tell(project):
    good = project.publish(WORKS, "0.9")
    project.repository.commit("raise ImportError")
    bad = project.repository.commit(RAISES)
    project.publish(RAISES, "1.0")
    result = project.triage(task="bisect")
    assert blamed(result) == (None, None)
    assert (
        f"It broke after {good[:7]} and no later than {bad[:7]}; the commits between them cannot tell." in result.notes
    )


def test_a_dependency_that_moved_is_named_and_the_commit_that_asked_for_it_is_not(project):
    uses = "import base, other\nwork = base.work"
    for version, day, code in (("1.0", "2024-01-01", WORKS), ("2.0", "2025-02-01", RAISES)):
        project.index.add("base", version, day, code=code)
        project.index.add("other", version, day)
    project.publish(uses, "0.9", requires=["other", "base"])
    project.repository.time = project.repository.time.replace(month=3)
    project.repository.pad(2)
    uses += "\nassert base.__version__ == '2.0'"
    project.repository.commit(uses, "Require base 2")
    project.publish(uses, "1.0", requires=["other", "base>=2"])
    result = project.triage(task="bisect")
    (moved,) = result.dependencies
    assert (blamed(result), moved.package, moved.previous, moved.version) == ((None, None), "base", "1.0", "2.0")
    assert "- Broken by base 2.0, and by no commit of widget." in result.comment


def test_a_commit_that_needs_the_newer_dependencies_is_blamed_if_its_parent_passes_on_them(project):
    for version, day in (("1.0", "2024-01-01"), ("2.0", "2025-02-01")):
        project.index.add("base", version, day)
    project.publish(WORKS, "0.9", requires=["base"])
    project.repository.time = project.repository.time.replace(month=3)
    code = f"import base\nassert base.__version__ == '2.0'\n{RAISES}"
    bad = project.repository.commit(code)
    project.publish(code, "1.0", requires=["base"])
    result = project.triage(task="bisect")
    assert (blamed(result), result.dependencies) == ((bad, None), ())
    assert [run.versions["base"] for run in result.runs[-2:]] == ["2.0", "2.0"]


def test_a_commit_that_fails_only_on_the_newer_dependencies_is_blamed_and_not_they(project):
    for version, day in (("1.0", "2024-01-01"), ("2.0", "2025-02-01")):
        project.index.add("base", version, day)
    project.publish(WORKS, "0.9", requires=["base"])
    project.repository.time = project.repository.time.replace(month=3)
    project.repository.pad(2)
    code = f"import base\n{WORKS}\nif base.__version__ == '2.0':\n    {RAISES}"
    bad = project.repository.commit(code)
    project.publish(code, "1.0", requires=["base"])
    result = project.triage(task="bisect")
    assert (blamed(result), result.dependencies) == ((bad, None), ())


def test_a_wheel_that_was_built_after_its_tag_is_followed_past_it(project):
    project.publish(WORKS, "0.9")
    project.repository.pad(2)
    project.repository.commit(tag="v1.0")
    bad = project.repository.commit(RAISES)
    project.repository.pad(2)
    project.index.add("widget", "1.0", "2025-01-02", code=RAISES)
    assert blamed(project.triage(task="bisect")) == (bad, None)


def test_a_shallow_clone_runs_main_and_says_what_the_search_lacks(project, tmp_path):
    broken_between_releases(project)
    head, clone = project.repository.commit(WORKS), tmp_path / "shallow"
    subprocess.run(["git", "clone", "--quiet", "--depth=3", project.repository.path.as_uri(), clone], check=True)
    result = project.triage(report(), task="bisect", path=clone)
    assert (result.first_bad.version, blamed(result)) == ("1.0", (None, head))
    assert any("no tag for widget 0.9. It is a shallow clone" in note for note in result.notes)
