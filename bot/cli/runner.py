"""`triage runner`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def runner(
    server: Annotated[str | None, typer.Option(help="The server's address. Default: TRIAGE_SERVER_URL.")] = None,
    token_file: Annotated[
        Path | None, typer.Option(help="Holds the token. Default: TRIAGE_RUNNER_TOKEN_FILE, or TRIAGE_RUNNER_TOKEN.")
    ] = None,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Allow plain HTTP to another machine.")] = False,
) -> None:
    """Run repros for a server, on a machine that holds none of its secrets."""
    from bot.runner.process import run_runner
    from bot.runner.settings import RunnerProcessSettings
    from bot.settings import load_settings

    given = {"server_url": server, "runner_token_file": token_file, "allow_http": allow_http}
    run_runner(
        load_settings(RunnerProcessSettings).model_copy(update={name: value for name, value in given.items() if value})
    )
