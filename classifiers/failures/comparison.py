"""Decides whether two failures are the same one.

Type, library and status code must agree exactly. Only then does wording count, with paths and numbers left out.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from classifiers.data_files import load_data
from classifiers.failures.failure import Failure
from classifiers.text.lazy_regex import Pattern

Likeness = Literal["same", "unsure", "different"]

# Shares of words in common. A rewording keeps most; unrelated messages of one type share only small words.
_SAME, _DIFFERENT = 0.7, 0.4
_OPENING_WORDS = 30
_MEMORY_SIGNALS = {"SIGSEGV", "SIGBUS"}

_clip = Pattern(r"\[\.\.\.\]|\(\.\.\.\)|<\.\.\.>|\[snip\]|<snip>|…|\s\.\.\.(?!\S)|\.\.\.$")
_volatile = Pattern(
    r"https?://\S+|(?<!\S)[^\s/\\]{0,80}[/\\]\S+|\b0x[0-9a-fA-F]+|\b[\w-]{1,60}\.(?:py|cc|h|cu|cpp)\b|%[\w.-]+"
    r"|\bShapedArray\b|\b(?:Traced|[A-Z]\w{0,20}Tracer)<\S{0,200}|\b(?:b?float|u?int|complex|b?f|[sui])\d{1,3}\b"
)
_qualifier = Pattern(r"\b(?:[A-Za-z_]\w{0,40}(?:\.|::)){1,8}(?=[A-Za-z_])")
_renamed_class = Pattern(r"\b(?:\w{1,30}(Tracer)|(?:Device|Concrete)(Array)|(Array)Impl)\b")
_word = Pattern(r"[a-z_][a-z0-9_]*")
_code = Pattern(r"\b(?:[A-Z]{2,12}_(?:STATUS|ERROR)_[A-Z_]{2,60}|(?:cuda|hip)Error[A-Z]\w{2,40}|nccl[A-Z]\w{2,30})\b")
_numbered_code = Pattern(r"(?i)\b(?:errno|error code|status code|status|error)[ :=(]{1,3}(-?\d{1,5})\b")
_missing_name = Pattern(
    r"(?:no attribute|keyword argument|for argument|import name|module named|^name|for primitive|rule for)"
    r" ['\"`]([\w.]{1,80})['\"`]|^['\"](\w{1,80})['\"]$"
)
_subject = Pattern(
    r"^(\w{1,60}) (?:got|requires|does not accept)\b|encountered in (?:jit\()?(\w{1,60})"
    r"|\((nan|inf)\)|['`](\w{1,60})['`]"
)
_condition = Pattern(r"(?:Check failed: |RET_CHECK failure \([^)]{0,200}\) )(.{1,200})")
# Each allocator has its own words for it.
_out_of_memory = Pattern(r"RESOURCE_EXHAUSTED: (?:Out of memory|Failed to allocate)")
_corruption = Pattern(r"free\(\)|alloc\(\)|munmap_chunk|double free|corrupted ")


def compare(reported: Failure, seen: Failure) -> Likeness:
    if reported.kind == "crash":
        return "same" if seen.kind == "signal" else "unsure"
    if reported.kind != seen.kind:
        # A bare "it raises" is too loose to rule out an abort that printed an error.
        return "unsure" if reported.kind == "exception" and not reported.name and seen.kind == "signal" else "different"
    if reported.kind == "signal":
        return _compare_signals(reported, seen)
    if reported.name and not same_type(reported.name, seen.name):
        return "different"
    if not reported.message:
        elsewhere = reported.function and seen.function and reported.function != seen.function
        return "unsure" if elsewhere else "same"
    if not reported.name and quotes(seen.message, reported.message):
        return "same"
    likeness = compare_messages(reported.message, seen.message)
    return "unsure" if likeness == "different" and not reported.name else likeness


def compare_chains(reported: Iterable[Failure], seen: Sequence[Failure]) -> Likeness:
    """The best likeness between any reported failure and a run's exception or its causes."""
    found = {compare(one, other) for one in reported for other in seen if not (one.is_cause and other.is_cause)}
    return "same" if "same" in found else "unsure" if "unsure" in found else "different"


def same_type(one: str, other: str) -> bool:
    names = {one.lstrip("_"), other.lstrip("_")}
    return len(names) == 1 or any(names <= set(row) for row in load_data(__file__, "comparison")["renamed_types"])


