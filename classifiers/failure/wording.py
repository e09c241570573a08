"""The words by which people say that something is what they got, or what they wanted."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from classifiers.failure.symptom import Role
from classifiers.text.patterns import Pattern

SENTENCE_LENGTH = 600
# A library is a reference in a report about any that stands before it.
_LIBRARIES = {
    "jax": "jax",
    "torch": "torch|pytorch",
    "tensorflow": "tensorflow",
    "sklearn": "sklearn",
    "scipy": "scipy",
    "numpy": "numpy|np|onp",
}
_ALWAYS_REFERENCES = (
    "mpmath|matlab|wolfram ?(?:alpha)?|mathematica|julia|(?:plain|pure) python|python's|math(?=\\.\\w| module)"
)
_OTHER_WAYS = (
    r"eager(?:ly)?|un-?jitted|non-?jit(?:ted)?|uncompiled|no[ -]jit|(?:without|outside(?: of)?) (?:the )?"
    r"(?:jax\.)?@?(?:jit|vmap)"
    r"|jit (?:off|disabled)|disable_jit|finite differences?|reference"
)

_sentence_end = Pattern(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!approx\.)"
    # A full stop inside an array, as in `[1. nan]`, ends nothing.
    r" +(?=[^\s\d\]-])(?!(?:(?:nan|inf)[ \d.,+ej-]{0,200}+){1,20}\])"
    r"|\n(?=\s*?[-*|\d\n]|[A-Z][\w ]{0,20}: )|(?<=[.!?])\n|(?<=[\d`\]])\n(?=[A-Z])"
)
_wish = Pattern(
    r"\b(?:should|shall|must|ought|supposed|meant to|ha(?:s|ve) to|needs? to|hop(?:ed|ing)|expect\w{0,5}|want"
    r"(?:ed)?|desired|intended|would like"
    r"|(?:correct|right|true|exact|proper|analytic\w{0,4}|mathematical\w{0,2}) (?:\w{1,20} )?"
    r"(?:answer|value|result|output|one|gradient|derivative|shape|dtype|behaviou?r|limit)s?"
    r"|correct(?:ly)?|used to|previously|before (?:the )?up(?:grad|dat)\w{1,3}|ground truth|by hand|analytically"
    r"|mathematically|documented"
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


@lru_cache(maxsize=64)  # Several readers go through the same prose.
def sentences(prose: str) -> tuple[str, ...]:
    spaced = (" ".join(sentence[: 2 * SENTENCE_LENGTH].split()) for sentence in _sentence_end().split(prose))
    return tuple(text[:SENTENCE_LENGTH] for text in spaced if text)


def setting_of(words: str) -> str:
    """The one version or device that these words name."""
    versions = set(_version().findall(words)) if "." in words else set()
    devices = {"cpu" if cpu else "gpu" for cpu in _device().findall(words)}
    found = versions or devices
    return found.pop() if len(found) == 1 else ""


class Voice:
    """Tells whose result some words speak of. That depends on what the report is about: NumPy may be either side."""

    def __init__(self, modules: Sequence[str]) -> None:
        names = list(_LIBRARIES)
        is_jax = not {"jax", "flax", "optax", "jaxlib", "equinox"}.isdisjoint(modules)
        subject = 0 if is_jax else next((i for i, name in enumerate(names) if name in modules), 0)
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


@cache
def _patterns(subject: int) -> tuple[Pattern, Pattern, Pattern]:
    """Another library; that or another way of running; and the thing that the report is about."""
    spellings = list(_LIBRARIES.values())
    libraries = "|".join([*spellings[subject + 1 :], _ALWAYS_REFERENCES])
    own = rf"{spellings[subject]}|jnp|lax|jit(?:ted)?|compiled|vmap(?:ped)?|xla"
    named = r"(?<![\w.])(?<!like )(?<!than )(?:{})\b(?! ?\d\.\d)"
    return (
        Pattern("(?<!from )(?<!of )(?<!to )" + named.format(libraries)),
        Pattern(named.format(f"{libraries}|{_OTHER_WAYS}")),
        Pattern(rf"(?<![\w.-])(?<!no )(?<!without )(?<!outside )(?<!outside of )(?:{own})\b(?! off| disabled)"),
    )


def _last(pattern: re.Pattern[str], words: str) -> int:
    end = -1
    for match in pattern.finditer(words):
        end = match.end()
    return end
