"""Reads versions from free text: sentences, form fields, commands and paths."""

import re
from collections.abc import Iterator, Sequence

from classifiers.environment.lines import Line
from classifiers.environment.mention import Rank, Stance, VersionMention
from classifiers.environment.naming import LIST_GAP, Named, Namer
from classifiers.environment.numbers import find_numbers, plain_text
from classifiers.environment.packages import PLATFORM_PARTS, Packages
from classifiers.environment.stance import Span, caption_stance, judge, words
from classifiers.prose.outcome import find_cues

_HAS_NUMBER = re.compile(r"\.(?<=\d\.)\d")
_BUDGET = 30_000
"""Numbers looked at before reading stops: twice as many as fit in a GitHub issue."""
_COST_OF_JUDGING = 5


def read_sentences(
    packages: Packages, lines: Sequence[Line], library: str | None, claimed: set[int]
) -> Iterator[VersionMention]:
    """`claimed` holds the positions of the numbers that other readers have accounted for."""
    namer = Namer(packages, library)
    count = 0
    for line in lines:
        if not _may_hold_version(packages, line):
            continue
        text = plain_text(line.text)
        numbers = list(find_numbers(packages, text, line.position, claimed))
        if not numbers or (not line.is_written and words("not_installed").search(text)):
            continue
        found = list(namer.name(line, text, numbers))
        if spoken := [item for item in found if item.mention.rank > Rank.HINT]:
            _judge_line(line, text, spoken)
            count += _COST_OF_JUDGING * len(spoken)
        yield from (item.mention for item in found)
        count += len(numbers)
        if count > _BUDGET:
            return


def _may_hold_version(packages: Packages, line: Line) -> bool:
    lowered = line.text.lower()
    if "." not in lowered or not _HAS_NUMBER.search(lowered):
        return "cuda" in lowered or "cudnn" in lowered or "driver" in lowered
    if line.is_written or "==" in lowered or "version" in lowered or len(lowered) < 40:
        return True
    # A program's output and code are mostly values, and count only where they name a package.
    return "#" in lowered or "install" in lowered or (line.kind == "output" and packages.is_named_in(lowered))


def _judge_line(line: Line, text: str, found: Sequence[Named]) -> None:
    groups = _group(text, found)
    clean, spans = _without_markup(text, [(group[0].start, group[-1].end) for group in groups])
    for group, stance, (_, end) in zip(groups, judge(clean, spans), spans, strict=True):
        is_sentence = len(clean[end : end + 200].split()) > 6 or line.kind == "title" or stance == "also"
        for item in group:
            mention = item.mention
            is_answer = ":" in text[item.start : item.end]
            if mention.rank == Rank.LISTED and is_sentence and not is_answer:
                mention.rank = Rank.SENTENCE
            if item.inherited and stance == "failing":
                mention.rank = Rank.SENTENCE
            # In "Python version: 2.7.15+", the plus marks a patched build.
            is_patched = is_answer and text.startswith("+", item.end)
            mention.stance = _settle("neutral" if is_patched else stance, line, mention)
            if len(found) == 1 and mention.name not in PLATFORM_PARTS:
                around = text[max(0, item.start - 12) : item.end + 20]
                mention.from_source = words("unreleased").search(around) is not None


def _settle(stance: Stance, line: Line, mention: VersionMention) -> Stance:
    """Adds what the line's surroundings say. A program's "error" beside a version is no verdict on it."""
    if stance == "failing" and not line.is_written:
        stance = "neutral"
    if stance != "neutral":
        return stance
    if mention.rank == Rank.COMMAND and "install" in line.text and words("example").search(line.above[-40:].lower()):
        return "aside"
    is_listed = mention.rank in (Rank.LISTED, Rank.COMMAND) or len(line.text) < 30 or line.text.startswith(("-", "* "))
    return caption_stance(line.caption) if is_listed else stance


def _group(text: str, found: Sequence[Named]) -> list[list[Named]]:
    """Versions that are listed together share what is said of them."""
    groups = [[found[0]]]
    for item in found[1:]:
        first, last = groups[-1][0], groups[-1][-1]
        is_listed = item.start < last.end or LIST_GAP.fullmatch(text, last.end, item.start) is not None
        if is_listed and any(other.mention.name == item.mention.name for other in groups[-1]):
            # "Fine on 0.5.0, 0.5.1 fails": the second version starts a clause of its own.
            after, before = text[item.end : item.end + 24], text[max(0, first.start - 24) : first.start]
            is_listed = not (find_cues(after) and (find_cues(before) or "," in text[last.end : item.start]))
        if is_listed and not text.endswith("between ", 0, first.start):
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def _without_markup(text: str, spans: list[Span]) -> tuple[str, list[Span]]:
    pieces: list[str] = []
    moved = []
    position = length = 0
    for start, end in spans:
        start = max(start, position)
        before = text[position:start].replace("\0", "")
        pieces += (before, text[start:end].replace("\0", " "))
        moved.append((length + len(before), length + len(before) + end - start))
        position, length = end, moved[-1][1]
    return "".join([*pieces, text[position:].replace("\0", "")]), moved
