"""`triage action`: a workflow's two jobs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bot.action.event import Event
    from bot.action.settings import ActionSettings

app = typer.Typer()
action = typer.Typer()
app.add_typer(action, name="action", help="The two jobs of the workflow that `triage init` writes.")


@action.command()
def run(output: Annotated[Path, typer.Option(metavar="FILE", help="Where to put the results.")]) -> None:
    """Run what the workflow's event calls for. This only reads from GitHub."""
    from bot.action import running

    running.run(*_start(), output)


@action.command()
def post(file: Annotated[Path, typer.Argument(help="What `triage action run` wrote.")]) -> None:
    """Check the results, and write the comment and the labels on the event's issue. This runs nothing."""
    from bot.action import posting

    posting.post(*_start(), file)


def _start() -> "tuple[Event, ActionSettings]":
    from bot.action.event import read_event
    from bot.action.settings import ActionSettings
    from bot.action.summary import log_to_the_job
    from bot.settings import load_settings

    log_to_the_job()
    return read_event(), load_settings(ActionSettings)
