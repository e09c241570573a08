"""Package names, their spellings, and which versions are believable for each."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

PLATFORM_PARTS = frozenset({"python", "cuda", "cudnn", "driver"})
"""Names in `Environment.versions` that are not packages."""
_FORM_WEIGHT = 20
_LETTERS = re.compile("[a-z]+")


@dataclass(frozen=True, slots=True)
class Packages:
    spellings: dict[str, str]
    first_words: frozenset[str]
    shapes: dict[str, str]
    marks: dict[str, list[str]]
    forms: dict[str, str]
    companions: dict[str, str]
    not_packages: frozenset[str]
    fillers: frozenset[str]

    def known(self, spelling: str) -> str | None:
        return self.spellings.get(spelling.lower().replace("_", "-"))

    def is_named_in(self, lowered_text: str) -> bool:
        """A quick test: whether any word is the first of a known name."""
        return not self.first_words.isdisjoint(_LETTERS.findall(lowered_text))

    def normalise(self, spelling: str) -> str:
        return self.known(spelling) or re.sub(r"[-_.]+", "-", spelling.lower())

    def fits(self, name: str, version: str) -> bool:
        shape = self.shapes.get(name)
        return re.match(shape, version) is not None if shape else "." in version

    def main_library(self, lowered_text: str) -> str | None:
        counts = {name: sum(map(lowered_text.count, marks)) for name, marks in self.marks.items()}
        # Every framework's scripts use NumPy, so it is the subject only when it is far ahead.
        counts["numpy"] = -(-counts["numpy"] // 4)
        for name, form in self.forms.items():
            counts[name] += _FORM_WEIGHT * (form in lowered_text)
        best = max(counts, key=counts.__getitem__)
        return best if counts[best] else None


def load_rules(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


@cache
def load_packages() -> Packages:
    data = load_rules("packages.toml")
    entries = {name: {} for name in data["plain"]} | data["packages"]

    def column(key: str) -> dict[str, Any]:
        return {name: entry[key] for name, entry in entries.items() if key in entry}

    spellings = {word: name for name, entry in entries.items() for word in (name, *entry.get("spellings", ()))}
    return Packages(
        spellings=spellings,
        first_words=frozenset(_LETTERS.findall(spelling)[0] for spelling in spellings),
        shapes=column("shape"),
        marks=column("marks"),
        forms=column("form"),
        companions=column("companion"),
        fillers=frozenset(data["fillers"]),
        not_packages=frozenset(data["not_packages"]),
    )
