"""Tries each way of making a script smaller until none works."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from repro_runner.context import OutOfTimeError
from repro_runner.search.shrink import expressions, statements
from repro_runner.search.shrink.tree import render, unbound_names

Pass = Callable[[ast.Module], Iterator[str]]

# Big cuts come first, since each candidate costs a run. Names are never changed: a person has to read the result.
_STATEMENT_PASSES: tuple[Pass, ...] = (statements.drop_unused, statements.drop_chunks, statements.drop_each)
_ALL_PASSES: tuple[Pass, ...] = (
    *_STATEMENT_PASSES,
    statements.unwrap_blocks,
    expressions.hoist_operands,
    expressions.drop_arguments,
    expressions.drop_parameters,
    expressions.drop_items,
    expressions.lower_sizes,
    statements.inline_single_uses,
)


def shrink(script: str, still_fails: Callable[[str], bool | None], *, keep_values: bool = False) -> list[str]:
    """Each smaller script that still failed, the smallest last. `keep_values` removes whole statements only."""
    reducer = _Reducer(script, still_fails)
    with suppress(OutOfTimeError):
        # A list, so that every pass gets its turn in each round.
        while any([reducer.apply(way) for way in (_STATEMENT_PASSES if keep_values else _ALL_PASSES)]):  # noqa: C419
            pass
    return reducer.accepted


def size(script: str) -> tuple[int, int]:
    """Nodes, then the sum of the whole numbers. Every accepted step lowers this, so the search ends."""
    nodes = list(ast.walk(ast.parse(script)))
    numbers = [node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) is int]
    return len(nodes), sum(numbers)


class _Reducer:
    def __init__(self, script: str, still_fails: Callable[[str], bool | None]) -> None:
        self.accepted: list[str] = []
        self._still_fails = still_fails
        self._script = render(ast.parse(script))
        self._unbound = unbound_names(ast.parse(script))
        self._tried = {self._script}

    def apply(self, way: Pass) -> bool:
        """Goes through one pass. After a success it resumes at the same place, not at the start."""
        before, position = len(self.accepted), 0
        while True:
            for candidate in islice(way(ast.parse(self._script)), position, None):
                if self._accept(candidate):
                    break
                position += 1
            else:
                return len(self.accepted) > before

    def _accept(self, candidate: str) -> bool:
        if candidate in self._tried:
            return False
        self._tried.add(candidate)
        if not (self._is_worth_running(candidate) and self._still_fails(candidate)):
            return False
        self._script = candidate
        self.accepted.append(candidate)
        return True

    def _is_worth_running(self, candidate: str) -> bool:
        try:
            tree = ast.parse(candidate)
        except SyntaxError:
            return False
        return bool(tree.body) and unbound_names(tree) <= self._unbound and size(candidate) < size(self._script)
