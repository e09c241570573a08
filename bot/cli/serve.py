"""`triage serve`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    with_runner: Annotated[
        bool, typer.Option("--with-runner", help="Also run repros, on this machine and so beside the App's key.")
    ] = False,
) -> None:
    """Run the GitHub App: the webhook and its workers."""
    from bot.app import server
    from bot.app.settings import ServiceSettings
    from bot.settings import load_settings

    server.serve(load_settings(ServiceSettings), host, port, with_runner)
