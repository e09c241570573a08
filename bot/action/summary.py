"""Each job's summary page, and its log."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bot.action.handover import Entry
from bot.action.host import CANNOT
from bot.action.visit import WorkflowVisit
from bot.comment.escaping import printable, prose
from bot.triage.status import TASK_NAMES

log = logging.getLogger(__name__)


class InertFormatter(logging.Formatter):
    """A runner obeys a line that starts with `::` or holds `##[`, and a step's name can quote the issue."""

    def format(self, record: logging.LogRecord) -> str:
        lines = printable(super().format(record)).replace("##[", "## [").splitlines()
        return "\n".join(f"triage: {line}" for line in lines)


def log_to_the_job() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(InertFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for name in ("bot.action", "bot.runner"):
        logging.getLogger(name).setLevel(logging.INFO)


def summarise_runs(entries: Sequence[Entry]) -> None:
    lines = [f"- {TASK_NAMES[it.job.task]}: {prose(it.result.reason) if it.result else 'no result.'}" for it in entries]
    _summarise(["\n".join(lines) or "Nothing was run: no script was both due and approved."])


def summarise_post(visit: WorkflowVisit, dropped: int) -> None:
    _summarise(_notes(visit, dropped), visit.text)


def _notes(visit: WorkflowVisit, dropped: int) -> Iterator[str]:
    policy = visit.loaded.policy
    yield f"Visited {prose(str(visit.thread.ref))}." + ("" if visit.text else " There is nothing to say.")
    if policy.mode != "comment":
        yield f"No comment was written: the repository's mode is {policy.mode}."
    elif visit.thread.remote.locked or visit.host.record.state.ignored:
        yield f"It is {'locked' if visit.thread.remote.locked else 'ignored'}, and was left alone."
    if dropped:
        yield "It has changed since the run, so some results were not used."
    if policy.learning.apply or (policy.run.watch and "watch" in policy.run.model_fields_set):
        yield CANNOT
    yield from map(prose, sorted(visit.host.troubles))


def _summarise(notes: Iterable[str], comment: str = "") -> None:
    notes = list(notes)
    log.info("%s", "\n".join(notes))
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with Path(path).open("a", encoding="utf-8") as page:
            # A comment is far below a summary's limit of 1 MiB.
            page.write("\n\n".join(["### gpu-triage", *notes, comment]).strip() + "\n")
    except OSError as error:
        log.warning("GITHUB_STEP_SUMMARY cannot be written: %s.", error.strerror)
