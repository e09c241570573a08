"""The installed command, with a project's own repository."""

import json
import os
import subprocess

import pytest

from tests.support.project import RAISES, WORKS, report
from tests.support.repository import GitRepository
from tests.support.tools import TRIAGE
from tests.support.wheel_index import serve_wheels


@pytest.fixture
def triage(tmp_path):
    (tmp_path / "issue.md").write_text(f"# It goes wrong\n\n{report()}")
    with serve_wheels() as index:
        given = {"HOME": tmp_path / "home", "INDEX_URL": index.url, "PYTHON_DOWNLOADS": "never"}
        variables = os.environ | {f"TRIAGE_{name}": str(value) for name, value in given.items()}
        yield lambda verb, *words: subprocess.run(
            [TRIAGE, verb, "issue.md", *words], cwd=tmp_path, env=variables, capture_output=True, text=True
        )


@pytest.fixture
def repository(tmp_path):
    repository = GitRepository(tmp_path / "widget")
    repository.commit(WORKS, tag="v0.9")
    repository.commit(RAISES, "Check the stride")
    repository.commit(tag="v1.0")
    return repository


def test_a_bare_clone_names_the_package_and_the_commit_to_blame(triage, repository, tmp_path):
    repository.git("clone", "--bare", ".", "../bare.git")
    repository.git("--git-dir=../bare.git", "remote", "set-url", "origin", "git@github.com:some/widget.git")
    sha = repository.git("rev-parse", "HEAD~1")
    found = json.loads(triage("bisect", "--checkout", "bare.git", "--json").stdout)
    url = f"https://github.com/some/widget/commit/{sha}"
    assert found["first_bad_commit"] == {"sha": sha, "subject": "Check the stride", "url": url, "pull": None}
    assert (found["package"], found["first_fixed_commit"], found["fix"]) == ("widget", None, None)


def test_verify_runs_what_is_committed_in_a_linked_work_tree(triage, repository):
    repository.git("switch", "--create", "mend")
    repository.commit(WORKS)
    repository.git("worktree", "add", "../linked", "main")
    repository.write({"widget/__init__.py": RAISES})
    done = triage("verify", "--checkout", "linked", "--base", "main", "--head", "mend")
    assert (done.returncode, "verified: Verified: the script fails on the base" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("replay --checkout home", "takes the top folder of a git repository"),
        ("replay --checkout widget/widget", "takes the top folder of a git repository"),
        ("replay --checkout widget --ref absent", "has no branch, tag or commit 'absent'"),
        ("replay --ref jax>=0.9", "is not a release"),
        ("verify --checkout widget --base main --head v1.0", "are the same commit"),
        ("verify --checkout widget --base main --head=--all", "has no branch, tag or commit '--all'"),
    ],
)
def test_bad_arguments_name_their_cause(triage, repository, words, cause):
    done = triage(*words.split())
    assert (done.returncode, done.stdout, cause in done.stderr) == (1, "", True)
