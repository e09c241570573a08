"""The words by which people say that something is what they got, or what they wanted."""

import re
from collections.abc import Sequence
from functools import lru_cache

from classifiers.projects.project import Project
from classifiers.projects.registry import project_named, references_for
from classifiers.symptom.symptom import Role
from classifiers.text.lazy_regex import Pattern

_OTHER_TOOLS = r"matlab|wolfram ?(?:alpha)?|mathematica|julia|(?:plain|pure) python|python's|math(?=\.\w| module)"
_OTHER_WAYS = (
    r"eager(?:ly)?|un-?jitted|non-?jit(?:ted)?|uncompiled|no[ -]jit|(?:without|outside(?: of)?) (?:the )?"
    r"(?:\w{1,9}\.)?@?(?:jit|vmap)"
    r"|jit (?:off|disabled)|disable_jit|finite differences?|reference"
)

_wish = Pattern(
    r"\b(?:should|shall|must|ought|supposed|meant to|ha(?:s|ve) to|needs? to|hop(?:ed|ing)|expect\w{0,5}|want"
    r"(?:ed)?|desired|intended|would like"
    r"|(?:correct|right|true|exact|proper|analytic\w{0,4}|mathematical\w{0,2}) (?:\w{1,20} )?"
    r"(?:answer|value|result|output|one|gradient|derivative|shape|dtype|behaviou?r|limit)s?"
    r"|correct(?:ly)?|used to|previously|before (?:the )?up(?:grad|dat)\w{1,3}|ground truth|by hand|analytically"
    r"|mathematically|documented|(?:earlier|older|previous) (?:ones|versions?|releases?)"
    r"|docs? (?:says?|promises?)|asked for|requested)\b"
)
_fault = Pattern(
    r"\b(?:wrong(?:ly)?|incorrect(?:ly)?|unexpected(?:ly)?|bad|buggy|broken|bogus|garbage|not (?:as )?(?:expected"
    r"|correct|right))\b"
)
_seen = Pattern(
    r"\b(?:actual(?:ly)?|observed|current(?:ly)?|got|get|gets|getting|now|after (?:the )?up(?:grad|dat)\w{1,3}"
    r"|instead|happen(?:s|ed))\b"
)
_version = Pattern(r"(?<![\w.])v?(\d{1,2}\.\d{1,3}\.\d{1,3}(?:\.\d{1,2})?)(?!\w|\.\d)")
_device = Pattern(r"\b(?:(cpu)|gpu|cuda|[ahtvl]\d{1,3}0)\b")


def setting_of(words: str) -> str:
    """The one version or device that these words name."""
    versions = set(_version().findall(words)) if "." in words else set()
    devices = {"cpu" if cpu else "gpu" for cpu in _device().findall(words)}
    found = versions or devices
    return found.pop() if len(found) == 1 else ""


class RoleReader:
    """Tells whose result some words speak of. That depends on what the report is about: NumPy may be either side."""

    def __init__(self, subject: Project | None) -> None:
        self._library, self._reference, self._subject = _patterns(subject)

    def role(self, words: str) -> Role | None:
        """The last cue decides, as in "unlike NumPy, jax gives". A wish holds for whoever is named after it."""
        if not words.strip():
            return None
        wish, seen, fault = _last(_wish(), words), _last(_seen(), words), _last(_fault(), words)
        reference, subject = _last(self._reference(), words), _last(self._subject(), words)
        if fault >= max(wish, reference, 0):
            return "actual"
        if wish >= 0 and (wish > seen or " to " in words[wish : seen + 1] or words[wish:seen].count(" ") <= 2):
            return "expected"
        if reference > subject:
            return "reference"
        return "actual" if max(seen, subject) >= 0 else None

    def names_both_sides(self, words: str) -> bool:
        return bool(self._subject().search(words) and self._reference().search(words))

    def names_another_library(self, words: str) -> bool:
        return _last(self._library(), words) > _last(self._subject(), words)


@lru_cache(maxsize=32)
def _patterns(subject: Project | None) -> tuple[Pattern, Pattern, Pattern]:
    """Patterns for another library; for that or another way of running; and for the subject."""
    libraries = "|".join([*_spellings(references_for(subject)), _OTHER_TOOLS])
    ours = [subject, project_named(subject.framework)] if subject else []
    own = "|".join([*_spellings(ours), "jit(?:ted)?|compiled|vmap(?:ped)?|xla"])
    named = r"(?<![\w.])(?<!like )(?<!than )(?:{})\b(?! ?[<>=]{{0,2}} ?v?\d\.\d)"
    return (
        Pattern("(?<!from )(?<!of )(?<!to )" + named.format(libraries)),
        Pattern(named.format(f"{libraries}|{_OTHER_WAYS}")),
        Pattern(rf"(?<![\w.-])(?<!no )(?<!without )(?<!outside )(?<!outside of )(?:{own})\b(?! off| disabled)"),
    )


def _spellings(projects: Sequence[Project]) -> list[str]:
    return [re.escape(word) for project in projects for word in project.words]


def _last(pattern: re.Pattern[str], words: str) -> int:
    end = -1
    for match in pattern.finditer(words):
        end = match.end()
    return end
