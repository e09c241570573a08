"""What is remembered between workflow runs: one hidden line in our own comment.

It is the line after the marker, where no quoted text can be. It holds results and fingerprints, never a script to run.
"""

import base64
import logging
import re
import zlib
from collections.abc import Iterator, Mapping

from pydantic import Field

from bot.github.models import MARKER, Comment
from bot.runner.protocol import ends
from bot.triage.state import IssueState
from classifiers.errors import TriageError
from classifiers.model import Model
from repro_runner.job import Task
from repro_runner.result import Result

log = logging.getLogger(__name__)

FORMAT = 1
MOST_CHARACTERS = 16_000
"""A quarter of what a comment may hold."""
_MOST_BYTES = 1_000_000
_MOST_FOLLOW_UPS = 100
_LINE = re.compile(re.escape(MARKER) + r"\r?\n<!-- gpu-triage-state (\d{1,4}) (\S*) -->")
# A comment shows this much of a log, and of a script.
_LOG_CHARACTERS, _SCRIPT_CHARACTERS = 4000, 10_000
_LEFT_OUT = "Some details were too long to keep, such as any repair of the script."


class Kept(Model):
    """The fields of `IssueState` that outlast a workflow run."""

    text: str = ""
    follow_ups: tuple[int, ...] = ()
    withdrawn_at: float = 0.0
    digest: str | None = None
    digest_since: float = 0.0
    approved: str = ""
    tasks: tuple[Task, ...] = ()
    ignored: bool = False
    last_command: int = 0
    reply: str = Field("", max_length=5000)
    said_pending: bool = False

    @classmethod
    def of(cls, state: IssueState) -> "Kept":
        kept = cls.model_construct(**{name: getattr(state, name) for name in cls.model_fields})
        text = "" if state.link_failures else state.text  # The next run then tries the links again.
        return kept.but(text=text, follow_ups=state.follow_ups[-_MOST_FOLLOW_UPS:], reply=state.reply[:5000])


class Memory(Model):
    repository: int
    issue: int
    """With `repository`, it makes a copy on another issue worthless."""
    state: Kept = Kept()
    guidance: str = ""
    links: str = ""
    """Fingerprints of what maintainers gave and of what the reporter links to. Both are read afresh each time."""
    results: dict[Task, Result] = {}
    quota_uses: tuple[float, ...] = ()

    @property
    def line(self) -> str:
        packed = zlib.compress(self.model_dump_json(exclude_defaults=True).encode(), 9)
        return f"<!-- gpu-triage-state {FORMAT} {base64.b64encode(packed).decode()} -->"


def read_memory(ours: Comment | None, repository: int, issue: int) -> Memory:
    """Empty where the line is absent, damaged or another issue's."""
    empty = Memory(repository=repository, issue=issue)
    if not (found := ours and _LINE.match(ours.body)):
        return empty
    if int(found[1]) > FORMAT:
        raise TriageError(f"The comment on #{issue} was written by a newer release. Upgrade gpu-triage, or delete it.")
    try:
        memory = Memory.model_validate_json(zlib.decompressobj().decompress(base64.b64decode(found[2]), _MOST_BYTES))
    except (ValueError, zlib.error):
        log.warning("The state in the comment on #%d is damaged, and is left out.", issue)
        return empty
    if (memory.repository, memory.issue) != (repository, issue):
        return empty
    # With its symptom, a search would go on from a result, and run the script that the result names.
    return memory.but(results={task: result.but(symptom=None) for task, result in memory.results.items()})


def fitted(results: Mapping[Task, Result]) -> dict[Task, Result]:
    """The results, cut down until they leave room in the line for all else."""
    for step in zip(*(_ever_shorter(result) for result in results.values()), strict=True):
        memory = Memory(repository=0, issue=0, results=dict(zip(results, step, strict=True)))
        if len(memory.line) <= MOST_CHARACTERS - 4000 and len(memory.model_dump_json().encode()) < _MOST_BYTES // 2:
            return memory.results
    return {}


def _ever_shorter(result: Result) -> Iterator[Result]:
    for keep in (_LOG_CHARACTERS, 1000, 0):
        runs = (
            run.but(output="" if run.role in ("search", "experiment") else ends(run.output, keep))
            for run in result.runs
        )
        minimized = result.minimized and ends(result.minimized, _SCRIPT_CHARACTERS)
        result = result.but(runs=tuple(runs), minimized=minimized, symptom=None)
        yield result
    first_runs = tuple(run for run in result.runs if run.role not in ("search", "experiment"))
    yield result.but(runs=first_runs, libraries=None)
    yield result.but(runs=first_runs, libraries=None, repro=None, minimized=None, notes=(_LEFT_OUT,))
    yield Result(
        verdict=result.verdict, reason=result.reason[:300], fixed_on_main=result.fixed_on_main, notes=(_LEFT_OUT,)
    )
