"""Finds the signatures that an issue reports, the cause first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from classifiers.facts import Environment, Signature
from classifiers.kind import read_kind, shares_advice
from classifiers.signatures.advice import choose_advice
from classifiers.signatures.catalog import Entry, load_catalog
from classifiers.signatures.custom import CustomSignature
from classifiers.signatures.damaged import Letters
from classifiers.signatures.patterns import Span
from classifiers.signatures.stance import read_stance
from classifiers.signatures.views import Views, line_around, view_document, view_log
from classifiers.text.blocks import Document

Strength = Literal["message", "described"]


@dataclass(frozen=True, slots=True)
class Finding:
    entry: Entry
    span: Span
    strength: Strength
    aside: bool


def match_signatures(
    document: Document, environment: Environment, custom: Sequence[CustomSignature] = ()
) -> tuple[Signature, ...]:
    """Only a bug has signatures, except that a write-up of a cure lists the failures it cures as `mentioned`."""
    views = view_document(document)
    own = {signature.id: found for signature in custom if (found := _match_custom(signature, views))}
    findings = [finding for finding in _find_all(views) if finding.entry.id not in own]
    signatures = (*own.values(), *(_signature(finding, views, environment) for finding in findings))
    kind = read_kind(document, signatures) if signatures else None
    if kind == "info" and shares_advice(document):
        return tuple(Signature(id=found.id, evidence=found.evidence, strength="mentioned") for found in signatures)
    return signatures if kind == "bug" else ()


def signatures_in_log(text: str) -> tuple[str, ...]:
    """The ids of the failures that a program's output shows, the cause first. Warnings do not count."""
    views = view_log(text)
    found = (_best(entry, views, entry.messages.spans(views.log), "message") for entry in load_catalog())
    return tuple(finding.entry.id for finding in _without_fallout([finding for finding in found if finding]))


def _find_all(views: Views) -> list[Finding]:
    letters = Letters(views.log)
    firm = _without_asides([found for entry in load_catalog() if (found := _find(entry, views, letters))])
    if any(finding.strength == "message" for finding in firm):
        firm = [finding for finding in firm if not _is_stray_remark(finding, views)]
    hinted = [found for entry in load_catalog() if _may_hint(entry, firm) and (found := _find_hint(entry, views))]
    findings = {finding.entry.id: finding for finding in (*firm, *hinted)}
    order = load_catalog().index
    return _without_fallout(sorted(findings.values(), key=lambda one: (one.strength != "message", order(one.entry))))


def _find(entry: Entry, views: Views, letters: Letters) -> Finding | None:
    damaged = chain.from_iterable(letters.find(phrase) for phrase in entry.phrases)
    message = _best(entry, views, entry.messages.spans(views.log), "message") or _best(entry, views, damaged, "message")
    if message and not message.aside:
        return message
    described = _best(entry, views, entry.descriptions.spans(views.prose), "described")
    if message and described and not described.aside:
        return Finding(entry, message.span, "message", aside=False)
    return message or described


def _best(entry: Entry, views: Views, spans: Iterable[Span], strength: Strength) -> Finding | None:
    """The first hit that the reporter stands by. A pasted message is better evidence than a retold one."""
    candidates = []
    for span in spans:
        start, end = line_around(views.log if strength == "message" else views.prose, span)
        if entry.unless.occur((views.log if strength == "message" else views.prose)[start:end]):
            continue
        stance = read_stance(views, span)
        if stance == "denied":
            continue
        candidates.append(Finding(entry, span, strength, stance == "aside"))
        retold = strength == "message" and (span[0] < views.title_end or views.is_prose(span))
        if stance == "reported" and not retold:
            return candidates[-1]
    return min(candidates, key=lambda finding: finding.aside, default=None)


def _is_stray_remark(finding: Finding, views: Views) -> bool:
    return finding.entry.silent and finding.strength == "described" and finding.span[0] > views.title_end


def _may_hint(entry: Entry, firm: list[Finding]) -> bool:
    """Weak evidence counts where there is no other, or where it is part of the same story."""
    same = [finding for finding in firm if finding.entry is entry]
    if same:
        return same[0].strength == "described" and any(hint.message for hint in entry.hints)
    return not firm or any(entry.id in finding.entry.causes or finding.entry.id in entry.causes for finding in firm)


def _find_hint(entry: Entry, views: Views) -> Finding | None:
    return next((finding for finding in _hinted(entry, views) if not finding.aside), None)


def _hinted(entry: Entry, views: Views) -> Iterator[Finding]:
    for hint in entry.hints:
        found = _best(entry, views, hint.message.spans(views.log), "message") or _best(
            entry, views, hint.description.spans(views.prose), "described"
        )
        if found and (not hint.given or hint.given.occur(views.log)) and not hint.unless.occur(views.log):
            yield found


def _without_asides(findings: list[Finding]) -> list[Finding]:
    """Once a failure has been reported, a later remark on what another set-up does is not a second one."""
    first = min((finding.span for finding in findings if not finding.aside), default=None)
    return [finding for finding in findings if not (finding.aside and first and first < finding.span)]


def _without_fallout(findings: list[Finding]) -> list[Finding]:
    def hidden(finding: Finding) -> bool:
        stronger = (other for other in findings if other.strength == "message" or finding.strength == "described")
        return any(finding.entry.id in other.entry.hides for other in stronger)

    return [finding for finding in findings if not hidden(finding)]


def _signature(finding: Finding, views: Views, environment: Environment) -> Signature:
    entry, evidence = finding.entry, views.quote(finding.span)
    advice = choose_advice(entry, evidence, views, environment)
    return Signature(id=entry.id, evidence=evidence, strength=finding.strength, advice=advice, needs=entry.needs)


def _match_custom(signature: CustomSignature, views: Views) -> Signature | None:
    for span in signature.spans(views.original):
        if read_stance(views, span) != "denied" and (evidence := views.quote(span)):
            return Signature(id=signature.id, evidence=evidence, advice=signature.advice)
    return None
