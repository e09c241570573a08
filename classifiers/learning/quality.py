"""Whether a new label model may replace the one in use."""

from collections.abc import Sequence

import numpy as np

from classifiers.learning.examples import FEWEST_EXAMPLES, Example, Targets
from classifiers.learning.labels import LabelModel
from classifiers.learning.terms import Flags, Floats, Integers

# Two trainings on nearly the same history differ by about this much, through their splits alone.
_NOISE = 0.03
_MOST_COMPARED = 3000


def average_precisions(probabilities: Floats, truth: Flags, known: Flags) -> Floats:
    """For each label, the mean precision at its issues when all are ranked: 1 if they come first."""
    order = np.argsort(np.where(known, -probabilities, np.inf), axis=0, kind="stable")
    hits = np.take_along_axis(truth & known, order, axis=0)
    precisions = hits.cumsum(axis=0) / np.arange(1, len(hits) + 1)[:, None]
    averages: Floats = ((precisions * hits).sum(axis=0) / np.maximum(hits.sum(axis=0), 1)).astype(np.float32)
    return averages


def is_no_worse(new: LabelModel, old: LabelModel, examples: Sequence[Example]) -> bool:
    """Compares held-out average precision on the labels that both know, each weighted by its issues.

    The old model's own figure ages, so where enough issues have arrived since, it is measured again on those.
    """
    shared = [name for name in new.names if name in old.names]
    ours, theirs = ([model.names.index(name) for name in shared] for model in (new, old))
    support = new.evidence.support[ours]
    if not support.any() or _matches(new.quality[ours], old.quality[theirs], support):
        return True
    seen = set(old.examples.tolist())
    unseen = [example for example in examples if example.key not in seen][-_MOST_COMPARED:]
    targets = Targets.of(unseen, shared)
    if len(unseen) < FEWEST_EXAMPLES or not targets.truth.any():
        return False
    probabilities = old.without_encoder().probabilities([example.bag for example in unseen])[:, theirs]
    today = average_precisions(probabilities, targets.truth, targets.known)
    return _matches(new.quality[ours], today, targets.truth.sum(axis=0))


def _matches(new: Floats, old: Floats, support: Integers) -> bool:
    return bool(np.average(new - old, weights=support) >= -_NOISE)
