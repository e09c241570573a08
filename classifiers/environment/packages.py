"""The names that versions are read for, their spellings, and which versions are believable for each."""

import math
import re
from functools import lru_cache

from classifiers.data_files import load_data
from classifiers.projects.project import Project
from classifiers.projects.registry import all_projects, frameworks, normalise, project_named

PLATFORM_PARTS = frozenset({"python", "cuda", "cudnn", "driver"})
"""Names in `Environment.versions` that are not packages."""
_FORM_WEIGHT = 20
_LETTERS = re.compile("[a-z]+")


class Packages:
    """The projects' names, with those of vocabulary.toml and of the issue's own package."""

    def __init__(self, own: str | None) -> None:
        data = load_data(__file__, "vocabulary")
        named = [*all_projects(), *(Project(name, (), **entry) for name, entry in data["platform"].items())]
        named += [project_named(own)] if own else []
        self.fillers = frozenset(data["fillers"])
        self.not_packages = frozenset(data["not_packages"])
        self.titles = {each.name: each.title for each in named if each.title}
        # A companion tends to share its leader's number, and so never takes a bare number from it.
        self.leaders = {companion: each.name for each in named for companion in each.companions}
        self.version_patterns = {
            name: each.version_pattern
            for each in named
            if each.version_pattern
            for name in (each.name, *each.companions)
        }
        self._spellings = {name: name for name in data["packages"]}
        self._spellings |= {word: each.name for each in named for word in (each.name, *each.spellings)}
        for each in named:
            self._spellings |= {word: name for name, words in each.companions.items() for word in (name, *words)}
        self._first_words = frozenset(word for spelling in self._spellings for word in _LETTERS.findall(spelling)[:1])

    def known(self, spelling: str) -> str | None:
        return self._spellings.get(spelling.lower().replace("_", "-"))

    def is_named_in(self, lowered_text: str) -> bool:
        """A quick test: whether any word is the first of a known name."""
        return not self._first_words.isdisjoint(_LETTERS.findall(lowered_text))

    def normalise(self, spelling: str) -> str:
        return self.known(spelling) or normalise(spelling)

    def fits(self, name: str, version: str) -> bool:
        pattern = self.version_patterns.get(name)
        return re.match(pattern, version) is not None if pattern else "." in version


@lru_cache(maxsize=32)
def load_packages(own: str | None = None) -> Packages:
    return Packages(own)


def main_library(lowered_text: str) -> str | None:
    """The project with the most marks in an issue. A framework wins a tie."""
    counts = {
        project.name: math.ceil(project.mark_weight * sum(map(lowered_text.count, project.marks)))
        + _FORM_WEIGHT * bool(project.form and project.form in lowered_text)
        for project in dict.fromkeys((*frameworks(), *all_projects()))
        if project.marks
    }
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None
