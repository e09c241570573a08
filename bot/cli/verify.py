"""`triage verify`: does one commit fix what another has?"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.progress import ProgressLine
from bot.cli.replay import (
    CHECKOUT,
    ConfigOption,
    DeviceOption,
    DraftOption,
    JsonOption,
    PackageOption,
    ScriptOption,
    Source,
    guidance_from,
    open_checkout,
    open_drafts,
    report_each,
)
from bot.triage.local import LocalTriage
from classifiers.errors import TriageError
from repro_runner.job import Proposal

app = typer.Typer()


@app.command()
def verify(
    source: Source,
    checkout: Annotated[Path, CHECKOUT],
    base: Annotated[str, typer.Option(metavar="REF", help="The branch, tag or commit that should have the bug.")],
    head: Annotated[str, typer.Option(metavar="REF", help="The one that is said to fix it.")],
    as_json: JsonOption = False,
    device: DeviceOption = "auto",
    config: ConfigOption = None,
    package: PackageOption = None,
    script: ScriptOption = None,
    draft: DraftOption = False,
) -> None:
    """Run an issue's repro on two commits, and say whether the second fixes it."""
    repository = open_checkout(checkout)
    proposal = Proposal(base=repository.commit(base), head=repository.commit(head))
    if proposal.base == proposal.head:
        raise TriageError(f"--base and --head are the same commit, {proposal.base[:7]}. Commit the fix first.")
    guidance = guidance_from(package, script)
    with closing(ProgressLine(quiet_when_piped=as_json)) as progress:
        drafts = open_drafts(progress) if draft else None
        local = LocalTriage(
            progress,
            "verify",
            device,
            config=config,
            guidance=guidance,
            checkout=repository,
            proposal=proposal,
            drafts=drafts,
        )
        report_each(local, [source], progress, as_json)
