"""Runs scripts: each in a sandbox of its own, or many forked in one."""

import ast
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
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
        return find_cards()

    def run(self, runtime: Runtime, request: RunRequest, outbox: Path | None = None) -> Execution:
        with _turn(self._cards_for(request)) as card:
            view = View(runtime, request, card, self._private, outbox)
            with closing(Session(view)) as session:
                return session.run(request.script, request.limits.run_seconds)

    @contextmanager
    def warm(self, runtime: Runtime, request: RunRequest) -> Iterator[WarmRun]:
        with _turn(self._cards_for(request)) as card:
            view = View(runtime, request, card, self._private)
        with closing(_Forker(view)) as forker:
            yield forker.run

    def _cards_for(self, request: RunRequest) -> Sequence[Card]:
        return self.cards if request.device == "gpu" else ()


class _Forker:
    """Holds its GPU only while a script runs, and replaces a sandbox that a script has left dirty."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._preload = imported_modules(view.request.script)
        self._session: Session | None = None
        self._one_at_a_time = threading.Lock()

    def run(self, script: str, seconds: float) -> Execution:
        # Packages read their variables when they are imported, which in a fork is too late.
        fork = "environ" not in script and "putenv" not in script
        with self._one_at_a_time, _turn([self._view.card] if self._view.card else ()):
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


@contextmanager
def _turn(cards: Sequence[Card]) -> Iterator[Card | None]:
    with ExitStack() as stack:
        card = None
        if cards:
            card, lock = take_turn(cards)
            stack.enter_context(lock)
        yield card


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
