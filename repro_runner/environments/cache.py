"""Built environments on disk, safe under concurrent use and interrupted builds, and within a quota.

An environment's manifest is written last and removed first, so a folder without one is debris. Whoever uses or
builds an environment holds its `use` lock shared, and eviction needs that lock alone.
"""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from repro_runner.environments.bytecode import borrow_bytecode
from repro_runner.environments.interpreters import Interpreter
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.environments.uv import Uv, UvError
from repro_runner.lab import Progress
from repro_runner.locks import Lock

UNTRUSTED = "untrusted"
MANIFEST = "manifest.json"
# Evicting below the quota leaves room for the next builds, and for uv's cache.
EVICT_TO = 0.7


@dataclass(frozen=True)
class Stored:
    folder: Path
    lease: Lock

    @property
    def venv(self) -> Path:
        return self.folder / "venv"


class EnvironmentCache:
    def __init__(self, folder: Path, uv: Uv, quota_bytes: int) -> None:
        self._environments = folder / "environments"
        self._locks = folder / "locks"
        self._ledger = folder / "usage.json"
        self._uv = uv
        self._quota = quota_bytes
        self._edition: tuple[str, ...] = ()

    def through(self, uv: Uv, edition: str) -> "EnvironmentCache":
        """The same cache, for wheels from elsewhere. They share an environment only within one `edition`."""
        other = copy(self)
        other._uv, other._edition = uv, (edition,)
        return other

    def find(self, python: Interpreter, versions: Mapping[str, str]) -> Stored | None:
        stored = self._lease(python, versions)
        if read_record(stored.folder / MANIFEST) is None:
            return None
        (stored.folder / MANIFEST).touch()
        return stored

    def obtain(
        self,
        python: Interpreter,
        versions: Mapping[str, str],
        progress: Progress,
        title: str,
        *,
        is_trusted: bool = True,
    ) -> Stored:
        """One that is not trusted lends no bytecode: its smoke test, which compiles that, runs a stranger's package."""
        stored = self._lease(python, versions)
        with Lock(self._locks / f"{stored.folder.name}.build") as building:
            if found := self.find(python, versions):
                return found
            progress(f"Installing {title}")
            shutil.rmtree(stored.folder, ignore_errors=True)
            stored.folder.mkdir(parents=True)
            try:
                self._uv.install(python.path, versions, stored.venv, building)
                borrow_bytecode(stored.venv, [each for each in self._by_age()[::-1] if not (each / UNTRUSTED).exists()])
                if not is_trusted:
                    (stored.folder / UNTRUSTED).touch()
            except BaseException:
                shutil.rmtree(stored.folder, ignore_errors=True)
                self._ledger.unlink(missing_ok=True)
                raise
            write_record(stored.folder / MANIFEST, {"python": python.version, "versions": dict(versions)})
        self._account_for(stored.folder)
        return stored

    def used_bytes(self) -> int:
        return sum(_sizes(self._environments, self._uv.cache).values())

    def _lease(self, python: Interpreter, versions: Mapping[str, str]) -> Stored:
        name = digest(python.path, python.version, dict(versions), *self._edition)
        self._locks.mkdir(parents=True, exist_ok=True)
        return Stored(self._environments / name, Lock(self._locks / f"{name}.use", shared=True))

    def _by_age(self) -> list[Path]:
        """Debris, and then the least recently used."""

        def last_used(folder: Path) -> float:
            with suppress(OSError):
                return (folder / MANIFEST).stat().st_mtime
            return 0

        return sorted(self._environments.iterdir(), key=last_used)

    def _account_for(self, added: Path) -> None:
        """The ledger counts a shared file each time, so it errs high. Only when it is over is the disk measured."""
        size = sum(_sizes(added).values())
        with Lock(self._locks / "ledger"):
            known = read_record(self._ledger)
            used = self.used_bytes() if known is None or known + size > self._quota else known + size
            if used > self._quota:
                self._evict()
                used = self.used_bytes()
            write_record(self._ledger, used)

    def _evict(self) -> None:
        files = {folder: _sizes(folder) for folder in self._by_age()}
        holders = Counter(inode for sizes in files.values() for inode in sizes)
        used = sum({inode: size for sizes in files.values() for inode, size in sizes.items()}.values())
        for folder, sizes in files.items():
            if (used > self._quota * EVICT_TO or not (folder / MANIFEST).exists()) and self._remove(folder):
                holders.subtract(sizes.keys())
                used -= sum(size for inode, size in sizes.items() if not holders[inode])
        # uv gives up if others keep its cache busy. The next build will try again.
        with suppress(UvError):
            self._uv.clean_cache()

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


def _sizes(*roots: Path) -> dict[int, int]:
    """By inode, since environments and uv's cache share their files."""
    return {file.st_ino: file.st_blocks * 512 for root in roots for file in _stats(root)}


def _stats(root: Path) -> Iterator[os.stat_result]:
    for folder, _, names in os.walk(root):
        for name in names:
            with suppress(FileNotFoundError):
                yield os.lstat(f"{folder}/{name}")
