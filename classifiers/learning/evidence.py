"""How each label did on held-out issues, and what that allows. Act only on what was measured."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifiers.learning.terms import Flags, Floats, Integers

THRESHOLDS = np.arange(50, 100) / 100
SUGGEST_PRECISION = 0.6
_FEWEST_TO_APPLY = 20
_FEWEST_TO_SUGGEST = 5
# The threshold is picked on the issues that measure it, which flatters it. A margin of error takes that back.
_STANDARD_ERRORS = 1.0


@dataclass(frozen=True, slots=True)
class Tier:
    """The held-out issues on which a label reached `threshold`."""

    threshold: float
    offered: int
    right: int

    @property
    def precision(self) -> float:
        return self.right / self.offered


@dataclass(frozen=True, slots=True)
class Evidence:
    offered: Integers
    """Labels by thresholds: on how many held-out issues the label reached the threshold."""
    right: Integers
    """How many of those have the label."""
    support: Integers
    """How many held-out issues have each label."""

    @classmethod
    def measure(cls, probabilities: Floats, truth: Flags, known: Flags) -> "Evidence":
        offered = np.stack([((probabilities >= at) & known).sum(axis=0) for at in THRESHOLDS], axis=1)
        right = np.stack([((probabilities >= at) & known & truth).sum(axis=0) for at in THRESHOLDS], axis=1)
        return cls(offered, right, (truth & known).sum(axis=0))

    def to_apply(self, label: int, precision: float) -> Tier | None:
        offered, right = self.offered[label], self.right[label]
        # No sample proves a precision of 1, so there it is enough to have made no mistake.
        proven = (_lower_bound(right, offered) >= precision) | (right == offered)
        # Sure cases must not pay for doubtful ones: each issue has to come near the precision itself.
        likely = 2 * precision - 1 <= THRESHOLDS
        return self._lowest(label, proven & (likely | (THRESHOLDS[-1] == THRESHOLDS)) & (offered >= _FEWEST_TO_APPLY))

    def to_suggest(self, label: int) -> Tier | None:
        offered, right = self.offered[label], self.right[label]
        return self._lowest(label, (right >= SUGGEST_PRECISION * offered) & (offered >= _FEWEST_TO_SUGGEST))

    def _lowest(self, label: int, allowed: Flags) -> Tier | None:
        if not allowed.any():
            return None
        at = int(allowed.argmax())
        return Tier(float(THRESHOLDS[at]), int(self.offered[label, at]), int(self.right[label, at]))


def _lower_bound(right: Integers, offered: Integers) -> NDArray[np.float64]:
    """The lower end of Wilson's interval."""
    total, z = np.maximum(offered, 1), _STANDARD_ERRORS
    spread = z * np.sqrt(right * (total - right) / total + z * z / 4)
    bound: NDArray[np.float64] = (right + z * z / 2 - spread) / (total + z * z)
    return bound
