"""`triage replay`, `bisect` and `minimize`: the whole job for each source."""

import re
from collections.abc import Callable
from contextlib import closing
from importlib.util import decode_source
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.progress import Complaints, ProgressLine
from bot.cli.streams import complain, print_json
from bot.github.errors import RateLimitedError
from bot.report import Report
from bot.triage.guidance import Guidance, read_guidance
from bot.triage.local import LocalTriage
from classifiers.errors import TriageError
from repro_runner.job import DeviceChoice, Task

if TYPE_CHECKING:
    from bot.cli.posting import Poster
    from bot.drafting.local import LocalDrafts
    from bot.triage.checkout import LocalCheckout

app = typer.Typer()

_A_SOURCE = "An issue's URL, OWNER/REPO#NUMBER, a .md, .txt, .json or .jsonl file, or -."
Source = Annotated[str, typer.Argument(help=_A_SOURCE)]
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
NoRunOption = Annotated[bool, typer.Option("--no-run", help="Read the issue and run nothing.")]
RepoOption = Annotated[str | None, typer.Option(metavar="OWNER/REPO", help="Whose history to use for a file.")]
RefOption = Annotated[
    list[str] | None,
    typer.Option("--ref", metavar="REF", help="Also run 0.9.2, jax==0.9.2, a branch or a commit. Repeatable."),
]
ReleasesOnlyOption = Annotated[
    bool, typer.Option("--releases-only", help="Do not fetch and build the repository of an issue on GitHub.")
]
DraftOption = Annotated[
    bool, typer.Option("--draft", help="Where the issue cannot be decided, have TRIAGE_MODEL draft a script.")
]


def open_drafts(progress: ProgressLine, no_run: bool = False, *, asks_again: bool = True) -> "LocalDrafts":
    from bot.drafting.local import LocalDrafts
    from bot.drafting.settings import offered_model

    if no_run:
        raise TriageError("--draft has a script checked by its runs, and --no-run runs nothing")
    if not (settings := offered_model()):
        raise TriageError("--draft needs a model: set TRIAGE_MODEL and TRIAGE_MODEL_URL")
    return LocalDrafts(settings, progress, progress.say, asks_again)


def open_checkout(path: Path) -> "LocalCheckout":
    from bot.triage.checkout import LocalCheckout

    return LocalCheckout(path)


def guidance_from(package: str | None, script: Path | None, refs: list[str] | None = None) -> Guidance:
    return read_guidance(package, _read_script(script) if script else None, refs or ())


def _read_script(script: Path) -> str:
    try:
        code = decode_source(script.read_bytes())
    except OSError as error:
        raise TriageError(f"{script} cannot be read: {error.strerror}") from None
    except (SyntaxError, LookupError, UnicodeError):
        raise TriageError(f"{script} is not UTF-8 text, nor in an encoding that it declares as Python asks") from None
    # It is UTF-8 from here on, whatever it declared.
    return re.sub(r"\A((?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+", r"\1utf-8", code)


def check_revisions(no_run: bool, refs: list[str] | None, checkout: Path | None, releases_only: bool) -> None:
    if no_run and refs:
        raise TriageError("--ref names a revision to run on, and --no-run runs nothing")
    if releases_only and checkout:
        raise TriageError("--checkout names a repository to build, and --releases-only builds none")


def _print_readable(report: Report) -> None:
    from bot.cli.terminal import print_report

    print_report(report)


def _command(task: Task) -> Callable[..., None]:
    def command(
        sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help=_A_SOURCE)],
        as_json: JsonOption = False,
        no_run: NoRunOption = False,
        device: DeviceOption = "auto",
        repo: RepoOption = None,
        config: ConfigOption = None,
        post: Annotated[bool, typer.Option("--post", help="Write the comment and the labels to GitHub.")] = False,
        package: PackageOption = None,
        script: ScriptOption = None,
        ref: RefOption = None,
        checkout: Annotated[Path | None, CHECKOUT] = None,
        releases_only: ReleasesOnlyOption = False,
        draft: DraftOption = False,
    ) -> None:
        check_revisions(no_run, ref, checkout, releases_only)
        guidance, repository = guidance_from(package, script, ref), open_checkout(checkout) if checkout else None
        with closing(ProgressLine(quiet_when_piped=as_json)) as progress:
            chosen, drafts = None if no_run else task, open_drafts(progress, no_run) if draft else None
            replay = LocalTriage(
                progress, chosen, device, repo, config, post, guidance, repository, releases_only, drafts=drafts
            )
            report_each(replay, sources, progress, as_json)

    return command


def report_each(replay: LocalTriage, sources: list[str], progress: ProgressLine, as_json: bool) -> None:
    """A bad source or a bad line is named, and the others go on."""
    complaints, told, poster = Complaints(progress), set(), _poster(replay) if replay.post else None
    for source in sources:
        try:
            for found in replay.issues(source):
                if isinstance(found, TriageError):
                    complaints.add(str(found))
                    continue
                report = replay.report(found)
                progress.close()
                # Shown first, so that a refused write does not lose the run.
                (print_json if as_json else _print_readable)(report)
                # A readable report has a line for it.
                if as_json and (damage := found.visit.suggestions.damage) and damage not in told:
                    told.add(damage)
                    complain(damage)
                if poster:
                    progress.say(poster.post(found, report))
        except TriageError as error:
            # Asking on while limited can get a token blocked.
            if poster and isinstance(error, RateLimitedError):
                raise TriageError(f"Stopped at {source}. {error}") from None
            complaints.add(str(error))
    if complaints.count:
        raise typer.Exit(1)


def _poster(replay: LocalTriage) -> "Poster":
    from bot.cli.posting import Poster

    return Poster(replay)


app.command("replay", help="Read an issue, run its repro in the sandbox, and report.")(_command("experiment"))
app.command("bisect", help="Replay, then find the releases and the commits that broke and fixed it.")(
    _command("bisect")
)
app.command("minimize", help="Replay, then shrink the script while it fails the same way.")(_command("minimize"))
