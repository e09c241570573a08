"""The entry point. A command's module is imported only when that command runs, to keep start-up short."""

import gc
import importlib
import sys
from collections.abc import Iterable
from typing import Any, NoReturn

import typer

from bot.cli.streams import OutputError, complain, prepare_streams
from classifiers.errors import TriageError

# Each module has a `typer.Typer` named `app`.
COMMANDS = {
    "replay": "bot.cli.replay",
    "bisect": "bot.cli.replay",
    "minimize": "bot.cli.replay",
    "verify": "bot.cli.verify",
    "backlog": "bot.cli.backlog",
    "export": "bot.cli.export",
    "init": "bot.cli.init",
    "action": "bot.cli.action",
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
    # The boxed style of help shows a flag as if it took a value.
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback()
    def triage(
        version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version and exit."),
    ) -> None:
        """Read a bug report, re-run its repro in a sandbox, and say what happened."""

    for module in dict.fromkeys(modules):
        app.add_typer(importlib.import_module(module).app)
    return app


def main() -> None:
    arguments = sys.argv[1:] or ["--help"]
    prepare_streams()
    chosen = COMMANDS.get(arguments[0])
    # Start-up makes many objects and no garbage, so collecting at the usual pace, and again at exit, is wasted.
    gc.set_threshold(50_000)
    command = typer.main.get_command(build_app([chosen] if chosen else COMMANDS.values()))
    _list_in_full(command)
    try:
        # Not standalone, so that a mistake in the arguments is one line like any other, not a boxed page.
        status = command(arguments, prog_name="triage", standalone_mode=False)
        sys.stdout.flush()
        sys.exit(status)
    except OutputError as error:
        if error.reader_left:  # as `head` does, on purpose
            sys.exit(1)
        _fail(str(error), 1)
    except TriageError as error:
        _fail(str(error), 1)
    except typer.Abort:
        _fail("Stopped.", 1)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See `triage {arguments[0] + ' ' if chosen else ''}--help`.", 2)
    finally:
        gc.freeze()


def _list_in_full(group: Any) -> None:
    """A list of commands would otherwise cut each one's description to a line."""
    for command in getattr(group, "commands", {}).values():
        command.short_help = command.help
        _list_in_full(command)


def _fail(message: str, status: int) -> NoReturn:
    complain(message)
    sys.exit(status)
