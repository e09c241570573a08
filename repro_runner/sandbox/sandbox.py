"""Runs scripts: each in a sandbox of its own, or many forked in one."""

import ast
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property
from pathlib import Path

from repro_runner.lab import Execution, NoSandboxError, RunRequest, Runtime, WarmRun
from repro_runner.sandbox.gpus import Card, find_cards, take_turn
from repro_runner.sandbox.session import Session
from repro_runner.sandbox.view import View


class Sandbox:
    def __init__(self, private: Sequence[Path]) -> None:
        self._private = private

    @cached_property
    def cards(self) -> tuple[Card, ...]:
        """Those that runs may use."""
        return tuple(card for card in find_cards() if not card.obstacle)

    def run(self, runtime: Runtime, request: RunRequest, outbox: Path | None = None) -> Execution:
        with (
            self._turn(request) as cards,
            closing(Session(View(runtime, request, cards, self._private), outbox=outbox)) as session,
        ):
            return session.run(request.script, request.limits.run_seconds)

    @contextmanager
    def warm(self, runtime: Runtime, request: RunRequest) -> Iterator[WarmRun]:
        with self._turn(request) as cards:
            view = View(runtime, request, cards, self._private)
        with closing(_Forker(view)) as forker:
            yield forker.run

    def on(self, card: Card) -> "Sandbox":
        """The same, with this one GPU."""
        other = Sandbox(self._private)
        other.cards = (card,)
        return other

    def _turn(self, request: RunRequest) -> AbstractContextManager[tuple[Card, ...]]:
        cards = self.cards if request.device == "gpu" else ()
        count = min(request.gpus, len(cards))
        # Two timings can be compared only if they come from the same GPUs.
        return take_turn(cards[:count] if request.is_timed else cards, count)


class _Forker:
    """Holds its GPUs only while a script runs, and replaces a sandbox that a script has left dirty."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._preload = imported_modules(view.request.script)
        self._session: Session | None = None
        self._one_at_a_time = threading.Lock()

    def run(self, script: str, seconds: float) -> Execution:
        # Packages read their variables when they are imported, which in a fork is too late.
        fork = "environ" not in script and "putenv" not in script
        with self._one_at_a_time, take_turn(self._view.cards, len(self._view.cards)):
            if not (self._session and self._session.reusable):
                self.close()
                self._session = self._start()
            return self._session.run(script, min(seconds, self._view.request.limits.run_seconds), fork=fork)

    def close(self) -> None:
        if self._session:
            self._session.close()

    def _start(self) -> Session:
        try:
            return Session(self._view, self._preload)
        except NoSandboxError:
            # An import may be the very thing that crashes.
            self._preload = []
            return Session(self._view)


def imported_modules(script: str) -> list[str]:
    """Whatever the script's imports might name, beyond the standard library."""
    try:
        nodes = list(ast.walk(ast.parse(script)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    outside = (name for name in names if name.partition(".")[0] not in sys.stdlib_module_names)
    return [name for name in dict.fromkeys(outside) if "__main__" not in name]
