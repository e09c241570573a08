"""How many attempts a claim needs."""

import math

from classifiers.failure.symptom import Symptom
from repro_runner.result import Run

_STEADY, _INTERMITTENT, _MOST = 3, 10, 20
# The chance that a failure which is still there stays hidden through every attempt.
_MISS = 0.05


def attempts_to_show(symptom: Symptom) -> int:
    """Before saying that the reported failure does not occur."""
    if symptom.intermittent:
        return _INTERMITTENT
    return _STEADY if any(failure.kind != "exception" for failure in symptom.failures) else 1


def attempts_to_clear(failing: Run) -> int:
    """How many passes in a row show that a failure with this record is gone."""
    if failing.attempts == 1:
        return 1
    rate = (failing.failures + 1) / (failing.attempts + 2)
    return min(_MOST, math.ceil(math.log(_MISS) / math.log(1 - rate)))


def attempts_to_count(first: Run, *, may_vary: bool) -> int:
    """For the "k of n" of a failure that has shown. A hang is too slow to count."""
    if not may_vary or first.summary.startswith("no end"):
        return first.attempts
    return _STEADY if first.failures == first.attempts else _INTERMITTENT
