"""A report for a person at a terminal."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bot.comment.escaping import printable
from bot.comment.run_table import run_table, telling_run
from bot.report import Report
from repro_runner.result import Run
from repro_runner.search.changes import upstream_link

_VERDICT_STYLES = {"reproduced": "bold red", "fixed": "bold green", "not-run": "dim"}
_VERDICT_STYLES |= {"not-fixed": "bold red", "verified": "bold green"}
_MOST_VERSIONS = 12
_LOG_LINES = 6
Row = tuple[str, str]


def print_report(report: Report) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    answer = report.fix or report.verdict
    verdict = Text(answer, _VERDICT_STYLES.get(answer, "bold yellow"))
    grid.add_row("Verdict", Text.assemble(verdict, ": ", printable(report.reason)))
    previous = ""
    for name, text in (*_observed(report), *_read(report), *_proposed(report)):
        grid.add_row("" if name == previous else name, Text(printable(text)))
        previous = name
    console = Console(highlight=False, emoji=False, markup=False)
    number = "" if report.number is None else f"#{report.number} "
    console.print(Text(printable(f"{number}{report.title[:200]} ({report.kind})"), "bold"), grid, "", sep="\n")


def _observed(report: Report) -> Iterator[Row]:
    if table := run_table(report):
        for *versions, device, result in table.rows:
            packages = ", ".join(map(" ".join, zip(table.heading, versions, strict=False)))
            yield "Runs", f"{packages} on {device}: {result}"
    if change := report.change:
        yield "Before", change.before
        yield f"On {change.version}", change.after
    for name, edge in (("Broke in", report.first_bad), ("Fixed in", report.first_fixed)):
        if edge:
            yield name, f"{edge.package} {edge.version}"
    yield from _culprits(report)
    for experiment in report.experiments:
        setting = f" ({experiment.setting})" if experiment.setting else ""
        yield experiment.kind.capitalize(), experiment.name + setting
    for note in report.notes:
        yield "Notes", note
    if (run := telling_run(report)) and run.outcome != "passed":
        yield "Log", _log_excerpt(run)
    if report.minimized:
        yield "Minimised", report.minimized.rstrip()


def _culprits(report: Report) -> Iterator[Row]:
    for name, commit in (("Broken by", report.first_bad_commit), ("Fixed by", report.first_fixed_commit)):
        if commit:
            pull = f" (#{commit.pull})" if commit.pull and f"#{commit.pull}" not in commit.subject else ""
            yield name, "\n".join(filter(None, [f"{commit.sha[:12]} {commit.subject}{pull}", commit.url]))
    for moved in report.dependencies:
        step = f"{moved.package} {moved.previous} to {moved.version}, and no commit of {report.package}"
        name = "Broken by" if moved.effect == "broke" else "Fixed by"
        yield name, "\n".join([step, *(upstream_link(moved) or ())[1:]])


def _log_excerpt(run: Run) -> str:
    """The line that names the failure, or else the end."""
    lines = [line[:300] for line in run.output.splitlines() if line.strip()]
    named = [line for line in lines if line.startswith("Fatal Python error") or f"{run.summary}:" in line]
    return "\n".join(named[-1:] or lines[-_LOG_LINES:])


def _read(report: Report) -> Iterator[Row]:
    environment, repro = report.environment, report.repro
    versions = [f"{name} {version}" for name, version in environment.versions.items()]
    if len(versions) > _MOST_VERSIONS:
        versions[_MOST_VERSIONS:] = [f"and {len(versions) - _MOST_VERSIONS} more"]
    wheels = environment.cuda_wheels and f"{environment.cuda_wheels} wheels"
    hardware = environment.gpu or (environment.device or "").upper()
    yield "Environment", ", ".join(filter(None, [*versions, wheels, hardware])) or "not stated"
    if environment.working:
        yield "Works on", "; ".join(f"{name} {', '.join(found)}" for name, found in environment.working.items())
    for signature in report.signatures:
        yield "Signatures", f'{signature.id} ({signature.strength}): "{signature.evidence}"'
    if report.kind == "bug" and report.signatures and report.verdict not in ("reproduced", "fixed"):
        yield "Next step", report.signatures[0].advice
    for conflict in report.conflicts:
        yield "Conflicts", "\n  ".join(filter(None, [f"{conflict.problem} {conflict.fix}", conflict.command]))
    details = [*repro.repairs, *(f"needs {missing}" for missing in repro.missing), *repro.links]
    yield "Script", repro.status + (f": {'; '.join(details)}" if details else "")
    if repro.quote and repro.code:
        yield "Draft", f'for "{repro.quote}"\n{repro.code.rstrip()}'


def _proposed(report: Report) -> Iterator[Row]:
    for ask in report.asks:
        yield "Ask", "\n  ".join(filter(None, [ask.request, ask.command]))
    for label in report.labels:
        yield "Labels", f"{label.name} ({label.action})" + (f": {label.reason}" if label.learned else "")
    if report.history_note:
        yield "History", report.history_note
    for issue in report.similar:
        if issue.confident:
            yield "Similar", f"#{issue.number} ({issue.score:.2f})"
