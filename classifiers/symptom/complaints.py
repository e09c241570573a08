"""What a report says of its values and of its script, in words. Every text here is in lower case."""

import re
from collections.abc import Iterable
from typing import Literal

from classifiers.symptom.symptom import Quality
from classifiers.text.lazy_regex import Pattern

_wrong_result = Pattern(
    r"\b(?:wrong|incorrect|inaccurate|different|bad|unexpected|garbage|nan)`? (?:\w{1,12} )?"
    r"(?:results?|values?|outputs?|answers?|gradients?|sign)\b|\b(?:returns|gives|produces) `?-?(?:nan|inf|\d)"
)
_about_cost = Pattern(
    r"\b(?:slow\w{0,4}|faster|performance|perf|speed|memory|(?<!nan )(?<!nans )leaks?(?! into)|overhead"
    r"|takes (?:\w{1,9} )?longer)\b"
)
_other_code = Pattern(
    r"uncomment|(?:can ?n[o']t|could ?n[o']t|unable to|not (?:been )?able to|failed to) (?:\w{1,12} ){0,2}"
    r"(?:reproduce|isolate)"
    r"(?: \w{1,12}){0,3} (?:minimal|small|simple|standalone|isolat)|works (?:fine )?in isolation"
    r"|\b(?:intel|custom) compiler|\b(?:fedora|debian|nixos|gentoo|homebrew|spack)\b[^.]{0,30}packag"
)
_complaint = Pattern(
    r"\b(?:wrong\w{0,2}|incorrect\w{0,2}|inaccura\w{2}|imprecise|mismatch\w{0,3}|inconsisten\w{1,3}"
    r"|disagree\w{0,4}|differ(?:s|ent|ently)?"
    r"|discrepanc\w{1,3}|garbage|nans?|miscompil\w{1,5}|(?:not|n't|no longer) (?:match|agree|equal|the same)"
    r"|loses|off by|unexpected (?:result|value|output)s?)\b"
)
_agreement = Pattern(
    r"\b(?:disagree|differ from each other|give different \w{1,12})\b(?! (?:with|from|than))|"
    r"\b(?:should|must|ought to|expect\w{0,3}|supposed to)\b[^.]{0,50}\b(?:match|agree|be (?:the )?(?:same|equal"
    r"|identical|equivalent)|the same\b|identical)"
    r"|\b(?:two|both|these|they)\b(?: \w{1,12}){0,3} (?:differ|disagree|(?:do ?n[o']t|no longer) (?:match|agree)"
    r"|are (?:different|not equal))"
)
_difference = Pattern(
    r"\b(?:differ\w{0,5}|mismatch\w{0,2}|inconsisten\w{1,3}|disagree\w{0,4}|only|fine|correct\w{0,2}|right|vs"
    r"|without|changes?|match)\b"
)
_quality = Pattern(
    r"\b(?:should|must|ought to|expect\w{0,3}|supposed to|can(?= ?n[o']t| never)|ca(?=n't))(?P<gap>[^.,;]{0,40}?)"
    r"\b(?P<word>below zero|finite|positive"
    r"|non-?negative|non-?zero|negative|zero|nans?|infs?)\b"
)
_not_finite = Pattern(
    r"\b(?:returns?|returned|gives?|produc\w{1,3}|yields?|g[eo]ts?|getting|becomes?|outputs?|prints?|(?:results?"
    r"|outputs?|gradients?|grad|values?|loss|answer|it) (?:is|are)|(?:leads?|overflows?|evaluates) to) (?:an? "
    r"|all )?`?-?(?:nan|inf)s?\b"
    r"|^`?nans?`? (?:in|from|gradients?|when|for|with|values?|results?|outputs?)\b|\bnan`? (?:gradients?|results?"
    r"|outputs?)\b"
)
_lost_nan = Pattern(
    r"propagat|poison|(?:drop|swallow|hid|mask|los|ignor)(?:e?s|e|p?ing)? (?:an? |the )?`?nan"
    r"|nan`? (?:turns|becomes|is lost|dis)"
)
_intermittent = Pattern(
    r"\b(?:intermittent\w{0,2}|sporadic\w{0,4}|flak(?:y|ily)|occasional\w{0,2}|sometimes"
    r"|non-?deterministic\w{0,4}|race condition|at random"
    r"|randomly (?:crash|fail|hang|seg)\w{0,6}|every (?:few|other) runs?|(?:\d{1,3}|one|once) (?:\w{3,5} )?(?:in"
    r"|out of) (?:every )?(?:\d{1,3}|two|three|five|ten) (?:runs|times|tries)"
    r"|(?:% of|half) (?:the|of the) (?:time|runs)|not (?:on )?every (?:run|time)|now and then)\b"
)


def complains_of_values(prose: str) -> bool:
    return bool(_complaint().search(prose))


def says_they_should_agree(prose: str) -> bool:
    return bool(_agreement().search(prose))


def is_intermittent(prose: str) -> bool:
    return bool(_intermittent().search(prose))


def wished_quality(prose: str, *, shows_nan: bool) -> Quality | None:
    """As in "should be finite", "should never be negative", or a complaint of NaN."""
    opposites: dict[str, Quality] = {"neg": "non-negative", "bel": "non-negative", "zer": "non-zero"}
    opposites |= {"nan": "finite", "inf": "finite"}
    direct: dict[str, Quality] = {
        "finite": "finite",
        "positive": "positive",
        "nonnegative": "non-negative",
        "nonzero": "non-zero",
    }
    for found in _quality().finditer(prose):
        word, is_denied = found["word"].replace("-", ""), re.search(r"\b(?:not|never|no)\b|n't", found["gap"])
        is_denied = is_denied or re.search(
            r"\b(?:neither|none|no)\b[\w ]{0,30}$", prose[max(0, found.start() - 40) : found.start()]
        )
        if is_denied and word[:3] in opposites:
            return opposites[word[:3]]
        if not is_denied:
            return direct.get(word)
    return "finite" if (shows_nan or _tells_of_nan(prose)) and not _lost_nan().search(prose) else None


def _tells_of_nan(prose: str) -> bool:
    return ("nan" in prose or "inf" in prose) and bool(_not_finite().search(prose))


def other_way(sentences: Iterable[str]) -> Literal["eager", "cpu"] | None:
    """The way of running that the report contrasts with the failing one."""
    for sentence in sentences:
        if _difference().search(sentence):
            if "cpu" in sentence and re.search(r"gpu|cuda", sentence):
                return "cpu"
            if re.search(r"\b(?:jit|jitted|jitting|eager|eagerly|disable_jit)\b", sentence):
                return "eager"
    return None


def names_wrong_values(title: str) -> bool:
    return bool(_wrong_result().search(title))


def is_about_cost(title: str) -> bool:
    return bool(_about_cost().search(title)) and not names_wrong_values(title)


def says_script_passes(text: str) -> bool:
    """The failing line is commented out, the small example does not show the fault, or it takes a special build."""
    return any(clue in text for clue in ("uncomment", "reproduce", "isolat", "compiler", "packag")) and bool(
        _other_code().search(text)
    )
