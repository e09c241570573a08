"""`triage backlog`: every open issue, sorted into what to do next."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.progress import Complaints, ProgressLine, roughly
from bot.cli.replay import (
    CHECKOUT,
    ConfigOption,
    DeviceOption,
    DraftOption,
    JsonOption,
    NoRunOption,
    PackageOption,
    RefOption,
    ReleasesOnlyOption,
    RepoOption,
    ScriptOption,
    check_revisions,
    guidance_from,
    open_checkout,
    open_drafts,
)
from bot.cli.streams import print_json
from bot.triage.local import LocalTriage
from classifiers.errors import TriageError
from repro_runner.job import Task

if TYPE_CHECKING:
    from bot.backlog.listing import Listing
    from bot.backlog.scheduler import Scheduler, Tally
    from bot.backlog.selection import Choice
    from bot.backlog.spool import Spool

app = typer.Typer()

_INTERRUPTED = 130


@app.command()
def backlog(
    source: Annotated[str, typer.Argument(metavar="OWNER/REPO|FILE", help="A repository, or a file of issues.")],
    as_json: JsonOption = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page to work through.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a digest in Markdown.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only with this label. Repeatable.")] = None,
    without_label: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only without it. Repeatable.")
    ] = None,
    older_than: Annotated[
        int | None, typer.Option(metavar="DAYS", min=0, help="Only issues at least this old.")
    ] = None,
    newer_than: Annotated[
        int | None, typer.Option(metavar="DAYS", min=1, help="Only issues younger than this.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="COUNT", min=1, max=10**9, help="At most so many.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="COUNT", min=1, help="Runs at once. One a core if unset.")] = None,
    bisect: Annotated[bool, typer.Option("--bisect", help="Also find what broke and fixed each issue.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run again what has a kept result.")] = False,
    post: Annotated[
        list[str] | None,
        typer.Option(metavar="GROUP|NUMBER,...", help="Write to these issues on GitHub, after asking."),
    ] = None,
    no_run: NoRunOption = False,
    device: DeviceOption = "auto",
    repo: RepoOption = None,
    config: ConfigOption = None,
    package: PackageOption = None,
    script: ScriptOption = None,
    ref: RefOption = None,
    checkout: Annotated[Path | None, CHECKOUT] = None,
    releases_only: ReleasesOnlyOption = False,
    draft: DraftOption = False,
) -> None:
    """Replay every open issue, and sort them by what to do next."""
    from bot.backlog.listing import open_listing
    from bot.backlog.scheduler import Scheduler
    from bot.backlog.selection import Choice, Filter
    from bot.backlog.spool import Spool

    check_revisions(no_run, ref, checkout, releases_only)
    if no_run and bisect:
        raise TriageError("--bisect runs each script on many releases, and --no-run runs nothing")
    _check_outputs(source, [path for path in (html, markdown) if path])
    choice = Choice.read(post) if post else None
    wanted = Filter(label or (), without_label or (), older_than, newer_than, limit)
    task: Task | None = None if no_run else "bisect" if bisect else "experiment"
    guidance, repository = guidance_from(package, script, ref), open_checkout(checkout) if checkout else None
    with closing(ProgressLine(quiet_when_piped=False)) as progress, closing(Spool()) as spool:
        drafts = open_drafts(progress, no_run, asks_again=fresh) if draft else None
        triage = LocalTriage(
            progress, task, device, repo, config, bool(choice), guidance, repository, releases_only, drafts=drafts
        )
        listing, complaints = open_listing(source, triage, wanted), Complaints(progress)
        if choice and listing.tracker.policy.mode == "dry-run":
            raise TriageError("--post cannot write while the policy's `mode` is `dry-run`.")
        scheduler = Scheduler(
            triage, listing, spool, complaints.add, fresh=fresh, asked=choice.numbers if choice else ()
        )
        is_whole = _go_through(scheduler, jobs or _cores(), progress)
        if complaints.count and not scheduler.tally.listed:
            raise typer.Exit(1)  # An empty page would replace the last good one.
        try:
            _show(listing.name, spool, _caveats(scheduler.tally, is_whole), as_json, html, markdown, complaints)
            sys.stdout.flush()
        finally:
            if not is_whole:
                # The sandboxes die with this process, whereas a plain exit would wait for each run to end.
                os._exit(_INTERRUPTED)
        if choice:
            _post(triage, listing, spool, choice, progress, complaints)
    if complaints.count:
        raise typer.Exit(1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _check_outputs(source: str, paths: list[Path]) -> None:
    """Before hours of runs, not after."""
    taken = {Path(source).resolve()}
    for path in paths:
        if path.resolve() in taken:
            raise TriageError(f"{path} is named twice, and would be written over")
        taken.add(path.resolve())
        if path.is_dir() or not path.parent.is_dir():
            raise TriageError(f"{path} cannot be written: {'it is a' if path.is_dir() else 'there is no such'} folder")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise TriageError(f"{path} cannot be written: permission denied")


def _go_through(scheduler: "Scheduler", cores: int, progress: ProgressLine) -> bool:
    """False if Ctrl-C cut it short."""

    def on_read(tally: "Tally") -> None:
        if sys.stderr.isatty():
            progress(f"Reading the issues: {tally.listed:,}")

    def on_run(tally: "Tally") -> None:
        left = f", {roughly(seconds)} left" if (seconds := tally.seconds_left) else ""
        progress(f"Replayed {tally.ran:,} of {tally.queued:,}{left}")

    try:
        scheduler.read(on_read)
        tally = scheduler.tally
        progress.say(f"Issues: {tally.listed:,}. To replay: {tally.queued:,}. Kept from before: {tally.kept:,}.")
        if tally.queued:
            on_run(tally)
            scheduler.run(cores, on_run)
    except KeyboardInterrupt:
        return False
    finally:
        progress.close()
    return True


def _caveats(tally: "Tally", is_whole: bool) -> list[str]:
    caveats = []
    if not is_whole:
        left = tally.queued - tally.ran
        caveats.append(f"Stopped early, with {left:,} left to replay. The same command goes on from here.")
    if tally.faults:
        caveats.append(f"A fault of this machine or the index spoilt {tally.faults:,}. The next run tries again.")
    if tally.is_history_damaged:
        caveats.append("No duplicates were looked for: the history cannot be used. `triage train` mends it.")
    elif tally.without_history:
        caveats.append("No duplicates were looked for: that takes a history, which `triage train` makes.")
    return caveats


def _show(
    name: str,
    spool: "Spool",
    caveats: list[str],
    as_json: bool,
    html: Path | None,
    markdown: Path | None,
    complaints: Complaints,
) -> None:
    """The files come first, since whatever reads standard output may stop early."""
    from bot.backlog.digest import digest
    from bot.backlog.page import page

    for path, render in ((html, page), (markdown, digest)):
        try:
            if path:
                with path.open("w", encoding="utf-8", errors="replace") as file:
                    file.writelines(render(name, spool, caveats))
        except OSError as error:
            complaints.add(f"{path} cannot be written: {error.strerror}")
    if as_json:
        for entry in spool.entries():
            print_json(entry.report)
    else:
        from bot.cli.groups import print_groups

        print_groups(spool)
    for caveat in caveats:
        print(caveat, file=sys.stderr)


def _post(
    triage: LocalTriage,
    listing: "Listing",
    spool: "Spool",
    choice: "Choice",
    progress: ProgressLine,
    complaints: Complaints,
) -> None:
    from bot.backlog.posting import post_each, worth_posting

    chosen = (entry for entry in spool.entries() if choice.covers(entry.report))
    is_worth = {entry.report.number or 0: worth_posting(entry) for entry in chosen}
    for number in sorted(choice.numbers - is_worth.keys()):
        complaints.add(f"#{number} is not among the open issues that were gone through.")
    numbers = {number for number, worth in is_worth.items() if worth}
    if left_out := len(is_worth) - len(numbers):
        progress.say(f"Left out, with nothing to say or with a spoilt run: {left_out:,}.")
    progress.say(" ".join(f"#{number}" for number in sorted(numbers)) or "There is nothing to post.")
    if not numbers:
        return
    question = f"Write the comment and the labels on {len(numbers):,} of {listing.name}'s issues? [y/N]"
    if progress.ask(question).lower() not in ("y", "yes"):
        progress.say("Nothing was written.")
        return
    entries = (entry for entry in spool.entries() if entry.report.number in numbers)
    for outcome in post_each(triage, listing, entries):
        (complaints.add if isinstance(outcome, TriageError) else progress.say)(str(outcome))
