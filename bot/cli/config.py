"""`triage config`: check a repository's policy file, or print its JSON Schema."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.streams import complain
from bot.policy.loading import POLICY_PATH, PolicyError, read_policy
from bot.policy.model import Policy

app = typer.Typer()
config = typer.Typer()
app.add_typer(config, name="config", help=f"Check a repository's {POLICY_PATH}.")


@config.command()
def check(file: Annotated[Path, typer.Argument(help="The policy file.")] = Path(POLICY_PATH)) -> None:
    """Check a policy file, and name the key and the line of each mistake."""
    try:
        read_policy(file)
    except PolicyError as error:
        for mistake in error.mistakes:
            complain(mistake)
        raise typer.Exit(1) from None
    typer.echo(f"{file} is valid.")


@config.command()
def schema() -> None:
    """Print the policy file's JSON Schema."""
    typer.echo(json.dumps(Policy.model_json_schema(), indent=2))