def quotes(text: str, message: str) -> bool:
    """Whether the text holds the message's opening words."""
    opening = _words(_clip().split(message)[0].split("\n")[0])[:12]
    return len(opening) >= 2 and f" {' '.join(opening)} " in f" {' '.join(_words(text))} "


def compare_messages(reported: str, seen: str) -> Likeness:
    for facts in (_libraries, _statuses, _codes, missing_names):
        if _conflict(facts(reported), facts(seen)):
            return "different"
    if _out_of_memory().search(reported) and _out_of_memory().search(seen):
        return "same"
    conditions = _condition().search(reported), _condition().search(seen)
    if conditions[0] and conditions[1]:
        one, other = _words(conditions[0][1])[:6], _words(conditions[1][1])[:6]
        shared = min(len(one), len(other))
        return "same" if one[:shared] == other[:shared] else "different"
    score = _similarity(reported, seen)
    if score < _DIFFERENT:
        return "different"
    unconfirmed = any(facts(_opening(reported)) - facts(seen) for facts in (_libraries, _codes))
    if score < _SAME or unconfirmed or _conflict(_subjects(reported), _subjects(seen)):
        return "unsure"
    return "same"


def _compare_signals(reported: Failure, seen: Failure) -> Likeness:
    if _is_memory_fault(reported) and _is_memory_fault(seen):
        return "same"
    if reported.message and seen.message:
        return compare_messages(reported.message, seen.message)
    if reported.name in ("", seen.name):
        return "unsure" if reported.message else "same"
    # People say "segfault" of any sudden death, so only their own log can rule an abort out.
    return "different" if reported.message else "unsure"


def _is_memory_fault(failure: Failure) -> bool:
    """A stray write ends in one of several ways, by chance."""
    return bool(_corruption().search(failure.message)) or (failure.name in _MEMORY_SIGNALS and not failure.message)


def _similarity(reported: str, seen: str) -> float:
    """Either message may be clipped, or have gained a preamble or a tail of advice."""
    from rapidfuzz.distance import LCSseq

    kept = _clip().split(reported)[0] or reported
    pairs = ((kept, seen), (_opening(kept), _opening(seen)))
    best = 0.0
    for one, other in ((_words(a)[:_OPENING_WORDS], _words(b)[: 2 * _OPENING_WORDS]) for a, b in pairs):
        if one == other:
            return 1.0
        shorter, longer = sorted((one, other), key=len)
        if not shorter:
            best = max(best, _DIFFERENT)
        elif len(shorter) < 4 and longer[: len(shorter)] != shorter:
            best = max(best, LCSseq.similarity(shorter, longer) / len(longer))
        else:
            best = max(best, LCSseq.similarity(shorter, longer[: len(shorter) * 3 // 2 + 4]) / len(shorter))
    return best


def _opening(message: str) -> str:
    return message.split("\n")[0].split(". ")[0]


def _plain(message: str) -> str:
    for pattern, replacement in load_data(__file__, "comparison")["rewordings"]:
        message = re.sub(pattern, replacement, message)
    text = _qualifier().sub("", _volatile().sub(" ", message))
    return _renamed_class().sub(lambda name: name[name.lastindex or 0], text)


def _words(message: str) -> list[str]:
    """A status is compared apart, and would make unrelated messages look alike."""
    statuses = {status.lower() for status in _statuses(message)}
    words = _word().findall(_plain(message).lower())
    return [word for word in words if word not in statuses] or words


def _conflict(one: set[str], other: set[str]) -> bool:
    return bool(one - other and other - one)


def _libraries(message: str) -> set[str]:
    text = _volatile().sub(" ", message).lower()
    return {name for name in load_data(__file__, "comparison")["libraries"] if name in text}


def _statuses(message: str) -> set[str]:
    return {status for status in load_data(__file__, "comparison")["statuses"] if f"{status}:" in message}


def _codes(message: str) -> set[str]:
    return {*_code().findall(message), *_numbered_code().findall(message)}


def missing_names(message: str) -> set[str]:
    return {name or key for name, key in _missing_name().findall(message.split("\n")[0])}


def _subjects(message: str) -> set[str]:
    return {name for names in _subject().findall(_plain(_opening(message))) for name in names if name}
