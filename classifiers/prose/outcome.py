"""Finds the words that say that something works or fails. Every text here is in lower case."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from classifiers.prose.negation import is_denied
from classifiers.prose.wording import word_list

Outcome = Literal["works", "fails"]


class Cue(NamedTuple):
    start: int
    end: int
    outcome: Outcome


@lru_cache(maxsize=256)
def find_cues(text: str, *, hints: bool = True) -> Sequence[Cue]:
    """In order. `hints` are words such as "happens" and "issue", which speak of a failure only beside its setting."""
    cues = sorted(
        Cue(*found.span(), "works" if (name == "works") != is_denied(text[: found.start()]) else "fails")
        for name in ("works", "fails", *(["hints"] if hints else []))
        for found in word_list(__file__, name).finditer(text)
    )
    # In "fixes the crash" and "the error goes away", the bad word is only what was cured.
    cures = [cue for cue in cues if word_list(__file__, "cure").match(text, cue.start)]
    return [cue for cue in cues if cue in cures or all(abs(cue.start - cure.start) > 30 for cure in cures)]


def outcome_of(sentence: str) -> Outcome | None:
    """None where the sentence says both or neither."""
    outcomes = {cue.outcome for cue in find_cues(sentence.replace("*", ""), hints=False)}
    return outcomes.pop() if len(outcomes) == 1 else None
