"""How many attempts a claim needs."""

import math

from classifiers.symptom.symptom import Symptom
from repro_runner.result import Run

STEADY, _INTERMITTENT, _MOST = 3, 10, 20
# The chance that a failure which is still there stays hidden through every attempt.
_MISS = 0.01


def attempts_to_show(symptom: Symptom) -> int:
    """Before saying that the reported failure does not occur."""
    if symptom.intermittent:
        return _INTERMITTENT
    return STEADY if any(failure.kind != "exception" for failure in symptom.failures) else 1


def attempts_to_clear(failing: Run) -> int:
    """How many passes in a row show that a failure with this record is gone."""
    if failing.attempts == 1:
        return 1
    rate = (failing.failures + 1) / (failing.attempts + 2)
    return min(_MOST, math.ceil(math.log(_MISS) / math.log(1 - rate)))


def attempts_to_count(failing: Run) -> int:
    """For the "k of n" of a failure that has shown: more where the first attempts disagree."""
    return STEADY if failing.failures == failing.attempts else _INTERMITTENT


def attempts_for_a_fix(symptom: Symptom, failing: Run) -> int:
    """If the reporter sees the failure only at times, our own few sightings may have been luck."""
    return max(attempts_to_clear(failing), _INTERMITTENT if symptom.intermittent else STEADY)
