"""Locks between threads and processes alike. The kernel drops one when its holder dies."""

import fcntl
import os
import threading
import weakref
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import ParamSpec, Self, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Lock:
    """Held from construction until it is released or collected. Without `wait`, raises BlockingIOError if taken."""

    def __init__(self, path: Path, *, shared: bool = False, wait: bool = True) -> None:
        self.descriptor = _open(path)
        self.release = weakref.finalize(self, os.close, self.descriptor)
        try:
            fcntl.flock(self.descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BaseException:
            self.release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def once(function: Callable[P, T]) -> Callable[P, T]:
    """Remembers its answers, and makes a thread wait for one that another is working out."""
    remembered: Callable[..., T] = cache(function)
    lock = threading.Lock()

    def call(*arguments: P.args, **named: P.kwargs) -> T:
        with lock:
            return remembered(*arguments, **named)

    return call


def _open(path: Path) -> int:
    # In a sticky folder, O_CREAT is refused on a file that another user made.
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    os.fchmod(descriptor, 0o644)
    return descriptor
