"""`triage setup`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def setup(
    url: Annotated[str, typer.Option(help="The server's public address, such as https://triage.example.org.")],
    org: Annotated[str | None, typer.Option(help="The organization that will own the App. Default: you.")] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Your browser is on another machine.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The loopback port to wait on. 0 picks a free one.")] = 0,
) -> None:
    """Register the GitHub App, and store its credentials under TRIAGE_HOME."""
    from bot.github.registration.credentials import credentials_file, prepare_to_save
    from bot.github.registration.dialogue import install_url, register_by_pasting, register_in_browser
    from bot.github.registration.manifest import GITHUB_API_URL, Registration
    from bot.settings import Settings, load_settings

    settings = load_settings(Settings)
    registration = Registration(url, org, (settings.github_api_url or GITHUB_API_URL).rstrip("/"))
    prepare_to_save(settings.home)
    if headless:
        credentials = register_by_pasting(registration, settings.home, typer.echo, typer.prompt)
    else:
        credentials = register_in_browser(registration, settings.home, typer.echo, port)
    typer.echo(f"Registered {credentials.slug}. Its credentials are in {credentials_file(settings.home)}.")
    typer.echo(f"Start `triage serve`, then install the App at {install_url(credentials)}")
