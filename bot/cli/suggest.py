"""`triage suggest`: learned labels and likely duplicates for the open backlog."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.train import ConfigOption, RepoArgument, choose_policy, progress_bars
from bot.settings import Settings, load_settings
from classifiers.errors import TriageError

if TYPE_CHECKING:
    from bot.github.client import GitHub
    from bot.history.backlog import BacklogIssue

app = typer.Typer()

# As GitHub asks of clients that write.
_SECONDS_BETWEEN_WRITES = 1


@app.command()
def suggest(
    repo: RepoArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print one issue a line, as JSON.")] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Add the listed labels on GitHub, after asking.")] = False,
    config: ConfigOption = None,
) -> None:
    """List the open issues that a learned label or an earlier issue fits."""
    from bot.github.client import connect
    from bot.history.backlog import backlog

    settings = load_settings(Settings)
    if apply and settings.github_token is None:
        raise TriageError("--apply needs a token that can write issues: set GITHUB_TOKEN or GH_TOKEN")
    github = connect(settings)
    policy = choose_policy(config, github, repo)
    if apply and policy.mode == "dry-run":
        raise TriageError("--apply cannot write while the policy's `mode` is `dry-run`.")
    with progress_bars() as progress:
        found = backlog(settings.home, repo, github, policy.learning.precision, progress)
        issues = sorted(found, key=lambda issue: -issue.number)
    if as_json:
        sys.stdout.buffer.writelines(issue.model_dump_json().encode() + b"\n" for issue in issues)
        sys.stdout.buffer.flush()
    else:
        from bot.cli.learned import print_backlog

        print_backlog(issues)
    if apply:
        _apply(settings.home, repo, github, [issue for issue in issues if issue.labels])


def _apply(home: Path, repo: str, github: "GitHub", issues: "list[BacklogIssue]") -> None:
    from bot.github.reference import IssueRef
    from bot.history.updates import record_applied_labels
    from bot.triage.publishing import add_labels

    if not issues:
        return
    print(f"Add these labels to {len(issues)} of {repo}'s issues? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        print("Nothing was changed.", file=sys.stderr)
        return
    changed = 0
    with progress_bars() as progress:
        for done, issue in enumerate(issues):
            progress("Labelling", done, len(issues))
            time.sleep(_SECONDS_BETWEEN_WRITES if done else 0)
            names = [label.name for label in issue.labels]
            record_applied_labels(home, repo, issue.number, names)
            changed += add_labels(github, IssueRef(repo, issue.number), names)
    print(f"Labelled {changed} of {len(issues)} issues.", file=sys.stderr)
