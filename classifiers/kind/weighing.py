"""Settles an issue's kind by adding up the cues in `cues.toml` and the signatures found."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from classifiers.data_files import load_data
from classifiers.facts import Kind, Signature
from classifiers.repro.context import shows_error
from classifiers.signatures.patterns import Patterns
from classifiers.signatures.views import Speech, view_document
from classifiers.text.blocks import Document

# On a tie the earlier wins: taking a bug for something else costs the most, since nothing is then run or asked.
_KINDS: tuple[Kind, ...] = ("bug", "feature", "question", "info")
# A pasted failure outweighs the wording of a request. One told in words outweighs questions, which reporters end
# with, but hardly a request, since requests name the failures that they would prevent.
_PASTED_FAILURE: dict[Kind, int] = {"bug": 15}
_FAILING_SCRIPT: dict[Kind, int] = {"bug": 6, "question": -3}
_QUOTED_FAILURE: dict[Kind, int] = {"bug": 5, "question": -3}
_TOLD_FAILURE: dict[Kind, int] = {"bug": 2, "question": -3}
_VAGUE_FAILURE: dict[Kind, int] = {"bug": 1, "question": -3}


class Cue(NamedTuple):
    kind: Kind
    where: str
    weight: int
    patterns: Patterns
    advice: bool


def read_kind(
    document: Document, signatures: Sequence[Signature], *, has_script: bool, settled: Kind | None
) -> tuple[Kind, tuple[Signature, ...]]:
    """The kind, and the signatures that stand: a bug's, and as `mentioned` those that a write-up of a cure names."""
    kind = settled or _kind_given(document, signatures, has_script=has_script)
    if kind == "info" and any(cue.advice for cue in _cues_in(document)):
        return kind, tuple(Signature(id=each.id, evidence=each.evidence, strength="mentioned") for each in signatures)
    return kind, tuple(signatures) if kind == "bug" else ()


def _kind_given(document: Document, signatures: Sequence[Signature], *, has_script: bool) -> Kind:
    if messages := [signature.evidence for signature in signatures if signature.strength == "message"]:
        pasted = any(map(view_document(document).is_pasted, messages))
        return _leading_kind(document, _PASTED_FAILURE if pasted else _QUOTED_FAILURE)
    if has_script and any(block.kind == "output" and shows_error(block.text) for block in document.blocks):
        return _leading_kind(document, _FAILING_SCRIPT)
    return _leading_kind(document, _TOLD_FAILURE if signatures else {})


def reads_as_bug(document: Document) -> bool:
    """For an issue whose only sign of a failure is a vague word."""
    return _leading_kind(document, _VAGUE_FAILURE) == "bug"


def _leading_kind(document: Document, start: dict[Kind, int]) -> Kind:
    scores = Counter(start)
    for cue in _cues_in(document):
        scores[cue.kind] += cue.weight
    return max(_KINDS, key=scores.__getitem__)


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
        for cue in load_data(__file__, "cues")["cue"]
    ]
