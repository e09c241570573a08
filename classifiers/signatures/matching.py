"""Finds the signatures that an issue reports, the cause first."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from classifiers.facts import Environment, Signature
from classifiers.signatures.advice import choose_advice
from classifiers.signatures.catalog import Entry, load_catalog
from classifiers.signatures.custom import CustomSignature
from classifiers.signatures.patterns import Span, line_around
from classifiers.signatures.stance import read_stance
from classifiers.signatures.topics import read_topic
from classifiers.signatures.views import Views, view_document, view_log
from classifiers.text.blocks import Document

Strength = Literal["message", "described"]


class Finding(NamedTuple):
    entry: Entry
    span: Span
    strength: Strength
    aside: bool


def match_signatures(
    document: Document, environment: Environment, custom: Sequence[CustomSignature], *, is_a_bug: bool
) -> tuple[Signature, ...]:
    """The failures that the issue names. Vague descriptions count only where it `is_a_bug` by its other words."""
    views = view_document(document)
    own = {signature.id: found for signature in custom if (found := _match_custom(signature, views))}
    findings = [finding for finding in _find_all(views, vague=is_a_bug) if finding.entry.id not in own]
    return (*own.values(), *(_signature(finding, views, environment) for finding in findings))


def signatures_in_log(text: str) -> tuple[str, ...]:
    """The ids of the failures that a program's output shows, the cause first. Warnings do not count."""
    views = view_log(text)
    found = (_best(entry, views, entry.messages.spans(views.log), "message") for entry in load_catalog())
    return tuple(finding.entry.id for finding in _without_fallout([finding for finding in found if finding]))


def _find_all(views: Views, *, vague: bool) -> list[Finding]:
    catalog = load_catalog()
    firm = _without_asides([found for entry in catalog if (found := _find(entry, views))])
    if any(finding.strength == "message" for finding in firm):
        firm = [finding for finding in firm if not _is_stray_remark(finding, views)]
    hinted = _without_asides([found for entry in catalog if (found := _find_hint(entry, views, firm, vague))])
    if vague and not firm and not hinted and (topic := read_topic(views)):
        return [Finding(entry, topic[1], "described", aside=False) for entry in catalog if entry.id == topic[0]]
    ranked = sorted((*firm, *hinted), key=lambda found: (found.strength != "message", catalog.index(found.entry)))
    best: dict[str, Finding] = {}
    for finding in ranked:
        # Vague words fit several failures, so only the first reading of them is kept.
        is_vague = finding in hinted or any(_rereads(finding, other, views) for other in best.values())
        if not (best and is_vague and finding.strength == "described"):
            best.setdefault(finding.entry.id, finding)
    return _without_fallout(list(best.values()))


def _rereads(finding: Finding, other: Finding, views: Views) -> bool:
    """Whether it rests on the same words as another finding, or on the sentence that holds the other's message."""
    start, end = line_around(views.prose, other.span, 80) if other.strength == "message" else other.span
    return finding.span[0] < end and start < finding.span[1]


def _find(entry: Entry, views: Views) -> Finding | None:
    message = _best(entry, views, entry.messages.spans(views.log), "message")
    if message and not message.aside:
        return message
    described = _best(entry, views, views.speech.spans(entry.descriptions), "described")
    if described and described.aside and not message and _echoes_a_warning(described, views):
        return None
    if message and described and not described.aside:
        return Finding(entry, message.span, "message", aside=False)
    return message or described


def _echoes_a_warning(guess: Finding, views: Views) -> bool:
    """The reporter only wonders about what a pasted warning says may happen."""
    words = views.prose[guess.span[0] : guess.span[1]]
    return any(b"warning: " in line and words in line for line in views.original.lower().split(b"\n"))


def _best(entry: Entry, views: Views, spans: Iterable[Span], strength: Strength) -> Finding | None:
    """The first hit that the reporter stands by. A pasted message is better evidence than a retold one."""
    view, candidates = views.log if strength == "message" else views.prose, []
    for span in spans:
        start, end = line_around(view, span)
        if span[0] <= views.title_end < span[1] or entry.unless.occur(view[start:end]):
            continue
        stance = read_stance(views, span)
        if stance == "denied":
            continue
        candidates.append(Finding(entry, span, strength, stance == "aside"))
        retold = strength == "message" and (span[0] < views.title_end or views.is_prose(span))
        if stance == "reported" and not retold:
            return candidates[-1]
    return min(candidates, key=lambda finding: finding.aside) if candidates else None


def _is_stray_remark(finding: Finding, views: Views) -> bool:
    return finding.entry.in_passing and finding.strength == "described" and finding.span[0] > views.title_end


def _find_hint(entry: Entry, views: Views, firm: list[Finding], vague: bool) -> Finding | None:
    """Weak evidence counts where there is no other. A warning also counts where it is part of the same story."""
    if firm and not any(_same_story(entry, finding) for finding in firm):
        return None
    for hint in entry.hints:
        if not (hint.message or (vague and not firm)):
            continue
        strength: Strength = "message" if hint.message else "described"
        spans = hint.message.spans(views.log) if hint.message else views.speech.spans(hint.description)
        found = _best(entry, views, spans, strength)
        if found and all(map(views.holds, hint.given)) and not any(map(views.holds, hint.unless)):
            return found
    return None


def _same_story(entry: Entry, finding: Finding) -> bool:
    if finding.entry is entry:
        return finding.strength == "described"
    return entry.id in finding.entry.causes or finding.entry.id in entry.causes


def _without_asides(findings: list[Finding]) -> list[Finding]:
    """A guess, or what another set-up does, is not a second failure. The first log of an issue is never an aside."""
    first = min((finding.span for finding in findings if not finding.aside), default=None)
    if first is None:
        return findings
    return [found for found in findings if not found.aside or (found.strength == "message" and found.span < first)]


def _without_fallout(findings: list[Finding]) -> list[Finding]:
    def hidden(finding: Finding) -> bool:
        stronger = (other for other in findings if other.strength == "message" or finding.strength == "described")
        return any(finding.entry.id in other.entry.hides for other in stronger)

    return [finding for finding in findings if not hidden(finding)]


def _signature(finding: Finding, views: Views, environment: Environment) -> Signature:
    entry, evidence = finding.entry, views.quote(finding.span)
    if entry.intended.occur(views.prose):
        return Signature(id=entry.id, evidence=evidence, strength="mentioned")
    advice = choose_advice(entry, evidence, views, environment)
    return Signature(id=entry.id, evidence=evidence, strength=finding.strength, advice=advice, needs=entry.needs)


def _match_custom(signature: CustomSignature, views: Views) -> Signature | None:
    for span in signature.spans(views.original):
        if read_stance(views, span) != "denied" and (evidence := views.quote(span)):
            return Signature(id=signature.id, evidence=evidence, advice=signature.advice)
    return None
