"""Decides from the words around a version whether it fails, works or is only talked about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from classifiers.environment.mention import Stance
from classifiers.prose.outcome import Cue, Outcome, find_cues
from classifiers.prose.sentences import clauses, split_sentences
from classifiers.prose.wording import word_list

Span = tuple[int, int]

REACH = 200
"""How far from a version a word can still be about it. It also keeps the time linear."""

_CLOSE = 45
"""How far from a version "works" can be. Wrongly calling a version good would hide it."""

_PAUSE = re.compile(r",|\uff0c|\band\b|\(| - | — ")
_PREPOSITION_LAST = re.compile(r"\b(on|in|with|to|under|using|for|at|since|from|after)( version)? ?$|: ?$")
_REMARK = re.compile(r"^ ?\([^()]{0,40}\)")


def words(name: str) -> re.Pattern[str]:
    return word_list(__file__, name)


def _about_version(cues: Sequence[Cue], text: str) -> list[Cue]:
    return [cue for cue in cues if cue.outcome == "fails" or not words("condition").match(text[cue.end :])]


@lru_cache(maxsize=64)
def caption_stance(caption: str) -> Stance:
    """What a line such as "Working environment:" says of the listing below it."""
    text = caption[-REACH:].lower().rstrip(" .:*")
    if (len(caption) > 60 or caption.endswith((".", "?", "!"))) and not caption.rstrip("* ").endswith(":"):
        return "neutral"
    clause = clauses(split_sentences(text)[-1])[-1]
    cues = find_cues(clause)
    outcomes = {cue.outcome for cue in _about_version(cues, clause)}
    if outcomes == {"works"} or (not cues and words("retreat").search(clause)):
        return "working"
    return "also" if re.search(r"\btried\b", clause) else "neutral"


@dataclass(frozen=True, slots=True)
class _Context:
    lead: str
    """The words of the same clause before a version."""
    tail: str
    earlier: str
    """The whole sentence before it."""
    later: str
    next_sentence: str


def judge(text: str, spans: Sequence[Span]) -> list[Stance]:
    """A stance for each span of the lower-case line `text`. A span is a version, or a list of them."""
    contexts = [_context(text, spans, index) for index in range(len(spans))]
    stances = [_stance(context) for context in contexts]
    for index, (first, second) in enumerate(pairwise(contexts)):
        between = text[spans[index][1] : spans[index + 1][0]][:REACH]
        if _is_move(first, between):
            stances[index : index + 2] = _move(first, second)
        elif re.fullmatch(r" ?\(?from( version)? ?", between) and words("origin").search(second.earlier):
            stances[index + 1] = "failing" if stances[index] == "working" else "working"
    return stances


def _is_move(origin: _Context, between: str) -> bool:
    """Whether two versions are a before and an after."""
    if re.fullmatch(r" ?(-+>|=>|→) ?", between):
        return True
    if re.search(r"\b(had|was|were)\b[^,]{0,12}$", origin.lead) and re.fullmatch(r".{0,30}\bnow\b.{0,12}", between):
        return True
    if origin.lead.endswith("between ") and between == " and ":
        return re.search("regress|chang|broke|introduc|somewhere", origin.earlier) is not None
    return (
        words("origin").search(origin.earlier) is not None
        and re.fullmatch(r".{0,20}\bto( version)? ?", between) is not None
    )


def _move(origin: _Context, target: _Context) -> list[Stance]:
    """In "from A to B", what is said is about B, and A is its opposite."""
    cues = find_cues(target.later) or find_cues(origin.earlier)
    retreats = words("retreat").search(origin.lead) is not None
    if retreats and cues and cues[0].outcome == "fails":
        return ["failing", "also"]
    if retreats or (cues and all(cue.outcome == "works" for cue in cues) and len(clauses(target.later)) == 1):
        return ["failing", "working"]
    return ["working", "failing"]


def _context(text: str, spans: Sequence[Span], index: int) -> _Context:
    start, end = spans[index]
    earlier = split_sentences(text[max(0, start - REACH) : start])[-1]
    later, *following = split_sentences(text[end : end + REACH])
    lead, tail = clauses(earlier)[-1], clauses(later)[0]
    if index and start - spans[index - 1][1] <= len(lead):
        lead = _divide(text[spans[index - 1][1] : start])[1]
    if index + 1 < len(spans) and spans[index + 1][0] - end <= len(tail):
        tail = _divide(text[end : spans[index + 1][0]])[0]
    return _Context(lead, tail, earlier, later, following[0] if following else "")


def _divide(between: str) -> tuple[str, str]:
    """Shares the words between two versions of one clause: those about the first, and those about the second."""
    pauses = list(_PAUSE.finditer(between))
    if pauses:
        return between[: pauses[-1].start()], between[pauses[-1].end() :]
    return ("", between) if _PREPOSITION_LAST.search(between) else (between, "")


def _stance(context: _Context) -> Stance:
    lead = context.lead[-60:]
    if words("built_before").search(lead):
        return "built"
    if words("aside_before").search(lead) or words("aside_after").match(context.tail):
        return "aside"
    outcome = _outcome(context)
    if words("until").search(lead):
        return "since"
    if words("or_later").match(context.tail):
        return "since" if outcome == "fails" else "aside"
    if words("good_until").search(lead):
        return "also" if outcome == "fails" else "working"
    if outcome == "works":
        return "working"
    return _unless_working(context, outcome)


def _unless_working(context: _Context, outcome: Outcome | None) -> Stance:
    """The stance of a version of which no "works" is said outright."""
    lead = context.lead[-60:]
    if outcome is None and words("ellipsis").search(lead):
        before = find_cues(context.earlier)
        return "failing" if before and before[-1].outcome == "works" else "working"
    if words("onset").search(lead):
        return "since"
    if context.later.startswith(" to ") and words("origin").search(context.earlier):
        return "working"
    if words("retreat").search(context.lead):
        return "also" if outcome or _still_fails(context) else "working"
    return "also" if words("trial").search(context.lead) else "failing" if outcome else "neutral"


def _still_fails(context: _Context) -> bool:
    cues = find_cues(context.later)
    return bool(cues and cues[0].outcome == "fails") or words("no_change").match(context.next_sentence) is not None


def _outcome(context: _Context) -> Outcome | None:
    before = _about_version(find_cues(context.lead), context.lead)
    after = _about_version(find_cues(context.tail), context.tail)
    if after and not _continues(context, after[0]):
        after = []
    if before and before[-1].outcome == "works" and len(context.lead) - before[-1].end > _CLOSE:
        before = []
    if before and (not after or len(context.lead) - before[-1].end <= after[0].start + 10):
        return before[-1].outcome
    if after and after[0].outcome == "works" and _works_in_part(context):
        return None
    return after[0].outcome if after else None


def _continues(context: _Context, cue: Cue) -> bool:
    """Whether a cue after a version is still about it: not in "on 0.5.0, and the install went fine"."""
    if cue.outcome == "fails" or words("retreat").search(context.lead):
        return True
    remark = _REMARK.match(context.tail, 0, cue.start)
    pauses = list(_PAUSE.finditer(context.tail, remark.end() if remark else 0, cue.start))
    return cue.start < _CLOSE + 15 and (
        not pauses or words("same_subject").match(context.tail, pauses[-1].end()) is not None
    )


def _works_in_part(context: _Context) -> bool:
    """Whether the sentence goes on to what fails on the same version: "on 0.5.0 sum works, but mean crashes"."""
    rest = context.later[len(context.tail) :]
    if words("retreat").search(context.lead) or words("other_time").search(rest):
        return False
    return any(cue.outcome == "fails" for cue in find_cues(f"{context.tail} {rest}")) or "not " in rest
