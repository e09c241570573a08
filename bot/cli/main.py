"""The entry point. A command's module is imported only when that command runs, to keep start-up short."""

import importlib
import os
import sys
from collections.abc import Iterable

import typer

from classifiers.errors import TriageError

# Each module has a `typer.Typer` named `app`.
COMMANDS = {
    "replay": "bot.cli.replay",
    "bisect": "bot.cli.replay",
    "minimize": "bot.cli.replay",
    "export": "bot.cli.export",
    "train": "bot.cli.train",
    "suggest": "bot.cli.suggest",
    "serve": "bot.cli.serve",
    "runner": "bot.cli.runner",
    "token": "bot.cli.token",
    "setup": "bot.cli.setup",
    "database": "bot.cli.database",
    "config": "bot.cli.config",
    "doctor": "bot.cli.doctor",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"gpu-triage {version('gpu-triage')}")
        raise typer.Exit


def build_app(modules: Iterable[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def triage(
        version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version and exit."),
    ) -> None:
        """Read a bug report, re-run its repro in a sandbox, and say what happened."""

    for module in dict.fromkeys(modules):
        app.add_typer(importlib.import_module(module).app)
    return app


def main() -> None:
    chosen = COMMANDS.get(sys.argv[1]) if len(sys.argv) > 1 else None
    try:
        build_app([chosen] if chosen else COMMANDS.values())(prog_name="triage")
    except TriageError as error:
        sys.exit(f"triage: {' '.join(str(error).split())}")
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
