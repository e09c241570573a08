"""The unpacked wheels in uv's cache, which environments link to. uv fetches one again if its folder has gone.

uv's own `cache clean` takes every version of a package, and waits for all of uv's other processes.
"""

import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name, canonicalize_version

from repro_runner.environments.integrity import matches_record
from repro_runner.locks import Lock


class Downloads:
    def __init__(self, uv_cache: Path, lock: Path) -> None:
        self.folder = uv_cache
        self._lock = lock
        self._trash = uv_cache / "trash"

    def in_use(self) -> Lock:
        return Lock(self._lock, shared=True)

    def wheels(self) -> list[Path]:
        return list(self.folder.glob("archive-v*/*"))

    def discard_damaged(self, versions: Mapping[str, str]) -> None:
        """uv links whatever is left of a wheel, without a word."""
        wanted = {_release(*each) for each in versions.items()}
        for wheel in self.wheels():
            info = next(wheel.glob("*.dist-info"), None)
            if not info or (_release(*info.stem.rpartition("-")[::2]) in wanted and not matches_record(info)):
                self._discard(wheel)

    def discard_unless_busy(self, wheels: list[Path]) -> None:
        """Builds wait only for the renaming."""
        with suppress(BlockingIOError), Lock(self._lock, wait=False):
            for wheel in wheels:
                self._discard(wheel)
        shutil.rmtree(self._trash, ignore_errors=True)

    def _discard(self, wheel: Path) -> None:
        self._trash.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            wheel.rename(self._trash / uuid.uuid4().hex)


def _release(name: str, version: str) -> tuple[str, str]:
    return canonicalize_name(name), canonicalize_version(version)
