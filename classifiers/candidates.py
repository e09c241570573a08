"""The scripts that are worth a run. Only a run can tell which of several shows the failure."""

from classifiers.facts import Repro
from classifiers.model import Model
from classifiers.reading import Reading
from classifiers.repro.recover import other_repros
from classifiers.symptom.quotes import Quotes, read_quotes
from classifiers.symptom.reported import read_symptom, role_reader
from classifiers.symptom.symptom import Symptom

_MOST = 4


class Candidate(Model):
    repro: Repro
    """Either it can run, or it lacks only names that the installed project may have."""
    symptom: Symptom


def find_candidates(reading: Reading) -> list[Candidate]:
    """The likeliest first."""
    first = reading.repro
    others = other_repros(reading.document) if first.origin == "reporter" and not first.links else []
    by_code: dict[str | None, Repro] = {}
    for repro in (first, *others):
        if repro.can_run or (repro.lacks_only_names and (reading.package or repro.modules)):
            by_code.setdefault(repro.code, repro)
    return [Candidate(repro=repro, symptom=_symptom(reading, repro)) for repro in list(by_code.values())[:_MOST]]


def quotes_for(reading: Reading, candidates: list[Candidate]) -> Quotes:
    scripts = [candidate.repro for candidate in candidates]
    return read_quotes(reading.document, scripts, role_reader(scripts[0], reading.package))


def _symptom(reading: Reading, repro: Repro) -> Symptom:
    if repro is reading.repro and repro.can_run:
        return reading.symptom
    return read_symptom(reading.document, repro, reading.signatures, reading.package)
