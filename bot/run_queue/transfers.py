"""Prepares a job's source for the runner that holds its lease: in the background, so that no request waits for git."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from bot import clones
from bot.runner.protocol import Listing
from repro_runner.job import Job
from repro_runner.lab import SourceError
from repro_runner.source.git import git

log = logging.getLogger(__name__)

OpenMirror = Callable[[str, Job], AbstractContextManager[Path]]
"""Brings the mirror of that issue's repository up to date, and keeps it from eviction. Raises SourceError."""

ABANDONED_SECONDS = 300


@dataclass
class _Transfer:
    have: Sequence[str]
    file: Future[IO[bytes]] = field(default_factory=Future)
    asked_at: float = 0.0


class Transfers:
    def __init__(self, open_mirror: OpenMirror) -> None:
        self._open_mirror = open_mirror
        self._lock = threading.Lock()
        self._by_lease: dict[str, _Transfer] = {}

    def poll(self, lease: str, issue_key: str, job: Job, have: Sequence[str]) -> IO[bytes] | None:
        """The answer as a file that the caller closes, or None while it is being made. Raises SourceError."""
        with self._lock:
            if lease not in self._by_lease:
                self._by_lease[lease] = new = _Transfer(have)
                threading.Thread(target=self._prepare, args=(new, issue_key, job), name="source", daemon=True).start()
            transfer = self._by_lease[lease]
            transfer.asked_at = time.monotonic()
            if not transfer.file.done():
                return None
            del self._by_lease[lease]
        if transfer.have != have:
            _discard(transfer)
            return None
        return transfer.file.result()

    def drop_abandoned(self) -> None:
        """The runner died, or another server answered it."""
        with self._lock:
            for lease, transfer in list(self._by_lease.items()):
                if transfer.file.done() and transfer.asked_at < time.monotonic() - ABANDONED_SECONDS:
                    _discard(self._by_lease.pop(lease))

    def _prepare(self, transfer: _Transfer, issue_key: str, job: Job) -> None:
        try:
            with self._open_mirror(issue_key, job) as mirror:
                transfer.file.set_result(_pack(mirror, job, transfer.have))
        except SourceError as error:
            transfer.file.set_exception(error)
        except Exception:
            log.exception("source not prepared", extra={"subject": issue_key})
            transfer.file.set_exception(SourceError("The server could not prepare the repository."))


def _discard(transfer: _Transfer) -> None:
    if not transfer.file.exception():
        transfer.file.result().close()


def _pack(mirror: Path, job: Job, have: Sequence[str]) -> IO[bytes]:
    """A `Listing` on one line, and then a pack of the objects that it needs beyond `have`."""
    refs = {name: sha for name, sha in clones.refs_of(mirror).items() if name.startswith(("refs/heads/", "refs/tags/"))}
    if job.proposal:
        refs |= {"refs/proposal/base": job.proposal.base, "refs/proposal/head": job.proposal.head}
    listing = Listing(head=git(mirror, "symbolic-ref", "HEAD").decode(errors="replace").strip(), refs=refs)
    revisions = [*refs.values(), *(f"^{sha}" for sha in clones.held(mirror, have))]
    with ExitStack() as unless_done:
        # It has no name, so nothing is left behind however the server ends.
        file = unless_done.enter_context(tempfile.TemporaryFile(dir=mirror.parent))
        file.write(listing.model_dump_json().encode() + b"\n")
        file.flush()
        clones.write_pack(mirror, revisions, file)
        unless_done.pop_all()
    return file
