"""Keeps what was loaded for the most recently used repositories."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")

_REPOSITORIES = 8


class Latest(Generic[Value]):
    """One version of each value. `functools.lru_cache` would also keep the replaced ones, which are large."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Hashable, Value]] = OrderedDict()
        # Held while loading, since threads that all miss at once would each load their own copy.
        self._lock = threading.Lock()

    def get(self, key: Hashable, version: Hashable, load: Callable[[], Value]) -> Value:
        with self._lock:
            if key not in self._entries or self._entries[key][0] != version:
                self._entries.pop(key, None)
                self._entries[key] = version, load()
            self._entries.move_to_end(key)
            if len(self._entries) > _REPOSITORIES:
                self._entries.popitem(last=False)
            return self._entries[key][1]
