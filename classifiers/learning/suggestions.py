"""What a repository's history says about a new issue."""

from typing import Literal

from classifiers.model import Model


class LearnedLabel(Model):
    name: str
    action: Literal["apply", "suggest"]
    probability: float
    reason: str
    """The words or the similar issues behind the label. May hold a stranger's words."""


class SimilarIssue(Model):
    number: int
    score: float
    confident: bool = False
    state: Literal["open", "closed"] | None = None
    fixed_in: str | None = None
    """A package and release, such as "jax 0.11.0", where a run showed one."""


class Suggestions(Model):
    label_scores: dict[str, float] = {}
    labels: tuple[LearnedLabel, ...] = ()
    similar: tuple[SimilarIssue, ...] = ()
    note: str | None = None
    """Why there are no learned labels, where there are none."""
    is_damaged: bool = False

    @property
    def damage(self) -> str | None:
        return self.note if self.is_damaged else None
