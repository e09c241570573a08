"""What a check makes of one execution."""

from enum import Enum, auto
from typing import NamedTuple

from repro_runner.result import Outcome


class Event(Enum):
    """What happened, for code to branch on. A judgement's `summary` is for people only."""

    EXCEPTION = auto()
    SIGNAL = auto()
    HANG = auto()
    FAILED_ASSERTION = auto()
    WRONG_VALUES = auto()
    UNJUDGED_VALUES = auto()
    NOTHING_TO_FIND = auto()
    COST = auto()
    OTHER = auto()


class Judgement(NamedTuple):
    outcome: Outcome
    summary: str
    """A few words for a table cell. Those of an `OTHER` event complete "the script ..."."""
    event: Event = Event.OTHER

    @property
    def is_error(self) -> bool:
        return self.event in (Event.EXCEPTION, Event.SIGNAL)

    @property
    def predicate(self) -> str:
        """Completes "the script ..."."""
        if self.is_error:
            doubt = ", which could not be matched to the report" if self.outcome == "unjudged" else ""
            return f"fails with {self.summary}{doubt}"
        return _PREDICATES.get(self.event, "{}").format(self.summary)


_PREDICATES = {
    Event.HANG: "comes to {}",
    Event.WRONG_VALUES: "prints other values than the report expects",
    Event.UNJUDGED_VALUES: "runs, but its values could not be judged",
    Event.NOTHING_TO_FIND: "runs to its end, and the report names no failure to look for",
}
PASSES = Judgement("passed", "passes")
WRONG_VALUES = Judgement("same-failure", "wrong values", Event.WRONG_VALUES)
UNJUDGED_VALUES = Judgement("unjudged", "values not judged", Event.UNJUDGED_VALUES)
FAILED_ASSERTION = Judgement("same-failure", "fails its own assertion", Event.FAILED_ASSERTION)
NOTHING_TO_FIND = Judgement("unjudged", "runs to its end", Event.NOTHING_TO_FIND)
COST = Judgement("unjudged", "runs to its end", Event.COST)
CUT_OUTPUT = Judgement("unjudged", "prints more than is kept")
