"""Reads an issue anew with a model's script, and with the claim that the script is held to."""

import re
from dataclasses import replace

from classifiers.drafts.screening import imported_names, objection_to
from classifiers.drafts.silencing import silenced
from classifiers.errors import TriageError
from classifiers.failures.failure import Failure
from classifiers.failures.logs import find_failures, find_warnings
from classifiers.model import Model
from classifiers.reading import Reading
from classifiers.repro.recover import supplied_repro
from classifiers.symptom.reported import read_symptom
from classifiers.symptom.symptom import Claim, Symptom
from classifiers.text.python import first_bad_line, parse

MOST_SCRIPT_CHARACTERS, MOST_QUOTE_CHARACTERS = 8000, 500
_FEWEST_WORDS = 2
_ERROR_TYPE = re.compile(r"\b[A-Z]\w{1,60}(?:Error|Exception|Warning)\b")
_CODE_NAME = re.compile(r"`[^`\n]{1,200}`|\w+(?:\.[A-Za-z_]\w+)+|\w+(?=[(=])|\w*(?:[a-z][A-Z]|[A-Za-z]_[A-Za-z])\w*")
_FENCED = re.compile(r"(?s)```\w{0,10}\n(.*)```")
_NAME = re.compile(r"[A-Za-z_]\w{1,60}")


class Draft(Model):
    script: str
    quote: str
    """The words of the issue that its failure is said to match."""


class UnfitDraftError(TriageError):
    """The message completes "it ...", and is in our own words."""

    @property
    def sentence(self) -> str:
        return f"The draft does not count: it {self}."


def subject_of(reading: Reading) -> str | None:
    """The package that a draft must call."""
    return reading.package or reading.environment.library


def read_draft(reading: Reading, draft: Draft) -> Reading:
    """Raises UnfitDraftError for what can be refused without a run."""
    document, package, quote = reading.document, subject_of(reading), " ".join(draft.quote.split())
    if not len(_words(quote)) >= _FEWEST_WORDS or len(quote) > MOST_QUOTE_CHARACTERS:
        raise UnfitDraftError(f"needs a quote of {_FEWEST_WORDS} words to {MOST_QUOTE_CHARACTERS} characters")
    if not (quote := _as_written(quote, f"{document.title}\n{document.text}")):
        raise UnfitDraftError("quotes words that are not in the issue, or not in one piece")
    repro = supplied_repro(_screened(draft.script), document).but(origin="model", quote=quote)
    told = read_symptom(document, repro, reading.signatures, package)
    quoted = [*find_failures(quote), *find_warnings(quote)]
    claim = Claim(
        quote=quote,
        errors=(*quoted, *(Failure(kind="exception", name=name) for name in _types_besides(quoted, quote))),
        failures=told.failures,
        is_only_about_errors=_is_only_about_errors(told),
        expected=tuple(each.text for each in told.mentions if each.role in ("expected", "reference")),
        names=_names(document.title, quote, {package or "", *repro.modules, *_aliases(repro.code or "")}),
    )
    hang = next((each for each in told.failures if each.kind == "hang"), None)
    symptom = Symptom(script_is_a_test=True, claim=claim, failure=hang, intermittent=told.intermittent)
    return replace(reading, repro=repro, symptom=symptom, package=package)


def _screened(script: str) -> str:
    script = script.replace("\r\n", "\n").replace("\r", "\n")
    script = fenced[1] if (fenced := _FENCED.fullmatch(script.strip())) else script
    if len(script) > MOST_SCRIPT_CHARACTERS:
        raise UnfitDraftError(f"is longer than {MOST_SCRIPT_CHARACTERS:,} characters")
    if (line := first_bad_line(script)) or not (tree := parse(script)):
        raise UnfitDraftError(f"is not valid Python at line {line or 1}")
    if objection := objection_to(tree):
        raise UnfitDraftError(objection)
    try:
        script = silenced(script)
    except RecursionError:
        raise UnfitDraftError("is nested too deeply") from None
    if first_bad_line(script):
        raise UnfitDraftError("does not run once its messages are taken out")
    return script


def _as_written(quote: str, text: str) -> str:
    """The issue's own passage with these words in a row. A model may drop its markup, and can add none."""
    found = re.search(r"(?<!\w)" + r"\W{1,80}".join(map(re.escape, _words(quote))) + r"(?!\w)", text, re.IGNORECASE)
    if not found:
        return ""
    plain = " ".join(text.split())
    return quote if quote in plain else " ".join(found[0].split())[:MOST_QUOTE_CHARACTERS]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _types_besides(known: list[Failure], quote: str) -> list[str]:
    return sorted(set(_ERROR_TYPE.findall(quote)) - {each.name for each in known})


def _is_only_about_errors(told: Symptom) -> bool:
    is_pasted = any((it.message or it.kind == "signal") and not it.name.endswith("Warning") for it in told.failures)
    return is_pasted and not told.wrong_values and told.should_raise is None


def _aliases(script: str) -> set[str]:
    tree = parse(script)
    return {name for name, path in imported_names(tree).items() if not path.endswith(f".{name}")} if tree else set()


def _names(title: str, quote: str, modules: set[str]) -> tuple[str, ...]:
    """The names of code in both. Where the title has none, its words count, and then the quote's if that has none."""

    def words(text: str) -> set[str]:
        return {name.lower() for name in _NAME.findall(text)} - modules

    in_title, in_quote = (words(" ".join(_CODE_NAME.findall(_ERROR_TYPE.sub("", it)))) for it in (title, quote))
    return tuple(sorted(in_title | in_quote if in_title else words(title) | (in_quote or words(quote))))
