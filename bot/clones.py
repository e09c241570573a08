"""Bare git repositories in a cache: a mirror of GitHub's, or a runner's copy of that mirror."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from repro_runner.lab import SourceError
from repro_runner.locks import Lock
from repro_runner.source.git import SECONDS, command, git, variables

MB = 2**20
KEEP_DAYS = 30
FULL_CLONES = 10
"""A cache holds this many times the most that one repository may take."""
_MOST_PACKS = 50


class TooLargeError(SourceError):
    def __init__(self, most_mb: int) -> None:
        super().__init__(f"The repository is larger than the {most_mb} MB that `TRIAGE_SOURCE_MB` allows.")


def updating(folder: Path) -> Lock:
    """Held by the one process that changes the clone."""
    return _lock(folder, "update")


def reading(folder: Path) -> Lock:
    """Keeps the clone from being evicted, and counts as a use."""
    lock = _lock(folder, "use", shared=True)
    _beside(folder, "use").touch()
    return lock


def prepare(folder: Path) -> None:
    """Creates the clone, or clears away what a killed update left. Call it while `updating`."""
    if not (folder / "config").exists():
        folder.mkdir(mode=0o700, exist_ok=True)
        git(folder, "init", "--quiet", "--bare", "--template=")
    for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
        for leftover in folder.glob(pattern):
            leftover.unlink()


def refs_of(folder: Path) -> dict[str, str]:
    lines = git(folder, "for-each-ref", "--format=%(refname) %(objectname)").decode(errors="replace").split("\n")
    return {name: target for name, _, target in (line.rpartition(" ") for line in lines) if name}


def set_refs(folder: Path, wanted: Mapping[str, str]) -> None:
    """Leaves these refs and no others. Deletions go first, since `a/b` cannot be made beside `a`."""
    present = refs_of(folder)
    deletions = [f"delete {name}\n" for name in present if name not in wanted]
    updates = [f"update {name} {target}\n" for name, target in wanted.items() if present.get(name) != target]
    for lines in filter(None, (deletions, updates)):
        git(folder, "update-ref", "--stdin", stdin="".join(lines).encode())


def held(folder: Path, hashes: Sequence[str]) -> list[str]:
    """Those of the objects that the clone has."""
    answers = git(folder, "cat-file", "--batch-check=%(objectname)", stdin=_lines(hashes)).decode().splitlines()
    return [line for line in answers if " " not in line]


def write_pack(folder: Path, revisions: Sequence[str], file: IO[bytes]) -> None:
    _stream(folder, "pack-objects", "--revs", "--stdout", "--delta-base-offset", input=_lines(revisions), stdout=file)


def add_pack(folder: Path, file: IO[bytes], offset: int) -> None:
    os.lseek(file.fileno(), offset, os.SEEK_SET)  # `seek` may move only within Python's buffer.
    _stream(folder, "index-pack", "--stdin", stdin=file, stdout=subprocess.DEVNULL)


def compact(folder: Path) -> None:
    """Each update adds a pack. What no ref leads to is kept, since a job may be reading it."""
    if len(list(folder.glob("objects/pack/*.pack"))) > _MOST_PACKS:
        git(folder, "repack", "-a", "-d", "-q", "--keep-unreachable", "--no-write-bitmap-index")


def size_of(folder: Path) -> int:
    """In bytes. Every object of ours is in a pack."""
    total = 0
    for path in folder.glob("objects/pack/*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def within_limit(folder: Path, update: Callable[[], None]) -> None:
    """Where `update` raises TooLargeError, starts afresh once: the excess may be commits that were pushed over."""
    was_empty = not size_of(folder)
    prepare(folder)
    try:
        update()
    except TooLargeError:
        shutil.rmtree(folder)
        if was_empty:
            raise
        within_limit(folder, update)


def evict(cache: Path, most_mb: int, is_wanted: Callable[[Path], bool] = lambda folder: True) -> None:
    """Deletes the clones that are unwanted or long unused, and the least recently used beyond the cache's size."""
    room, oldest = FULL_CLONES * most_mb * MB, time.time() - KEEP_DAYS * 86_400
    for used_at, folder in sorted(((_used_at(each), each) for each in cache.glob("*.git")), reverse=True):
        size = size_of(folder)
        if size <= room and used_at > oldest and is_wanted(folder):
            room -= size
            continue
        with suppress(BlockingIOError), _lock(folder, "use", wait=False), _lock(folder, "update", wait=False):
            shutil.rmtree(folder, ignore_errors=True)


def _lines(words: Sequence[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()


def _stream(folder: Path, *arguments: str, **streams: Any) -> None:
    """For what is too large to hold in memory."""
    try:
        line = command(folder, *arguments)
        subprocess.run(line, env=variables(), stderr=subprocess.DEVNULL, timeout=2 * SECONDS, check=True, **streams)
    except subprocess.SubprocessError:
        raise SourceError(f"The repository cannot be passed on: `git {arguments[0]}` failed.") from None


def _used_at(folder: Path) -> float:
    try:
        return _beside(folder, "use").stat().st_mtime
    except FileNotFoundError:
        return 0


def _lock(folder: Path, kind: str, *, shared: bool = False, wait: bool = True) -> Lock:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Lock(_beside(folder, kind), shared=shared, wait=wait)


def _beside(folder: Path, kind: str) -> Path:
    """Not inside, since a lock must outlast the folder's deletion."""
    return folder.with_name(f"{folder.name}.{kind}")
