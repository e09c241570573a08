"""Tells a bug from a request, a question and a notice, by adding up the cues in `signatures/kinds.toml`."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from classifiers.facts import Kind, Signature
from classifiers.signatures.patterns import Patterns, read_rules
from classifiers.signatures.views import Speech, view_document
from classifiers.text.blocks import Document

# On a tie the earlier wins: taking a bug for something else costs the most, since nothing is then run or asked.
_KINDS: tuple[Kind, ...] = ("bug", "feature", "question", "info")
# A pasted failure outweighs the wording of a request. One told in words outweighs questions, which reporters end
# with, but hardly a request, since requests name the failures that they would prevent.
_PASTED_FAILURE: dict[Kind, int] = {"bug": 15}
_QUOTED_FAILURE: dict[Kind, int] = {"bug": 5, "question": -3}
_TOLD_FAILURE: dict[Kind, int] = {"bug": 2, "question": -3}
_VAGUE_FAILURE: dict[Kind, int] = {"bug": 1, "question": -3}


class Cue(NamedTuple):
    kind: Kind
    where: str
    weight: int
    patterns: Patterns
    advice: bool


def read_kind(document: Document, signatures: Sequence[Signature]) -> Kind:
    seen = [signature for signature in signatures if signature.strength != "mentioned"]
    if messages := [signature.evidence for signature in seen if signature.strength == "message"]:
        pasted = any(map(view_document(document).is_pasted, messages))
        return _leading_kind(document, _PASTED_FAILURE if pasted else _QUOTED_FAILURE)
    return _leading_kind(document, _TOLD_FAILURE if seen else {})


def reads_as_bug(document: Document) -> bool:
    """For an issue whose only sign of a failure is a vague word."""
    return _leading_kind(document, _VAGUE_FAILURE) == "bug"


def _leading_kind(document: Document, start: dict[Kind, int]) -> Kind:
    scores = Counter(start)
    for cue in _cues_in(document):
        scores[cue.kind] += cue.weight
    return max(_KINDS, key=scores.__getitem__)


def shares_advice(document: Document) -> bool:
    """Whether the writer offers others a cure, as opposed to announcing something or asking for better docs."""
    return any(cue.advice for cue in _cues_in(document))


@lru_cache(maxsize=1)
def _cues_in(document: Document) -> list[Cue]:
    views = view_document(document)
    prose = Speech(views.prose[views.title_end :]).text
    texts = {"title": views.log[: views.title_end].strip(), "prose": prose, "text": views.log}
    return [cue for cue in _load_cues() if cue.patterns.occur(texts[cue.where])]


@cache
def _load_cues() -> list[Cue]:
    return [
        Cue(cue["kind"], cue["where"], cue["weight"], Patterns(cue["patterns"]), cue.get("advice", False))
        for cue in read_rules("kinds")["cue"]
    ]
