"""The two files that `triage init` writes."""

import json
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from bot.github.reference import is_repo_name
from classifiers.errors import TriageError
from repro_runner.lab import SourceError
from repro_runner.source.git import git

WORKFLOW_PATH = ".github/workflows/triage.yml"
UNKNOWN_ACTION = "YOUR_ORG/gpu-triage@COMMIT"
"""No account on github.com that can publish an action has an underscore, so nobody can make this name work."""
_ON_GITHUB = re.compile(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", re.ASCII)
_ROOT = Path(__file__).parents[2]

_POLICY = """\
# gpu-triage's policy for this repository. `triage config check` checks it.
version: 1

# comment, label-only, or dry-run, which writes only the workflow's summary.
mode: comment

project:
  # The distribution that the issues are about.
  {package}

run:
  # Unset, TRIAGE_RUN_FOR in the workflow decides. With on-request, every script waits for /triage run.
  # who: on-request
  # Whether to look for the release and the commit to blame after every reproduction.
  bisect: false
"""


def policy_text(package: str | None) -> str:
    return _POLICY.format(package=f"package: {json.dumps(package)}" if package else "# package: NAME")


def workflow_text(action: str, runs_on: str) -> str:
    repo, _, ref = action.partition("@")
    if not is_repo_name(repo) or not re.fullmatch(r"\w[\w./-]{0,199}", ref, re.ASCII):
        raise TriageError(f"--action takes OWNER/REPO@COMMIT, not {action[:80]!r}.")
    labels = [label.strip() for label in runs_on.split(",")]
    if not all(re.fullmatch(r"\w[\w .-]{0,99}", label, re.ASCII) for label in labels):
        raise TriageError(f"--runs-on takes a runner's labels, as in self-hosted,gpu, not {runs_on[:80]!r}.")
    template = Path(__file__).with_name("workflow.yml").read_text(encoding="utf-8")
    return template.replace("<ACTION>", action).replace("<RUNS_ON>", json.dumps(labels if labels[1:] else labels[0]))


def installed_action() -> str | None:
    """The repository and the commit that this program came from, where that is on github.com."""
    url = commit = ""
    with suppress(PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(distribution("gpu-triage").read_text("direct_url.json") or "")
        url, commit = origin["url"], origin["vcs_info"]["commit_id"]
    if not commit and (_ROOT / "action.yml").exists():
        with suppress(SourceError):
            url = git(_ROOT / ".git", "config", "remote.origin.url").decode(errors="replace").strip()
            # The newest commit that is known to be there too.
            commit = git(_ROOT / ".git", "merge-base", "HEAD", "origin/HEAD").decode().strip()
    found = _ON_GITHUB.search(url)
    return f"{found[1]}@{commit}" if found and commit else None
