"""How two revisions' costs compare, and what that settles. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from statistics import fmean, median, stdev

from repro_runner.checks.cost.readings import Costs, Series

# The interval is looked at after every pair, and each look is one more chance to err. So it is wide, and has to clear
# a margin as well.
_DOUBT = 0.01
FEWEST_PAIRS, ENOUGH_PAIRS, MOST_PAIRS = 6, 10, 40
_TIGHT = 1.3
_USUAL_MARGIN, _LEAST_MARGIN, _WIDEST_MARGIN, _NEGLIGIBLE = 1.2, 1.05, 2.0, 1.1


@dataclass(frozen=True)
class Ratio:
    """Of another revision's cost to the fast one's."""

    series: Series
    value: float
    low: float
    high: float
    pairs: int
    costs: tuple[float, float]
    """The median of each, the fast one first."""


class Finding(Enum):
    SLOWER = auto()
    SLIGHTLY_SLOWER = auto()
    """By far less than the report says."""
    NO_SLOWER = auto()


def ratios_of(pairs: Sequence[tuple[Costs, Costs]]) -> list[Ratio]:
    """For each series that every run has. Runs in a pair were made together, so that a drift cancels out."""
    from scipy.special import stdtrit

    runs = [costs for pair in pairs for costs in pair]
    shared = [each for each in runs[0] if all(each in costs for costs in runs)] if len(pairs) >= FEWEST_PAIRS else []
    # A bare number that never varies is a result, and no timing.
    shared = [each for each in shared if each.is_sure or not each.line or len({fast[each] for fast, _ in pairs}) > 1]
    ratios = []
    for series in shared:
        fast, other = ([pair[side][series] for pair in pairs] for side in (0, 1))
        logs = [math.log(theirs / ours) for ours, theirs in zip(fast, other, strict=True)]
        reach = float(stdtrit(len(logs) - 1, 1 - _DOUBT / 2 / len(shared))) * stdev(logs) / math.sqrt(len(logs))
        value, low, high = (math.exp(min(fmean(logs) + step, 100)) for step in (0, -reach, reach))
        ratios.append(Ratio(series, value, low, high, len(logs), (median(fast), median(other))))
    return ratios


def worst(ratios: Sequence[Ratio]) -> Ratio:
    return max(ratios, key=lambda ratio: ratio.low)


def find_slowdown(ratios: Sequence[Ratio], claimed: float | None) -> Finding | None:
    """A slowdown counts from halfway to the claimed one, on a scale of ratios. None while noise leaves it open."""
    margin = min(max(math.sqrt(claimed), _LEAST_MARGIN), _WIDEST_MARGIN) if claimed else _USUAL_MARGIN
    # The ratio is published, and later comparisons are held to it, so it is worth a few more pairs.
    if not ratios or any(each.high > each.low * _TIGHT and each.pairs < ENOUGH_PAIRS for each in ratios):
        return None
    if (ratio := worst(ratios)).low > margin:
        return Finding.SLOWER
    if any(each.high >= margin for each in ratios):
        return None
    if ratio.low > _NEGLIGIBLE:
        return Finding.SLIGHTLY_SLOWER
    return Finding.NO_SLOWER if all(each.value < _NEGLIGIBLE for each in ratios) else None


def keeps_the_loss(ratio: Ratio, loss: Ratio) -> bool | None:
    """False where it has won back four fifths of the loss, and three quarters of it on a scale of ratios."""
    bound = min(1 + (loss.value - 1) / 5, loss.value**0.25)
    return True if ratio.low > bound else False if ratio.high < bound else None
