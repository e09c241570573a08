"""`triage export`: a reproduced issue as a script or a test that stands on its own."""

import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.progress import ProgressLine
from bot.cli.replay import DeviceOption, DraftOption, PackageOption, Source, guidance_from, open_drafts
from bot.cli.streams import escaped
from bot.triage.local import Found, LocalTriage
from classifiers.errors import TriageError
from repro_runner.job import Job
from repro_runner.result import Result

if TYPE_CHECKING:
    from repro_runner.replay.start import Start

app = typer.Typer()


@app.command()
def export(
    source: Source,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new file, in place of stdout.")] = None,
    as_test: Annotated[bool, typer.Option("--pytest", help="Write a pytest regression test.")] = False,
    shrink: Annotated[bool, typer.Option("--minimize", help="Shrink the script first.")] = False,
    device: DeviceOption = "auto",
    package: PackageOption = None,
    script_file: Annotated[
        Path | None, typer.Option("--script", metavar="FILE", help="A script in place of the issue's.")
    ] = None,
    draft: DraftOption = False,
) -> None:
    """Replay, then write the repro with pinned versions, or as a test. A compiler bug also gets its HLO."""
    from repro_runner.export.files import regression_test, standalone_script
    from repro_runner.export.gather import plain_case, tested_case
    from repro_runner.export.hlo import dump_hlo, is_compiler_bug
    from repro_runner.search.minimize import minimize

    if output:
        _check_writable(output)
        _check_writable(_hlo_path(output))
    with closing(ProgressLine(quiet_when_piped=True)) as progress:
        guidance, drafts = guidance_from(package, script_file), open_drafts(progress) if draft else None
        start = _reproduce(LocalTriage(progress, device=device, guidance=guidance, drafts=drafts), source)
        script = (minimize(start).minimized if shrink else None) or start.context.check.script
        text = regression_test(tested_case(start, script)) if as_test else standalone_script(plain_case(start, script))
        hlo = dump_hlo(start, script) if output and is_compiler_bug(start) else None
    if output is None:
        sys.stdout.buffer.write((escaped(text) if sys.stdout.isatty() else text).encode())
        if is_compiler_bug(start):
            print("This may be a compiler bug: with --output, its HLO is written too.", file=sys.stderr)
        return
    for path, content in ((output, text), (_hlo_path(output), hlo)):
        if content:
            _write(path, content)


def _reproduce(replay: LocalTriage, source: str) -> "Start":
    from repro_runner.context import Context
    from repro_runner.replay.replay import replay as reach_verdict

    found, *more = islice(replay.issues(source), 2)
    if isinstance(found, TriageError):
        raise found
    if more:
        raise TriageError(f"{source} holds several issues, and export takes one")
    starts: list[Start] = []

    def run(_: Found, job: Job) -> Result:
        reached = reach_verdict(Context(job, replay.lab, replay.progress))
        if isinstance(reached, Result):
            return reached
        starts.append(reached)
        return reached.result

    job = replay.job(found.visit)
    result = job if isinstance(job, Result) else run(found, job)
    _, result = replay.drafted(found, result, run) or (found, result)
    if result.verdict not in ("reproduced", "fixed"):
        raise TriageError(f"Only a failure that reproduces can be exported. {result.reason}")
    return next(start for start in starts if start.result is result)


def _hlo_path(output: Path) -> Path:
    return output.with_suffix(".hlo.txt")


def _check_writable(path: Path) -> None:
    if path.exists():
        raise TriageError(f"{path} exists, and export overwrites nothing")
    if not path.parent.is_dir():
        raise TriageError(f"{path.parent} is not a folder")


def _write(path: Path, content: str) -> None:
    try:
        path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise TriageError(f"{path} cannot be written: {error.strerror}") from None
    print(f"Wrote {path}", file=sys.stderr)
