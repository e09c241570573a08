"""Tells a bug from a request, a question and a notice, by adding up the cues in `signatures/kinds.toml`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from classifiers.facts import Kind, Signature
from classifiers.signatures.patterns import Patterns, read_rules
from classifiers.signatures.views import view_document
from classifiers.text.blocks import Document

# On a tie the earlier wins: taking a bug for something else costs the most, since nothing is then run or asked.
_KINDS: tuple[Kind, ...] = ("bug", "feature", "question", "info")


@dataclass(frozen=True, slots=True)
class Cue:
    kind: Kind
    where: str
    weight: int
    patterns: Patterns
    advice: bool


def read_kind(document: Document, signatures: Sequence[Signature]) -> Kind:
    return _leading_kind(document, max((_weigh(signature, document) for signature in signatures), default=0))


def reads_as_bug(document: Document) -> bool:
    """For an issue whose only sign of a failure is a vague word, which outweighs no more than a closing question."""
    return _leading_kind(document, 3) == "bug"


def _leading_kind(document: Document, failure_weight: int) -> Kind:
    scores = Counter[Kind](bug=failure_weight)
    for cue in _cues_in(document):
        scores[cue.kind] += cue.weight
    return max(_KINDS, key=scores.__getitem__)


def shares_advice(document: Document) -> bool:
    """Whether the writer offers others a cure, as opposed to announcing something or asking for better docs."""
    return any(cue.advice for cue in _cues_in(document))


def _weigh(signature: Signature, document: Document) -> int:
    """A pasted failure outweighs the wording of a request; a failure told in words outweighs only a question."""
    if signature.strength == "mentioned":
        return 0
    pasted = signature.strength == "message" and view_document(document).is_pasted(signature.evidence)
    return 15 if pasted else 5


@lru_cache(maxsize=1)
def _cues_in(document: Document) -> list[Cue]:
    views = view_document(document)
    texts = {"title": views.log[: views.title_end].strip(), "prose": views.prose[views.title_end :], "text": views.log}
    return [cue for cue in _load_cues() if cue.patterns.occur(texts[cue.where])]


@cache
def _load_cues() -> list[Cue]:
    return [
        Cue(cue["kind"], cue["where"], cue["weight"], Patterns(cue["patterns"]), cue.get("advice", False))
        for cue in read_rules("kinds")["cue"]
    ]
