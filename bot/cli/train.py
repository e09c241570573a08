"""`triage train`: learn a repository's labels, and index its issues."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.history.folder import HistoryFolder
from bot.history.progress import CountedProgress
from bot.policy.model import Policy
from bot.settings import Settings, load_settings
from classifiers.errors import TriageError
from classifiers.issue import Issue

if TYPE_CHECKING:
    from bot.github.client import GitHub
    from bot.history.training import Training

app = typer.Typer()

RepoArgument = Annotated[str, typer.Argument(metavar="OWNER/REPO", show_default=False)]
ConfigOption = Annotated[Path | None, typer.Option(help="A policy file to use in place of the repository's.")]


@app.command()
def train(
    repo: RepoArgument,
    source: Annotated[Path | None, typer.Option("--from", help="A file of issues to read in place of GitHub.")] = None,
    config: ConfigOption = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="First forget the stored history and its models.")] = False,
) -> None:
    """Learn a repository's labels from its history, and index its issues for duplicates."""
    settings = load_settings(Settings)
    HistoryFolder.of(settings.home, repo)
    with progress_bars() as progress:
        if source is None:
            training, policy = _from_github(settings, repo, config, fresh, progress)
        else:
            training, policy = _from_file(settings, repo, source, config, fresh, progress)
    from bot.cli.learned import print_training

    print_training(repo, training, policy.learning.precision)


def choose_policy(config: Path | None, github: "GitHub | None", repo: str) -> Policy:
    from bot.policy.loading import POLICY_PATH, parse_policy, read_policy

    if config is not None:
        return read_policy(config)
    return parse_policy(github.read_file(repo, POLICY_PATH) or "") if github else Policy()


@contextmanager
def progress_bars() -> Iterator[CountedProgress]:
    """A bar for each step, on standard error, where that is a terminal."""
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description}"), rich.BarColumn(), rich.MofNCompleteColumn()
    tasks: dict[str, rich.TaskID] = {}
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:

        def show(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=total)
            bars.update(tasks[step], completed=done)

        yield show


def _from_github(
    settings: Settings, repo: str, config: Path | None, fresh: bool, progress: CountedProgress
) -> "tuple[Training, Policy]":
    from bot.github.client import connect
    from bot.github.errors import RateLimitedError, TransientError
    from bot.history import updates

    github = connect(settings)
    policy = choose_policy(config, github, repo)
    if fresh:
        # Nothing is forgotten that cannot be fetched again.
        github.repository(repo)
        updates.forget_repository(settings.home, repo)
    try:
        return updates.train_from_github(settings.home, repo, github, updates.renamed_labels(policy), progress), policy
    except (RateLimitedError, TransientError) as error:
        raise TriageError(f"{error} What was fetched is kept: `triage train {repo}` resumes.") from None


def _from_file(
    settings: Settings, repo: str, source: Path, config: Path | None, fresh: bool, progress: CountedProgress
) -> "tuple[Training, Policy]":
    from bot.history import updates

    policy = choose_policy(config, None, repo)
    issues = list(_checked(source))
    if fresh:
        updates.forget_repository(settings.home, repo)
    return updates.train_from_issues(settings.home, repo, issues, updates.renamed_labels(policy), progress), policy


def _checked(source: Path) -> Iterator[Issue]:
    from bot.sources import read_history

    for issue in read_history(source):
        if isinstance(issue, TriageError):
            raise TriageError(f"{issue}. Nothing was imported.")
        if issue.number is not None and not 0 <= issue.number < 2**63:
            raise TriageError(f"{source} has an issue whose number is negative or too large. Nothing was imported.")
        yield issue
