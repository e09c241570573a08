"""Reads what the reporter says went wrong."""

import re
from collections.abc import Sequence

from classifiers.facts import Repro, Signature
from classifiers.failure.symptom import Failure, Symptom
from classifiers.text.blocks import Document

_ERROR = re.compile(r"^(?:\w{1,40}\.){0,8}(\w{1,60}(?:Error|Exception)): (.{0,400})", re.MULTILINE)


def read_symptom(document: Document, repro: Repro, signatures: Sequence[Signature]) -> Symptom:
    if errors := _ERROR.findall(document.text):
        return Symptom(failure=Failure(kind="exception", name=errors[-1][0], message=errors[-1][1]))
    if any(signature.id == "segfault" for signature in signatures):
        return Symptom(failure=Failure(kind="signal"))
    return Symptom()
