"""The runner inside `triage serve --with-runner`: the same work loop, with no HTTP between it and the queue."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.run_queue.queue import RunQueue
from bot.run_queue.transfers import OpenMirror
from bot.runner.protocol import Machine, Offer
from bot.runner.worker import UnavailableError, open_worker
from repro_runner.job import Source
from repro_runner.lab import SourceError
from repro_runner.result import Result

LOCAL = "(server)"
"""No token can have this name."""


def work_locally(
    queue: RunQueue, home: Path, stop_event: threading.Event, open_mirror: OpenMirror | None = None
) -> None:
    """Blocks until the event is set. A job that is then under way goes back to the queue."""

    def open_checkout(lease: str, source: Source) -> AbstractContextManager[Path]:
        if not open_mirror or not (held := queue.leased(LOCAL, lease)):
            raise SourceError("The server did not send the repository.")
        return open_mirror(*held)

    open_worker(LocalSource(queue, stop_event), home, stop_event, open_checkout).work()


@dataclass
class LocalSource:
    queue: RunQueue
    stop: threading.Event

    def claim(self, machine: Machine) -> Offer | None:
        with _retried():
            offer = self.queue.claim(LOCAL, machine)
            if offer is None:
                self.queue.wait_for_work(machine, self.stop)
            return offer

    def heartbeat(self, lease: str, step: str, milestone: str = "") -> bool:
        with _retried():
            return self.queue.heartbeat(LOCAL, lease, step, milestone)

    def release(self, lease: str, fault: str = "") -> bool:
        with _retried():
            return self.queue.release(LOCAL, lease, fault)

    def finish(self, lease: str, result: Result) -> bool:
        with _retried():
            return self.queue.finish(LOCAL, lease, result)


@contextmanager
def _retried() -> Iterator[None]:
    """Whatever would be a 500 for a remote runner, such as a database that is restarting."""
    try:
        yield
    except Exception as error:
        raise UnavailableError(f"{type(error).__name__}: {error}") from error
