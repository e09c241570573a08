"""`triage token`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.streams import OutputError

if TYPE_CHECKING:
    from sqlalchemy import Engine

app = typer.Typer()
tokens = typer.Typer(help="Manage the tokens of self-hosted runners. Run it on the server.")
app.add_typer(tokens, name="token")

Name = Annotated[str, typer.Argument(help="What to call the runner, such as h100-1.")]


@tokens.command()
def create(name: Name) -> None:
    """Make a token and print it. Only its hash is kept, so it cannot be shown again."""
    from bot.run_queue.tokens import create_token, revoke_token

    with _database() as engine:
        try:
            typer.echo(create_token(engine, name))
        except OutputError:
            revoke_token(engine, name)  # Nobody has seen it, and its name would stay taken.
            raise


@tokens.command("list")
def list_() -> None:
    """Show each token's name, and when it was last used."""
    from bot.run_queue.tokens import list_tokens

    with _database() as engine:
        found = list_tokens(engine)
    if not found:
        typer.echo("There are no tokens. `triage token create NAME` makes one.", err=True)
    for token in found:
        used = "not in use" if token.used_at is None else f"last used {_minute(token.used_at)}"
        typer.echo(f"{token.name:<24}  created {_minute(token.created_at)}  {used}")


@tokens.command()
def revoke(name: Name) -> None:
    """Shut a token's runners out. Their jobs go to other runners."""
    from bot.run_queue.tokens import revoke_token

    with _database() as engine:
        revoke_token(engine, name)
    typer.echo(f"Revoked {name}.")


@contextmanager
def _database() -> Iterator["Engine"]:
    from bot.database.engine import open_database
    from bot.database.settings import DatabaseSettings
    from bot.settings import load_settings

    settings = load_settings(DatabaseSettings)
    engine = open_database(settings.home, settings.database_url)
    try:
        yield engine
    finally:
        engine.dispose()


def _minute(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
