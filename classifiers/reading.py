"""Reads one issue from end to end."""

from collections.abc import Sequence
from dataclasses import dataclass

from classifiers.compatibility.asks import find_asks
from classifiers.compatibility.conflicts import find_conflicts
from classifiers.environment.reader import read_environment
from classifiers.facts import Ask, Conflict, Environment, Kind, Repro, Signature
from classifiers.issue import Issue
from classifiers.kind.weighing import read_kind, reads_as_bug
from classifiers.repro.recover import recover_repro, supplied_repro
from classifiers.signatures.custom import CustomSignature
from classifiers.signatures.matching import match_signatures
from classifiers.symptom.reported import read_symptom
from classifiers.symptom.symptom import Symptom
from classifiers.text.blocks import Document, split_issue


@dataclass(frozen=True, slots=True)
class Reading:
    document: Document
    kind: Kind
    environment: Environment
    signatures: tuple[Signature, ...]
    repro: Repro
    symptom: Symptom
    conflicts: tuple[Conflict, ...]
    asks: tuple[Ask, ...]
    package: str | None = None


def read_issue(
    issue: Issue,
    custom_signatures: Sequence[CustomSignature] = (),
    *,
    package: str | None = None,
    script: str | None = None,
    kind: Kind | None = None,
) -> Reading:
    """`package`, `script` and `kind` are a maintainer's word, which outranks the issue's."""
    document = split_issue(issue)
    environment = read_environment(document, package)
    repro = supplied_repro(script, document) if script else recover_repro(document, issue.attachments)
    kind = "bug" if script else kind
    named = match_signatures(document, environment, custom_signatures, is_a_bug=reads_as_bug(document))
    kind, signatures = read_kind(document, named, has_script=repro.can_run or repro.lacks_only_names, settled=kind)
    is_bug = kind == "bug"
    symptom = read_symptom(document, repro, signatures, package) if is_bug else Symptom()
    shows_failure = bool(symptom.failure or symptom.mentions)
    return Reading(
        document=document,
        kind=kind,
        environment=environment,
        signatures=signatures,
        repro=repro,
        # Stored models were trained on no symptom where nothing can run.
        symptom=symptom if repro.can_run else Symptom(),
        conflicts=find_conflicts(environment, symptom.failures, signatures) if kind in ("bug", "question") else (),
        asks=find_asks(environment, repro, signatures, shows_failure=shows_failure, document=document)
        if is_bug
        else (),
        package=package,
    )
