"""The built-in signatures, read from `catalog.toml`, whose header says what each field means."""

from functools import cache
from typing import Any

from classifiers.data_files import load_data
from classifiers.signatures.patterns import Patterns


class Hint:
    def __init__(
        self,
        message: str | list[str] | None = None,
        description: str | list[str] | None = None,
        given: list[str] | None = None,
        unless: list[str] | None = None,
    ) -> None:
        self.message = Patterns(message or [], wraps=True)
        self.description = Patterns(description or [], end=r"\b")
        self.given = given or []
        self.unless = unless or []


class Case:
    def __init__(
        self, advice: str, when: str | None = None, about: list[str] | None = None, tried: str | None = None
    ) -> None:
        self.advice = advice
        self.when = Patterns(when or [], wraps=True, start="")
        self.about = frozenset(about or [])
        self.tried = Patterns(tried or [], start="")


class Entry:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.id: str = fields["id"]
        self.title: str = fields["title"]
        self.advice: str = fields["advice"]
        self.needs = tuple[str, ...](fields.get("needs", ()))
        self.causes = frozenset[str](fields.get("causes", ()))
        self.hides = frozenset[str](fields.get("hides", ()))
        self.in_passing: bool = fields.get("in_passing", False)
        self.is_symptom: bool = fields.get("is_symptom", False)
        self.messages = Patterns(fields.get("messages", []), wraps=True)
        self.descriptions = Patterns(fields.get("descriptions", []), end=r"\b")
        self.unless = Patterns(fields.get("unless", []))
        self.intended = Patterns(fields.get("intended", []))
        self.hints = tuple(Hint(**hint) for hint in fields.get("hint", ()))
        self.cases = tuple(Case(**case) for case in fields.get("case", ()))


@cache
def load_catalog() -> tuple[Entry, ...]:
    """Causes come before their consequences."""
    return tuple(Entry(fields) for fields in load_data(__file__, "catalog")["signature"])


def is_symptom(signature_id: str) -> bool:
    return any(entry.is_symptom for entry in load_catalog() if entry.id == signature_id)


def consequences(signature_id: str) -> frozenset[str]:
    return next((entry.causes for entry in load_catalog() if entry.id == signature_id), frozenset())
