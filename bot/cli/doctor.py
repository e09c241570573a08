"""`triage doctor`."""

import textwrap

import typer

from bot.settings import Settings, load_settings

app = typer.Typer()

COLOURS = {"ok": "green", "note": "yellow", "fail": "red"}


@app.command()
def doctor() -> None:
    """Check this machine's sandbox, GPU, package index and disk, and say how to mend each."""
    from repro_runner.checkup import check_machine
    from repro_runner.local_lab import open_lab
    from repro_runner.settings import RunnerSettings

    lab = open_lab(load_settings(Settings).home, load_settings(RunnerSettings))
    healthy = True
    for finding in check_machine(lab):
        healthy &= finding.status != "fail"
        status = typer.style(f"{finding.status:<4}", fg=COLOURS[finding.status])
        lines = textwrap.wrap(finding.text, 84, break_long_words=False, break_on_hyphens=False)
        typer.echo(f"{status}  {finding.topic:<8}  " + ("\n" + " " * 16).join(lines))
    raise typer.Exit(0 if healthy else 1)
