"""Finds where a failure ends, walking away from a revision that has it. No I/O.

Positions count revisions from the failing one, which is 0. The probe says whether a position has the same failure:
yes, no, or None where it cannot tell.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from repro_runner.context import OutOfTimeError, together
from repro_runner.result import Run

Probe = Callable[[int], bool | None]
Known = dict[int, bool | None]

_ANSWERS = {"same-failure": True, "passed": False}
# Hundreds of commits in a row may fail to build, and the edge may lie among them.
_MOST_UNTOLD_WITHIN = 32


@dataclass(frozen=True, slots=True)
class Edge:
    last_bad: int
    first_good: int | None
    finished: bool = True
    is_confirmed: bool = True
    """False where position 0 was only taken to fail, and does not."""

    @property
    def is_exact(self) -> bool:
        """Adjacent, and both sides confirmed."""
        return self.finished and self.is_confirmed and self.first_good == self.last_bad + 1


def answer_of(run: Run | None) -> bool | None:
    return _ANSWERS.get(run.outcome) if run else None


def find_edge(
    last: int,
    probe: Probe,
    hints: Iterable[int] = (),
    *,
    confirm: Probe | None = None,
    is_bracketed: bool = False,
    width: int = 1,
    narrowed: Callable[[int], object] = lambda left: None,
) -> Edge:
    """The nearest edge among positions 0 to `last`. `hints` are said to be good, and are checked like any other.

    `confirm` asks again of the two positions at an edge. With `is_bracketed`, 0 is taken to fail and `last` to be good
    until either stands at one. Up to `width` probes are made at once. `narrowed` hears how many positions are left.
    """
    known: Known = {0: True, last: False} if is_bracketed else {0: True}
    # Doubling steps find a bug that lived for a single release at once, and an old one in logarithmic time.
    doubling = () if is_bracketed else {*(2**power for power in range(last.bit_length())), *hints, last}
    steps = sorted(step for step in doubling if 0 < step <= last)
    confirmed = set() if is_bracketed else {0}
    try:
        while True:
            edge = _edge(known)
            if positions := _next_positions(edge, known, steps, width):
                narrowed((last if edge.first_good is None else edge.first_good) - edge.last_bad)
                known |= zip(positions, _at_once(probe, positions), strict=True)
            elif edge.is_exact and (unconfirmed := {edge.last_bad, edge.last_bad + 1} - confirmed):
                positions = sorted(unconfirmed, reverse=True)[:width]
                confirmed.update(positions)
                # A revision that answers in two ways cannot stand at a boundary.
                for position, answer in zip(positions, _at_once(confirm or probe, positions), strict=True):
                    known[position] = answer if answer == known[position] else None
            else:
                return edge
    except OutOfTimeError:
        edge = _edge(known)
        return Edge(edge.last_bad, edge.first_good, finished=False)


def _at_once(probe: Probe, positions: list[int]) -> list[bool | None]:
    return together([partial(probe, position) for position in positions])


def _edge(known: Known) -> Edge:
    first_good = min((position for position, bad in known.items() if bad is False), default=None)
    beyond = math.inf if first_good is None else first_good
    failing = [position for position, bad in known.items() if bad and position < beyond]
    return Edge(max(failing, default=0), first_good, is_confirmed=bool(failing))


def _next_positions(edge: Edge, known: Known, steps: list[int], width: int) -> list[int]:
    if edge.first_good is None and (ahead := [step for step in steps if step not in known]):
        return ahead[:width]
    end = math.inf if edge.first_good is None else edge.first_good
    tried = sorted(position for position in known if edge.last_bad <= position <= end)
    gaps = [(low, high) for low, high in pairwise(tried) if high - low > 1]
    # Revisions that cannot tell come in runs, so the gaps that touch a decided one are the likeliest to pay.
    # Those between two such revisions matter only when a good one lies beyond them.
    outer = [gap for gap in gaps if gap[0] == edge.last_bad or gap[1] == edge.first_good]
    inner = gaps if edge.first_good is not None and len(tried) < _MOST_UNTOLD_WITHIN else []
    for low, high in (outer or inner)[:1]:
        parts = min(width + 1, high - low)
        return [low + (high - low) * part // parts for part in range(1, parts)]
    return []
