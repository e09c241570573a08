"""Built environments on disk, safe under concurrent use, interrupted builds and lost files.

An environment's manifest is written last and removed first, so a folder without one is debris. Whoever uses or
builds an environment holds its `use` lock shared, and eviction needs that lock alone.
"""

import logging
import shutil
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

from repro_runner.environments.bytecode import borrow_bytecode, site_packages
from repro_runner.environments.downloads import Downloads
from repro_runner.environments.integrity import inventory, matches_record
from repro_runner.environments.interpreters import Interpreter
from repro_runner.environments.quota import MANIFEST, Quota, by_age
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.environments.uv import Uv
from repro_runner.lab import Progress
from repro_runner.locks import Lock

log = logging.getLogger(__name__)

UNTRUSTED = "untrusted"


@dataclass(frozen=True)
class Stored:
    folder: Path
    lease: Lock
    is_new: bool = False

    @property
    def venv(self) -> Path:
        return self.folder / "venv"


class EnvironmentCache:
    def __init__(self, folder: Path, uv: Uv, quota_bytes: int) -> None:
        self._environments = folder / "environments"
        self._locks = folder / "locks"
        self._uv = uv
        self._downloads = Downloads(uv.cache, self._locks / "downloads")
        self.quota = Quota(folder, self._downloads, quota_bytes)
        self._edition: tuple[str, ...] = ()

    def through(self, uv: Uv, edition: str) -> "EnvironmentCache":
        """The same cache, for wheels from elsewhere. They share an environment only within one `edition`."""
        other = copy(self)
        other._uv, other._edition = uv, (edition,)
        return other

    def find(self, python: Interpreter, versions: Mapping[str, str]) -> Stored | None:
        """None where it is absent or damaged."""
        stored = self._lease(python, versions)
        manifest = read_record(stored.folder / MANIFEST)
        if not isinstance(manifest, dict) or not _is_whole(stored.venv, manifest.get("files"), len(versions)):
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
            if (stored.folder / MANIFEST).exists():
                log.warning("The cached environment of %s is damaged, and is built again.", title)
                (stored.folder / MANIFEST).unlink()
            progress(f"Installing {title}")
            shutil.rmtree(stored.folder, ignore_errors=True)
            stored.folder.mkdir(parents=True)
            try:
                self._install(python, versions, stored, building, is_trusted)
            except BaseException:
                shutil.rmtree(stored.folder, ignore_errors=True)
                with suppress(OSError):
                    self.quota.charge(None)
                raise
        self.quota.charge(stored.folder)
        return replace(stored, is_new=True)

    def _install(
        self, python: Interpreter, versions: Mapping[str, str], stored: Stored, building: Lock, is_trusted: bool
    ) -> None:
        with self._downloads.in_use():
            self._downloads.discard_damaged(versions)
            self._uv.install(python.path, versions, stored.venv, building)
        lenders = [each for each in by_age(self._environments)[::-1] if not (each / UNTRUSTED).exists()]
        borrow_bytecode(stored.venv, lenders)
        if not is_trusted:
            (stored.folder / UNTRUSTED).touch()
        manifest = {"python": python.version, "versions": dict(versions), "files": inventory(stored.venv)}
        write_record(stored.folder / MANIFEST, manifest)

    def _lease(self, python: Interpreter, versions: Mapping[str, str]) -> Stored:
        name = digest(python.path, python.version, dict(versions), *self._edition)
        self._locks.mkdir(parents=True, exist_ok=True)
        return Stored(self._environments / name, Lock(self._locks / f"{name}.use", shared=True))


def _is_whole(venv: Path, files: list[int] | None, packages: int) -> bool:
    if not (venv / "bin" / "python").exists():
        return False
    if files:
        return inventory(venv) == files
    # The first release kept no inventory.
    infos = list((site_packages(venv) or venv).glob("*.dist-info"))
    return len(infos) == packages and all(map(matches_record, infos))
