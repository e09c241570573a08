"""When two printed values count as equal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from repro_runner.checks.values.printed import Value

# float32 special functions are good to about 1e-5, and their last digits move between releases.
_RELATIVE, _NEAR_ZERO = 1e-4, 1e-6


@dataclass(frozen=True)
class Tolerance:
    relative: float = _RELATIVE
    near_zero: float = _NEAR_ZERO
    rounded: bool = True
    """The quoted value may have been cut to a few digits."""
    estimated: bool = False
    """It may have been cut to a single digit."""
    signed_zero: bool = False

    def close(self, quoted: Value, seen: Value) -> bool:
        a, b = quoted.number, seen.number
        if a is None or b is None:
            return quoted.text == seen.text
        if not (math.isfinite(a) and math.isfinite(b)):
            return a == b or (math.isnan(a) and math.isnan(b))
        if a == b:
            return not self.signed_zero or math.copysign(1, a) == math.copysign(1, b)
        if _is_integer(quoted) and _is_integer(seen) and not self.estimated:
            return False
        allowed = (
            max(self.relative * abs(a), _rounding(quoted, self.estimated) if self.rounded else 0)
            if a
            else self.near_zero
        )
        return abs(a - b) <= allowed

    def all_close(self, quoted: Sequence[Value], seen: Sequence[Value]) -> bool:
        return len(quoted) == len(seen) and all(map(self.close, quoted, seen))

    def separating(self, right: Sequence[Value], wrong: Sequence[Value]) -> "Tolerance":
        """Narrowed, where the report is about a difference so small that this tolerance would hide it."""
        if not self.all_close(right, wrong):
            return self
        pairs = [(a.number, b.number) for a, b in zip(right, wrong, strict=True) if a.is_finite]
        gaps = [(abs(a - b), abs(a)) for a, b in pairs if a is not None and b is not None and a != b]
        if not gaps:
            return replace(self, signed_zero=True)
        relative = max((gap / size for gap, size in gaps if size), default=math.inf)
        near_zero = max((gap for gap, size in gaps if not size), default=math.inf)
        return Tolerance(min(self.relative, relative / 4), min(self.near_zero, near_zero / 4), rounded=False)


ROUGHLY = Tolerance(relative=0.03, near_zero=1e-3, estimated=True)
"""For "about 0.02"."""


def is_as_written(quoted: Value, seen: Value) -> bool:
    """To the last digit, unless the reporter left digits out."""
    return Tolerance(relative=0, near_zero=0, rounded=len(quoted.text) < len(seen.text)).close(quoted, seen)


def is_far_nearer(goal: Value, old: Value, new: Value) -> bool:
    """The new value has closed nine tenths of the gap."""
    if goal.number is None or old.number is None or new.number is None or not (goal.is_finite and new.is_finite):
        return False
    gap = abs(old.number - goal.number) if old.is_finite else abs(goal.number)
    return abs(new.number - goal.number) <= gap / 10


def _is_integer(value: Value) -> bool:
    return value.text.lstrip("+-").isdigit()


def _rounding(value: Value, is_estimate: bool) -> float:
    """0.0212 may stand for 0.02121, and 0.33 for a third, but 4.0 and 1.5 stand for themselves."""
    _, digits, exponent = Decimal(value.text).as_tuple()
    if is_estimate and isinstance(exponent, int) and exponent < 0:
        return 10.0**exponent / 2
    if not isinstance(exponent, int) or len(digits) < 2 or digits[-1] == 0 or _is_integer(value):
        return 0.0
    step = 10.0 ** min(exponent, 300)
    return step if len(digits) > 2 else step / 2 if exponent < -1 else 0.0
