"""`triage replay`, `bisect` and `minimize`: the whole job for one source."""

import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.progress import ProgressLine
from bot.report import Report
from bot.triage.guidance import Guidance, read_guidance
from bot.triage.local import LocalTriage
from classifiers.errors import TriageError
from repro_runner.job import DeviceChoice, Task

if TYPE_CHECKING:
    from bot.triage.checkout import LocalCheckout

app = typer.Typer()

Source = Annotated[
    str, typer.Argument(help="An issue's URL, OWNER/REPO#NUMBER, a .md, .txt, .json or .jsonl file, or -.")
]
DeviceOption = Annotated[DeviceChoice, typer.Option(help="Where to run. auto is the reporter's kind of device.")]


PackageOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The distribution that the issue is about, which may be installed.")
]
ScriptOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A script to run in place of the issue's. It should fail where the bug is."),
]


JsonOption = Annotated[bool, typer.Option("--json", help="Print one report a line, as JSON.")]
ConfigOption = Annotated[Path | None, typer.Option(help="A policy file to use in place of the repository's.")]
CHECKOUT = typer.Option(metavar="PATH", help="The project's git repository, which is never written to.")


def open_checkout(path: Path) -> "LocalCheckout":
    from bot.triage.checkout import LocalCheckout

    return LocalCheckout(path)


def guidance_from(package: str | None, script: Path | None, refs: list[str] | None = None) -> Guidance:
    try:
        code = script.read_text(encoding="utf-8-sig") if script else None
    except OSError as error:
        raise TriageError(f"{script} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise TriageError(f"{script} is not UTF-8 text") from None
    return read_guidance(package, code, refs or ())


def _print_json(report: Report) -> None:
    sys.stdout.buffer.write(report.model_dump_json().encode() + b"\n")
    sys.stdout.buffer.flush()


def _print_readable(report: Report) -> None:
    from bot.cli.terminal import print_report

    print_report(report)


def _command(task: Task) -> Callable[..., None]:
    def command(
        source: Source,
        as_json: JsonOption = False,
        no_run: Annotated[bool, typer.Option("--no-run", help="Read the issue and run nothing.")] = False,
        device: DeviceOption = "auto",
        repo: Annotated[str | None, typer.Option(metavar="OWNER/REPO", help="Whose history to use for a file.")] = None,
        config: ConfigOption = None,
        post: Annotated[bool, typer.Option("--post", help="Write the comment and the labels to GitHub.")] = False,
        package: PackageOption = None,
        script: ScriptOption = None,
        ref: Annotated[
            list[str] | None,
            typer.Option("--ref", metavar="REF", help="Also run 0.9.2, jax==0.9.2, a branch or a commit. Repeatable."),
        ] = None,
        checkout: Annotated[Path | None, CHECKOUT] = None,
        releases_only: Annotated[
            bool, typer.Option("--releases-only", help="Do not fetch and build the repository of an issue on GitHub.")
        ] = False,
    ) -> None:
        if no_run and ref:
            raise TriageError("--ref names a revision to run on, and --no-run runs nothing")
        if releases_only and checkout:
            raise TriageError("--checkout names a repository to build, and --releases-only builds none")
        guidance, repository = guidance_from(package, script, ref), open_checkout(checkout) if checkout else None
        with closing(ProgressLine(quiet_when_piped=as_json)) as progress:
            chosen = None if no_run else task
            replay = LocalTriage(progress, chosen, device, repo, config, post, guidance, repository, releases_only)
            report_each(replay, source, progress, as_json)

    return command


def report_each(replay: LocalTriage, source: str, progress: ProgressLine, as_json: bool) -> None:
    had_bad_input = False
    for found in replay.issues(source):
        if isinstance(found, TriageError):
            had_bad_input = True
            print(f"triage: {found}", file=sys.stderr)
            continue
        report = replay.report(found)
        progress.close()
        # Shown first, so that a refused write does not lose the run.
        (_print_json if as_json else _print_readable)(report)
        if replay.post:
            outcome = replay.publish(found, report)
            progress.close()
            print(outcome, file=sys.stderr)
    if had_bad_input:
        raise typer.Exit(1)


app.command("replay", help="Read an issue, run its repro in the sandbox, and report.")(_command("experiment"))
app.command("bisect", help="Replay, then find the releases and the commits that broke and fixed it.")(
    _command("bisect")
)
app.command("minimize", help="Replay, then shrink the script while it fails the same way.")(_command("minimize"))
