"""`triage init`: sets the Action up in the repository that it is run in."""

from pathlib import Path
from typing import Annotated

import typer

from bot.action.starter import UNKNOWN_ACTION, WORKFLOW_PATH, installed_action, policy_text, workflow_text
from bot.policy.loading import POLICY_PATH
from bot.policy.published import package_in
from bot.triage.guidance import read_guidance
from classifiers.errors import TriageError

app = typer.Typer()


@app.command()
def init(
    action: Annotated[
        str | None,
        typer.Option(metavar="OWNER/REPO@COMMIT", help="Where gpu-triage is. Unset, where it was installed from."),
    ] = None,
    runs_on: Annotated[
        str, typer.Option(metavar="LABELS", help="The runner for scripts, such as self-hosted,gpu.")
    ] = "ubuntu-24.04",
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="The repository's distribution. Unset, its metadata names it.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the workflow. A policy is always kept.")] = False,
) -> None:
    """Write a workflow that answers this repository's issues, and a policy to start from."""
    here = Path.cwd()
    if not (top := next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)):
        raise TriageError(f"{here} is in no git repository. Run this in a clone of the one whose issues it is for.")
    action = action or installed_action() or UNKNOWN_ACTION
    workflow, present = workflow_text(action, runs_on), _read(top / WORKFLOW_PATH)
    package = read_guidance(package, None, ()).package or package_in(lambda name: _read(top / name))
    if present not in (None, workflow) and not force:
        raise TriageError(f"{WORKFLOW_PATH} exists, and differs. --force replaces it.")
    _write(top, WORKFLOW_PATH, workflow)
    if (top / POLICY_PATH).exists():
        typer.echo(f"Kept {POLICY_PATH}.")
    else:
        _write(top, POLICY_PATH, policy_text(package))
        if not package:
            typer.echo("The repository's metadata names no package: set `project.package` there.")
    if action == UNKNOWN_ACTION:
        typer.echo(
            f"This copy of gpu-triage does not say where on GitHub it is from. In the workflow, replace {action} "
            "with that repository and a commit of it, or run this again with --force --action OWNER/REPO@COMMIT."
        )
    typer.echo("Commit both to the default branch. Then open an issue, or comment `/triage run` on one.")


def _read(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return None


def _write(top: Path, name: str, text: str) -> None:
    try:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise TriageError(f"{name} cannot be written: {error.strerror}.") from None
    typer.echo(f"Wrote {name}.")
