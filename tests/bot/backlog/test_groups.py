"""The cases that take more than a tiny project to bring about."""

import pytest

from bot.backlog.groups import group_of
from bot.policy.model import Policy
from bot.triage.visit import Visit
from classifiers.issue import Issue
from classifiers.learning.suggestions import SimilarIssue
from repro_runner.replay.hardware import HardwareMismatch
from repro_runner.result import Change, Result, Run
from tests.support.project import report

TWIN = {"similar": (SimilarIssue(number=1, score=0.9, confident=True),)}
GPU, MAC = HardwareMismatch("a GPU", "a CPU", True), HardwareMismatch("macOS", "Linux", False)


@pytest.mark.parametrize(
    ("verdict", "outcomes", "fields", "mismatch", "group"),
    [
        ("fixed", ["same-failure", "passed"], TWIN, GPU, "fixed"),
        ("reproduced", ["same-failure", "passed", "same-failure"], {}, None, "still-fails"),
        ("reproduced", ["same-failure", "limit"], {}, GPU, "undecided"),
        ("reproduced", ["same-failure"], {"reason": "It shows; the latest could not be tried."}, None, "undecided"),
        ("inconclusive", ["unjudged"] * 2, {"change": Change(before="1", after="2", version="2")}, None, "changed"),
        ("inconclusive", ["passed"], TWIN, GPU, "duplicate"),
        ("inconclusive", ["passed"], {"similar": (SimilarIssue(number=1, score=0.4),)}, None, "undecided"),
        ("inconclusive", ["passed"], {}, MAC, "needs-hardware"),
        ("inconclusive", ["unjudged"], {}, MAC, "undecided"),
        ("not-run", [], {}, GPU, "needs-hardware"),
        ("different-failure", ["other-failure"], {}, None, "needs-reporter"),
    ],
)
def test_group(verdict, outcomes, fields, mismatch, group):
    roles = zip(("reported", "latest", "main"), outcomes, strict=False)
    runs = [Run(role=role, versions={}, device="cpu", outcome=outcome) for role, outcome in roles]
    made = Visit.read(Issue(body=report()), Policy()).report(Result(verdict=verdict, reason="Seen.", runs=runs))
    assert group_of(made.but(asks=(), **fields), mismatch) == group
