"""The entry point. A command's module is imported only when that command runs, to keep start-up short."""

import gc
import importlib
import io
import sys
from collections.abc import Iterable
from typing import NoReturn

import typer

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
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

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
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A title can hold what the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="replace")
    chosen = COMMANDS.get(arguments[0])
    # Start-up makes many objects and no garbage, so collecting at the usual pace, and again at exit, is wasted.
    gc.set_threshold(50_000)
    app = build_app([chosen] if chosen else COMMANDS.values())
    try:
        # Not standalone, so that a mistake in the arguments is one line like any other, not a boxed page.
        sys.exit(app(arguments, prog_name="triage", standalone_mode=False))
    except TriageError as error:
        _fail(str(error), 1)
    except typer.Abort:
        _fail("Stopped.", 1)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See `triage {arguments[0] + ' ' if chosen else ''}--help`.", 2)
    finally:
        gc.freeze()


def _fail(message: str, status: int) -> NoReturn:
    print(f"triage: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(status)
