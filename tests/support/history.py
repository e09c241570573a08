"""A made-up project's issues, whose labels can be learned to different degrees."""

import random
from datetime import UTC, datetime, timedelta

from classifiers.issue import Issue

TOPICS = {
    "area: sharding": ["mesh", "partition", "replica", "collective", "topology", "axis", "hosts", "allreduce"],
    "area: autodiff": ["gradient", "tangent", "cotangent", "jacobian", "hessian", "backward", "derivative", "vjp"],
    "area: docs": ["tutorial", "typo", "docstring", "notebook", "guide", "readme", "paragraph", "website"],
}
SHARDING, AUTODIFF, DOCS = TOPICS
COIN_FLIP = "priority"
"""Given at random, so nothing can predict it."""
START = datetime(2025, 1, 1, tzinfo=UTC)

_FILLER = [first + vowel + last for first in "bdfgklmnprt" for vowel in "aeiou" for last in ("lk", "mp", "nt", "rv")]


def write_issue(number, area):
    chance = random.Random(number)
    title = " ".join([*chance.sample(TOPICS[area], 2), *chance.sample(_FILLER, 3)])
    body = "### Description\n\n" + " ".join([*chance.sample(TOPICS[area], 3), *chance.sample(_FILLER, 15)]) + "."
    labels = (area, COIN_FLIP) if chance.random() < 0.25 else (area,)
    return Issue(title=title, body=body, number=number, created_at=START + timedelta(hours=number), labels=labels)


def write_history(size, first=1):
    return [write_issue(number, list(TOPICS)[number % 3]) for number in range(first, first + size)]


def new_issue(area, number=9000):
    return write_issue(number, area).model_copy(update={"labels": ()})


def relabelled(issues, labels_of):
    return [issue.model_copy(update={"labels": tuple(labels_of(issue))}) for issue in issues]
