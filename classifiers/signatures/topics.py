"""Tells from its vocabulary which failure a short report is about. `topics.toml` explains how."""

from typing import Any

from classifiers.data_files import load_data
from classifiers.signatures.patterns import Span, shared
from classifiers.signatures.stance import read_stance
from classifiers.signatures.views import Views

# A longer report holds the words of many topics by chance.
_SHORT_BYTES = 900
_CLUES_NEEDED = 2
_VETOES = ("<exception>", "<all-is-well>", "<form>")


def read_topic(views: Views) -> tuple[str, Span] | None:
    """The signature's id, and where the report gives a clue to it."""
    if len(views.speech.text) > _SHORT_BYTES or any(map(views.holds, _VETOES)):
        return None
    clues = {name: _clues(topic, views) for name, topic in load_data(__file__, "topics").items()}
    best, second, *_ = sorted(clues, key=lambda name: -len(clues[name]))
    if len(clues[best]) < _CLUES_NEEDED or len(clues[best]) == len(clues[second]):
        return None
    # The later clues of a topic are the more particular, and so the better evidence.
    return best, clues[best][-1]


def _clues(topic: dict[str, Any], views: Views) -> list[Span]:
    if not _reported(topic["subject"], views) or ("unless" in topic and _reported(topic["unless"], views)):
        return []
    return [span for clue in topic["clues"] if (span := _reported(clue, views))]


def _reported(pattern: str, views: Views) -> Span | None:
    spans = views.speech.spans(shared(pattern, r"\b"))
    return next((span for span in spans if read_stance(views, span) != "denied"), None)
