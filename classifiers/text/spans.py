"""Edits Python at the places that its syntax tree gives, and leaves the rest as it was written."""

import ast
from collections.abc import Iterable
from itertools import accumulate

Place = tuple[int, int]
"""A line, from 1, and a byte in it."""
Edit = tuple[Place, Place, str]


def start_of(node: ast.expr | ast.stmt | ast.keyword) -> Place:
    return node.lineno, node.col_offset


def end_of(node: ast.expr | ast.stmt | ast.keyword) -> Place:
    return node.end_lineno or node.lineno, node.end_col_offset or 0


def edited(source: str, edits: Iterable[Edit]) -> str:
    """Each edit puts its text in place of a span. One that starts inside an earlier one is dropped."""
    data = source.encode()
    starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    parts, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[0]):
        low, high = (starts[line - 1] + column for line, column in (start, end))
        if low >= done:
            parts += [data[done:low], text.encode()]
            done = high
    return b"".join([*parts, data[done:]]).decode()
