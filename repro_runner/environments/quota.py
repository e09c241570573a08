"""Keeps environments and their downloads within a quota, in the background: measuring a large cache takes minutes."""

import logging
import os
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from repro_runner.environments.downloads import Downloads
from repro_runner.environments.records import read_record, write_record
from repro_runner.locks import Lock

log = logging.getLogger(__name__)

MANIFEST = "manifest.json"
# Evicting below the quota leaves room for the next builds.
EVICT_TO = 0.7
THREAD = "eviction"


class Quota:
    def __init__(self, folder: Path, downloads: Downloads, most_bytes: int) -> None:
        self._environments = folder / "environments"
        self._locks = folder / "locks"
        self._ledger = folder / "usage.json"
        self._downloads = downloads
        self._most_bytes = most_bytes

    def used_bytes(self) -> int:
        return sum(_sizes(self._environments, self._downloads.folder).values())

    def charge(self, added: Path | None) -> None:
        """The ledger counts a shared file each time, so it errs high. Only when it is over is the disk measured.

        None is a build that failed, and left downloads of unknown size.
        """
        if self._add(sum(_sizes(added).values()) if added else self._most_bytes + 1) > self._most_bytes:
            # Not a daemon, or a command that ends soon would never get to evict.
            threading.Thread(target=self._evict_unless_another_is, name=THREAD, daemon=False).start()

    def make_room(self) -> None:
        """For a disk that has filled before the quota did."""
        with suppress(OSError), Lock(self._locks / "eviction", wait=False):
            self._evict(self.used_bytes() - 1)

    def _add(self, size: int) -> int:
        with Lock(self._locks / "ledger"):
            known = read_record(self._ledger)
            total = size + (known if isinstance(known, int) else self._most_bytes + 1)
            write_record(self._ledger, total)
            return total

    def _evict_unless_another_is(self) -> None:
        try:
            with suppress(BlockingIOError), Lock(self._locks / "eviction", wait=False):
                # Builds that end meanwhile add to the ledger, and leave their eviction to this one.
                while (booked := self._add(0)) > self._most_bytes:
                    left = self._evict(self._most_bytes)
                    if self._add(left - booked) == left:
                        break
        except OSError as error:
            log.warning("The cache could not be trimmed: %s", error)

    def _evict(self, most_bytes: int) -> int:
        """Returns what is left. A download goes with the last environment that links to it."""
        if (used := self.used_bytes()) <= most_bytes:
            return used
        environments = {folder: _sizes(folder) for folder in by_age(self._environments)}
        holders = Counter(inode for files in environments.values() for inode in files)
        used = sum({inode: size for files in environments.values() for inode, size in files.items()}.values())
        for folder, files in environments.items():
            if (used > most_bytes * EVICT_TO or not (folder / MANIFEST).exists()) and self._remove(folder):
                holders.subtract(files.keys())
                used -= sum(size for inode, size in files.items() if not holders[inode])
        unlinked = [wheel for wheel in self._downloads.wheels() if all(it.st_nlink == 1 for it in _stats(wheel))]
        self._downloads.discard_unless_busy(unlinked)
        return self.used_bytes()

    def _remove(self, folder: Path) -> bool:
        try:
            with (
                Lock(self._locks / f"{folder.name}.use", wait=False),
                Lock(self._locks / f"{folder.name}.build", wait=False),
            ):
                (folder / MANIFEST).unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
        except BlockingIOError:
            return False
        return True


def by_age(environments: Path) -> list[Path]:
    """Debris, and then the least recently used."""

    def last_used(folder: Path) -> float:
        with suppress(OSError):
            return (folder / MANIFEST).stat().st_mtime
        return 0

    return sorted(environments.iterdir(), key=last_used)


def _sizes(*roots: Path) -> dict[int, int]:
    """By inode, since environments and downloads share their files."""
    return {file.st_ino: file.st_blocks * 512 for root in roots for file in _stats(root)}


def _stats(root: Path) -> Iterator[os.stat_result]:
    for folder, _, names in os.walk(root):
        for name in names:
            with suppress(FileNotFoundError):
                yield os.lstat(f"{folder}/{name}")
