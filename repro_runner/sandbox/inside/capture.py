"""What a run leaves behind: its output and its files, both capped."""

from __future__ import annotations

import os
import time

from .usage import SCRATCH

COLLECTED_FILES = 50
COLLECTED_BYTES = 512 * 1024
OUTBOX = "/tmp/outbox"
LOADER_LOG = "/tmp/.loader"


class Stream:
    """Keeps the start and the end of what is written, since results come first and tracebacks last."""

    def __init__(self, capacity: int) -> None:
        self.size = 0
        self.written_at = 0.0
        self._capacity = capacity
        self._head = b""
        self._tail = b""

    def add(self, chunk: bytes) -> None:
        if chunk:
            self.written_at = time.monotonic()
        self.size += len(chunk)
        self._head += chunk[: self._capacity - len(self._head)]
        self._tail = (self._tail + chunk)[-self._capacity :]

    def text(self, room: int) -> str:
        if self.size <= room:
            return self._head.decode(errors="replace")
        head, tail = self._head[: room // 3], self._tail[room // 3 - room :]
        return (head + b"\n[... %d bytes left out ...]\n" % (self.size - room) + tail).decode(errors="replace")


def share(capacity: int, stdout: Stream, stderr: Stream) -> tuple[str, str]:
    """Each stream has half the room, and whatever the other leaves unused."""
    half = capacity // 2
    return stdout.text(max(half, capacity - stderr.size)), stderr.text(max(half, capacity - stdout.size))


def collect(pattern: str) -> dict[str, str]:
    """Call it only when no process of the script is left to swap a file for a link."""
    from fnmatch import fnmatch

    files: dict[str, str] = {}
    room = COLLECTED_BYTES
    for folder, _, names in os.walk(SCRATCH[0]):
        for path in sorted(os.path.join(folder, name) for name in names):
            name = os.path.relpath(path, SCRATCH[0])
            plain = os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK)
            if plain and name.isprintable() and fnmatch(name, pattern.replace("**/", "*")):
                with open(path, "rb") as file:
                    content = file.read(room + 1)
                if len(content) <= room and b"\0" not in content and len(files) < COLLECTED_FILES:
                    files[name] = content.decode(errors="replace")
                    room -= len(content)
    return files


def outbox(most_bytes: int) -> list[tuple[str, int]]:
    """The name and size of each plain file in the outbox. A sparse one is larger than the room that it took."""
    found = []
    for folder, _, names in os.walk(OUTBOX) if not os.path.islink(OUTBOX) else ():
        for path in (os.path.join(folder, name) for name in names):
            if os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK):
                most_bytes -= os.path.getsize(path) + 4096
                found += [(os.path.relpath(path, OUTBOX), os.path.getsize(path))] if most_bytes >= 0 else []
    return found


def loader_log() -> str:
    """glibc writes a file for each process, and most of it lists the folders that were tried."""
    from glob import glob

    lines: dict[str, None] = {}
    for path in sorted(glob(f"{LOADER_LOG}.*")):
        if os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK):
            with open(path, errors="replace") as file:
                events = (line.partition(":")[2].strip() for line in iter(lambda: file.readline(1000), ""))
                lines.update(
                    dict.fromkeys(each for each in events if each.startswith(("find library=", "calling init")))
                )
    return "\n".join(lines)[:COLLECTED_BYTES]


def scratch_entries() -> set[str]:
    """What is in the scratch folders, short of any environment that is mounted beneath them."""
    found: set[str] = set()
    for root in SCRATCH:
        for folder, folders, names in os.walk(root):
            found.update(os.path.join(folder, name) for name in folders + names)
            folders[:] = [name for name in folders if not os.path.ismount(os.path.join(folder, name))]
    return found


def restore_scratch(original: set[str]) -> bool:
    """Whether the scratch folders are as they were."""
    try:
        for path in sorted(scratch_entries() - original, reverse=True):
            (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
        return scratch_entries() == original
    except (OSError, RecursionError):
        return False
