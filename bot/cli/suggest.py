"""`triage suggest`: learned labels and likely duplicates for the open backlog."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.progress import ProgressLine
from bot.cli.streams import print_json
from bot.cli.train import ConfigOption, RepoArgument, choose_policy, progress_bars
from bot.settings import Settings, load_settings
from classifiers.errors import TriageError

if TYPE_CHECKING:
    from bot.github.client import GitHub
    from bot.history.open_issues import OpenIssue

app = typer.Typer()


@app.command()
def suggest(
    repo: RepoArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print one issue a line, as JSON.")] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Ask which labels to add on GitHub.")] = False,
    config: ConfigOption = None,
) -> None:
    """List the open issues that a learned label or an earlier issue fits."""
    from bot.github.client import connect
    from bot.history.open_issues import suggestions_for

    settings = load_settings(Settings)
    if apply and settings.github_token is None:
        raise TriageError("--apply needs a token that can write issues: set GITHUB_TOKEN or GH_TOKEN")
    github = connect(settings)
    policy = choose_policy(config, github, repo)
    if apply and policy.mode == "dry-run":
        raise TriageError("--apply cannot write while the policy's `mode` is `dry-run`.")
    with progress_bars() as progress:
        found = suggestions_for(settings.home, repo, github, policy.learning.precision, progress)
        issues = sorted(found, key=lambda issue: -issue.number)
    if as_json:
        for issue in issues:
            print_json(issue)
    else:
        from bot.cli.learned import print_suggestions

        print_suggestions(issues)
    if apply:
        _apply(settings.home, repo, github, [issue for issue in issues if issue.labels])


def _apply(home: Path, repo: str, github: "GitHub", issues: "list[OpenIssue]") -> None:
    from bot.backlog.pacing import WritePacer, paced, patiently
    from bot.github.reference import IssueRef
    from bot.history.open_issues import chosen_labels
    from bot.history.updates import record_applied_labels
    from bot.triage.publishing import add_labels

    if not issues:
        return
    with closing(ProgressLine(quiet_when_piped=True)) as progress:
        sure = len(chosen_labels(issues, "y"))
        progress.say(f"y adds the labels marked `apply`, to {sure} of {repo}'s issues. A label's name adds just that.")
        progress.say("An issue's number adds all of its labels, also those marked `suggest`. Put commas between.")
        try:
            chosen = chosen_labels(issues, progress.ask("Add which? [y/N/names/numbers]"))
        except TriageError as error:
            # Scripts decline with any word, and expect status 0.
            progress.say(str(error))
            chosen = {}
        if not chosen:
            progress.say("Nothing was changed.")
            return
        github, changed = paced(github, WritePacer(progress)), 0
        for done, (number, names) in enumerate(chosen.items(), 1):
            progress(f"Labelling {done} of {len(chosen)}")
            record_applied_labels(home, repo, number, names)
            changed += patiently(partial(add_labels, github, IssueRef(repo, number), names), progress)
        progress.say(f"Labelled {changed} of {len(chosen)} issues.")
