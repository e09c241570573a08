"""Tells the wrong value from the right one where no sentence could be parsed as giving the right one.

Most such reports name just two values. The words around each lean one way or the other, and one lean settles both.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from classifiers.failure.literals import find_literals
from classifiers.failure.symptom import Mention
from classifiers.failure.wording import Voice
from classifiers.text.patterns import Pattern

_MOST_VALUES = 12

_turn = Pattern(r"[;?]|\b(?:but|whereas|while|however|yet|although|though|so|and|when|where)\b")
_pause = Pattern(r",|: ")
_right = Pattern(
    r"\b(?:earlier|older|previous|before|rely|on paper|textbook|formula|definition|differences|limit|docs|docstring"
    r"|really|there (?:is|are)|thought|input (?:is|was)|preserved)\b|(?:instead of|rather than|went from"
    r"|changed from) $"
)
_wrong = Pattern(
    r"\b(?:this (?:release|version)|since|upgrad\w{1,3}|suddenly|claims?|autodiff|backwards|reversed|nonsense|off by"
    r"|only)\b|(?:n't|not) (?:be )?(?:right|correct)"
    r"|(?:changed|went|drops|jumps) to $"
)
_told_by_the_script = Pattern(
    r"(?:^ ?|\b(?:i|we|it|this|that|script|code|call|line) |[`)] )(?:\w{2,9}ly |just |still )?"
    r"(?:g[eo]ts?|see|gives|prints?|returns|says|shows|reports|counts|yields|produces|outputs|comes out|ends up)\b"
)
_no_result = Pattern(
    r"(?:\b(?:for|if|than|by|between|least|most|above|below|over|under|never|python|jax|numpy|jaxlib|scipy|cuda)"
    r"|[<>=]|n't \w{1,12})\W{0,2}$|\b(?:pass\w{0,3}|us(?:e[sd]?|ing)|arguments?|if)\b"
)


class Candidate(NamedTuple):
    text: str
    lean: int
    """Above zero it is the right value, below zero the wrong one."""


def weigh_rivals(mentions: list[Mention], said: Iterable[str], code: str, voice: Voice) -> list[Mention]:
    """Values that the parser passed over become hints, unless the script has them too, as it has its inputs."""
    read = {mention.text for mention in mentions}
    found = [
        candidate
        for sentence in said
        for candidate, is_a_result in _candidates(sentence, voice)
        if candidate.text in read or (is_a_result and _is_new(candidate.text, code))
    ][:_MOST_VALUES]
    leans = {each.text: sum(other.lean for other in found if other.text == each.text) for each in found}
    pair = leans if len(leans) == 2 else {text: lean for text, lean in leans.items() if text in read}
    is_anchored = any(mention.whole or mention.setting or mention.place is not None for mention in mentions)
    if len(pair) == 2 and read <= pair.keys() and not is_anchored and (opposed := _opposed(pair, mentions, code)):
        return opposed
    if all(mention.role == "hint" for mention in mentions):
        return mentions
    return mentions + [
        Mention(role="hint", text=text) for text, lean in leans.items() if text not in read and lean >= 0
    ]


def _opposed(leans: dict[str, int], mentions: Sequence[Mention], code: str) -> list[Mention]:
    wrong, right = sorted(leans, key=leans.__getitem__)
    rough = {mention.text for mention in mentions if mention.rough}
    wrong_one, right_one = (
        Mention(role="hint", text=text, rough=text in rough, wished=True) for text in (wrong, right)
    )
    if leans[wrong] <= 0 <= leans[right] and leans[wrong] < leans[right]:
        return [Mention(role="actual", text=wrong), right_one]
    # With no lean, the runs may tell: the reporter's release prints the one, and the latest the other.
    is_open = not leans[wrong] and not leans[right] and code.count("print(") == 1
    is_open &= wrong.endswith(("]", ")")) == right.endswith(("]", ")"))
    return [wrong_one, right_one] if is_open else []


def _is_new(text: str, code: str) -> bool:
    return text not in code or not re.search(rf"(?<![\w.]){re.escape(text)}(?![\w.])", code)


def _candidates(sentence: str, voice: Voice) -> Iterator[tuple[Candidate, bool]]:
    found = find_literals(sentence)[:_MOST_VALUES]
    edges = [0, *(edge for start, end, _ in found for edge in (start, end)), len(sentence)]
    lowered = sentence.lower()
    for index, (start, end, text) in enumerate(found):
        clause = _turn().split(lowered[edges[2 * index] : start])[-1]
        before = _pause().split(clause.removesuffix(": "))[-1]
        following = lowered[end : edges[2 * index + 3]]
        after = _pause().split(_turn().split(following)[0])[0]
        # Words between two values with no break in them lead up to the second.
        after = "" if after == following and index < len(found) - 1 else after
        lean = _lean(before, after, voice) or (0 if index else _lean(clause, "", voice))
        # A bare "zero" or "NaN" is as often the subject as a result.
        is_a_result = not _no_result().search(before) and not (
            sentence[start].isalpha() and text.lower() in ("0", "1", "nan")
        )
        yield Candidate(text, lean), is_a_result


def _lean(before: str, after: str, voice: Voice) -> int:
    lean = 0
    for words in (before, after):
        role = voice.role(words)
        is_right = role in ("expected", "reference") or bool(_right().search(words))
        lean += 2 * (is_right - (role == "actual" and not is_right) - bool(_wrong().search(words)))
    if before.endswith("not "):
        lean = -lean
    is_told = _told_by_the_script().search(before) and voice.role(after) != "expected"
    return lean or (-1 if is_told else 0)
