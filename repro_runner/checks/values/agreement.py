"""Holds printed values against each other: jit against eager, jax against NumPy, a GPU against the CPU."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from repro_runner.checks.script import Print
from repro_runner.checks.values.expectation import Answer
from repro_runner.checks.values.printed import Item, Printed, Value

# Relative gaps. float32 rounding stays under the first; TF32 and real faults reach the second.
_AGREE, _DISAGREE = 1e-5, 1e-3
_UNCLEAR = 1e-4


class Pair(NamedTuple):
    one: Item
    other: Item
    trusted: Item | None = None
    """Whichever of the two is the reference, if the script makes that plain."""

    @property
    def gap(self) -> float:
        return _largest_gap(self.one, self.other)

    def keeps_a_value_of(self, old: "Pair") -> bool:
        """Two values may also come to agree because the good one went bad."""
        candidates = [old.trusted] if old.trusted else [old.one, old.other]
        return any(_largest_gap(self.one, candidate) <= _DISAGREE for candidate in candidates)


def find_pairs(prints: Sequence[Print], output: Printed, *, told_to_agree: bool) -> list[Pair]:
    """The values that the script prints in order to compare them."""
    rows = output.rows
    if prints and rows and len(rows) % len(prints) == 0:
        rounds = (rows[start : start + len(prints)] for start in range(0, len(rows), len(prints)))
        if pairs := [pair for lines in rounds for pair in _pairs_of_twins(prints, lines)]:
            return pairs
    shown = [each for line in prints for each in line.shown]
    has_twins = any(one.is_twin_of(other) for one in shown[:8] for other in shown[:8])
    items = output.items if len(rows) == 1 else [row[-1] for row in rows]
    if len(items) == 2 and (told_to_agree or has_twins):
        return [Pair(items[0], items[1])]
    return []


def judge_pairs(pairs: Sequence[Pair], broken: Sequence[Pair] = ()) -> Answer:
    """`broken` holds the same pairs from a run that was wrong, and so shows how large a gap the report is about."""
    if not pairs:
        return "unknown"
    now = max(pair.gap for pair in pairs)
    if len(broken) != len(pairs):
        return "right" if now <= _AGREE else "wrong" if now >= _DISAGREE else "unknown"
    before = max(pair.gap for pair in broken)
    if not before:
        return "unknown"
    if now >= min(before / 2, 10 * _DISAGREE):
        return "wrong"
    if now > min(before / 20, _DISAGREE):
        return "unknown"
    return "right" if all(map(Pair.keeps_a_value_of, pairs, broken)) else "unknown"


def _largest_gap(one: Item, other: Item) -> float:
    """The largest relative difference, from 0 to 1."""
    if len(one) != len(other):
        return 1.0
    size = max((abs(value.number) for value in one + other if value.number and value.is_finite), default=0.0)
    return max((_gap(a, b, max(size, 1.0)) for a, b in zip(one, other, strict=True)), default=0.0)


def _gap(one: Value, other: Value, size: float) -> float:
    a, b = one.number, other.number
    if a is None or b is None:
        return float(one.text != other.text)
    if a == b or (math.isnan(a) and math.isnan(b)):
        return 0.0
    if not (one.is_finite and other.is_finite) or (one.text + other.text).replace("-", "").isdigit():
        return 1.0
    relative = min(1.0, abs(a - b) / max(abs(a), abs(b)))
    # 0 against 1e-8 may be rounding or the very fault.
    return min(relative, _UNCLEAR) if abs(a - b) <= 1e-6 * size else relative


def _pairs_of_twins(prints: Sequence[Print], rows: Sequence[tuple[Item, ...]]) -> list[Pair]:
    # A label may hold numbers too, so a print's values are counted from the end of its line.
    cells = [
        cell
        for line, row in zip(prints, rows, strict=True)
        for cell in reversed(list(zip(reversed(line.shown), reversed(_parted(row, len(line.shown))), strict=False)))
    ][:64]
    pairs: list[Pair] = []
    taken: set[int] = set()
    for i, (one, item) in enumerate(cells):
        free = (j for j in range(i + 1, len(cells)) if j not in taken and one.is_twin_of(cells[j][0]))
        if i not in taken and (j := next(free, None)) is not None:
            taken.add(j)
            other, twin = cells[j]
            pairs.append(
                Pair(item, twin, None if one.trust == other.trust else item if one.trust > other.trust else twin)
            )
    return pairs


def _parted(row: tuple[Item, ...], count: int) -> tuple[Item, ...]:
    """A tuple of values prints as one item."""
    if len(row) != 1 or len(row[0]) % count:
        return row
    size = len(row[0]) // count
    return tuple(row[0][start : start + size] for start in range(0, len(row[0]), size))
