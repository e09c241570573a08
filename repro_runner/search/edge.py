"""Finds where a failure ends, walking away from a release that has it. No I/O.

Positions count releases from the failing one, which is 0. The probe says whether a position has the same failure:
yes, no, or None where it cannot tell.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from repro_runner.context import OutOfTimeError

Probe = Callable[[int], bool | None]


@dataclass(frozen=True, slots=True)
class Edge:
    last_bad: int
    first_good: int | None
    finished: bool = True

    @property
    def is_exact(self) -> bool:
        """Adjacent, and both sides confirmed."""
        return self.finished and self.first_good == self.last_bad + 1


def find_edge(last: int, probe: Probe, hints: Iterable[int] = ()) -> Edge:
    """The nearest edge among positions 0 to `last`. `hints` are said to be good, and are checked like any other."""
    known: dict[int, bool | None] = {0: True}
    # Doubling steps find a bug that lived for a single release at once, and an old one in logarithmic time.
    steps = sorted(
        step for step in {*(2**power for power in range(last.bit_length())), *hints, last} if 0 < step <= last
    )
    confirmed = {0}
    try:
        while True:
            edge = _edge(known)
            position = _next_position(edge, known, steps)
            if position is not None:
                known[position] = probe(position)
            elif edge.is_exact and (unconfirmed := {edge.last_bad, edge.last_bad + 1} - confirmed):
                position = max(unconfirmed)
                confirmed.add(position)
                known[position] = _reconcile(known[position], probe(position))
            else:
                return edge
    except OutOfTimeError:
        edge = _edge(known)
        return Edge(edge.last_bad, edge.first_good, finished=False)


def _reconcile(first: bool | None, second: bool | None) -> bool | None:
    """A release that answers in two ways cannot stand at a boundary."""
    return first if first == second else None


def _edge(known: dict[int, bool | None]) -> Edge:
    first_good = min((position for position, bad in known.items() if bad is False), default=None)
    beyond = math.inf if first_good is None else first_good
    return Edge(max(position for position, bad in known.items() if bad and position < beyond), first_good)


def _next_position(edge: Edge, known: dict[int, bool | None], steps: list[int]) -> int | None:
    if edge.first_good is None and (step := next((step for step in steps if step not in known), None)):
        return step
    end = math.inf if edge.first_good is None else edge.first_good
    tried = sorted(position for position in known if edge.last_bad <= position <= end)
    gaps = [(low, high) for low, high in pairwise(tried) if high - low > 1]
    # Releases that cannot tell come in runs, so the gaps that touch a decided release are the likeliest to pay.
    # Those between two such releases matter only when a good one lies beyond them.
    outer = [gap for gap in gaps if gap[0] == edge.last_bad or gap[1] == edge.first_good]
    candidates = outer or (gaps if edge.first_good is not None else [])
    return sum(candidates[0]) // 2 if candidates else None
