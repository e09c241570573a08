"""A runner's clones: one for each source key, brought up to date through the server when a job needs it."""

import hashlib
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from bot import clones
from bot.runner.client import HttpSource
from bot.runner.protocol import MAX_HAVE, MAX_LISTING_BYTES, Listing, SourceRequest
from bot.runner.worker import UnavailableError
from repro_runner.job import Source
from repro_runner.lab import SourceError
from repro_runner.source.git import git

WAIT_SECONDS = 1800
"""Longer than the server may take over a first clone."""
_LONGEST_PAUSE_SECONDS = 2


@dataclass(frozen=True)
class Checkouts:
    server: HttpSource
    """Not the one that sends heartbeats, since this is used from the job's thread."""
    cache: Path
    most_mb: int
    stop: threading.Event

    @contextmanager
    def open(self, lease: str, source: Source) -> Iterator[Path]:
        folder = self.cache / f"{hashlib.sha256(source.key.encode()).hexdigest()[:32]}.git"
        with clones.reading(folder):
            clones.evict(self.cache, self.most_mb)
            with clones.updating(folder):
                clones.within_limit(folder, lambda: self._update(folder, lease))
            yield folder

    def _update(self, folder: Path, lease: str) -> None:
        have = tuple(dict.fromkeys(clones.refs_of(folder).values()))[:MAX_HAVE]
        with tempfile.TemporaryFile(dir=self.cache) as file:
            self._download(
                SourceRequest(lease=lease, have=have), file, self.most_mb * clones.MB - clones.size_of(folder)
            )
            file.seek(0)
            line = file.readline(MAX_LISTING_BYTES)
            try:
                listing = Listing.model_validate_json(line)
            except ValidationError:
                raise SourceError("The runner cannot read what the server sent, and may need an upgrade.") from None
            clones.add_pack(folder, file, len(line))
        clones.set_refs(folder, listing.refs)
        git(folder, "symbolic-ref", "HEAD", listing.head)
        clones.compact(folder)

    def _download(self, request: SourceRequest, file: IO[bytes], room: int) -> None:
        deadline, pause = time.monotonic() + WAIT_SECONDS, 0.05
        while time.monotonic() < deadline and not self.stop.wait(pause):
            pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)
            file.seek(0)
            file.truncate()
            try:
                for chunk in self.server.source(request):
                    if file.tell() + len(chunk) > room:
                        raise clones.TooLargeError(self.most_mb)
                    file.write(chunk)
            except UnavailableError:
                continue
            if file.tell():
                return
        raise SourceError("The server did not send the repository in time.")
