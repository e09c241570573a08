"""`triage action run`: carries out the jobs that the visit calls for. It only reads from GitHub."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

from bot import clones
from bot.action.event import Event
from bot.action.handover import Entry, Handover, JobKey, publishable, write_handover
from bot.action.settings import ActionSettings, sign_in
from bot.action.summary import summarise_runs
from bot.action.visit import WorkflowVisit
from bot.github.client import GitHub
from bot.github.mirror import update_mirror
from bot.runner.attempt import Attempt
from bot.settings import load_settings
from bot.triage.commands import fingerprint
from repro_runner.checkup import keep_working_gpus
from repro_runner.health import execute_if_sound
from repro_runner.job import Job, Source
from repro_runner.local_lab import LocalLab, open_lab
from repro_runner.result import Result
from repro_runner.settings import RunnerSettings

log = logging.getLogger(__name__)


def run(event: Event, settings: ActionSettings, output: Path) -> None:
    github = GitHub(sign_in(settings).transport, settings.login)
    visit, machine = WorkflowVisit(github, event, settings), _Machine(github, event, settings)
    seen = [each.id for each in (*visit.thread.comments, event.comment) if each]
    handover = Handover(
        repository=event.repository.id,
        issue=event.issue.number,
        login=github.login(),
        basis=visit.basis,
        last_comment=max(seen, default=0),
    )
    write_handover(output, handover)
    for digest, job in visit.jobs():
        entry = Entry(job=JobKey.of(job))
        write_handover(output, handover.but(entries=(*handover.entries, entry)))
        result = machine.run(job)
        handover = handover.but(entries=(*handover.entries, entry.but(result=result and publishable(result))))
        write_handover(output, handover)
        visit.host.jobs.finish(digest, job.task, result)
    summarise_runs(handover.entries)


class _Machine:
    def __init__(self, github: GitHub, event: Event, settings: ActionSettings) -> None:
        self._github, self._event, self._settings = github, event, settings

    def run(self, job: Job) -> Result | None:
        """None after a fault of the machine, which the job's log explains."""
        attempt = Attempt(job.model_dump(), partial(execute_if_sound, self._lab), self._mirror)
        while not attempt.wait(1):
            pass
        return attempt.result

    @cached_property
    def _lab(self) -> LocalLab:
        lab = open_lab(self._settings.home, load_settings(RunnerSettings), awaits_index=True)
        for fault in keep_working_gpus(lab):
            log.warning("%s", fault)
        return lab

    @contextmanager
    def _mirror(self, source: Source) -> Iterator[Path]:
        ref, most_mb = self._event.ref, self._settings.source_mb
        folder = self._settings.home / "cache" / "mirrors" / f"{fingerprint(source.key)[:20]}.git"
        with clones.reading(folder):
            clones.evict(folder.parent, most_mb)
            update_mirror(self._github, ref.repo, folder, most_mb, [ref.number] if self._event.is_pull else [])
            yield folder
