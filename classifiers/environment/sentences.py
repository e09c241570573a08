"""Reads versions from free text: sentences, form fields, commands and paths."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from classifiers.environment.lines import Line
from classifiers.environment.mention import Mention, Rank, Stance
from classifiers.environment.numbers import Number, find_numbers, names_in, plain_text
from classifiers.environment.packages import PLATFORM_PARTS, load_packages
from classifiers.environment.stance import Span, caption_stance, find_cues, judge, words

_HAS_NUMBER = re.compile(r"\d\.\d|(?i:cuda|cudnn|driver)")
_INSTALL = re.compile(
    r"\b(pip3?|conda|mamba|uv|poetry|pixi|apt|apt-get) (\S{1,20} )?(install|add|create|run|venv)\b|dependencies"
)
_NO_ENVIRONMENT = re.compile(
    r"could not find a version|from versions:|^\s{0,9}(collecting|downloading|using cached) |deprecat|will be removed| requires | depends on "
)
_FIELD_START = re.compile(
    r"[\W\d]{0,40}((nvidia|gpu|my|installed|current|exact|system) ){0,2}\W{0,9}|[^:.]{0,60}: ?\W{0,9}"
)
_LIST_GAP = re.compile(r"[\s\0,/&+|'\")(]{0,12}(and|or|with|on|as well as)?[\s\0,('\"]{0,6}")
_BEFORE_BARE = frozenset(
    "on in with to from since at under using use pins pin pinned pinning and or tried of than until but not for downgrading installing running".split()
)
_NOT_A_WORD = re.compile(r"[.,;/]?")
_JUDGED_LINES = 2000


@dataclass(slots=True)
class _Found:
    mention: Mention
    start: int
    end: int


class SentenceReader:
    """Reads lines in order, since a number with no name belongs to a package that was named before it."""

    def __init__(self, library: str | None, claimed: set[int]) -> None:
        self._packages = load_packages()
        self._library = library
        self._claimed = claimed
        self._recent: list[Mention] = []
        self._judged = 0

    def read(self, line: Line) -> Iterator[Mention]:
        if not _HAS_NUMBER.search(line.text):
            return
        text = plain_text(line.text)
        if not line.is_written and _NO_ENVIRONMENT.search(text):
            return
        numbers = [number for number in find_numbers(text) if line.position + number.start not in self._claimed]
        found = list(self._name_numbers(line, text, numbers)) if numbers else []
        spoken = [item for item in found if item.mention.rank > Rank.PATH]
        if spoken and self._judged < _JUDGED_LINES:
            self._judged += 1
            _judge_line(line, text, spoken)
            yield from (item.mention for item in spoken)
        yield from (item.mention for item in found if item.mention.rank == Rank.PATH)

    def _name_numbers(self, line: Line, text: str, numbers: list[Number]) -> Iterator[_Found]:
        is_command = _INSTALL.search(text) is not None
        asked = _question_above(line, text, numbers[0])
        waiting, field_end = list(asked), (numbers[0].start if asked else None)
        for index, number in enumerate(numbers):
            if number.in_path:
                yield from self._from_path(line, number)
                continue
            if number.names:
                waiting = list(number.names)
            elif not _is_unnamed(number):
                waiting = []
            is_last = index + 1 == len(numbers) or bool(numbers[index + 1].names)
            names = self._take(waiting, number, is_last)
            if names and _in_field(text, number, field_end):
                field_end, rank = number.end, Rank.LISTED
            else:
                rank = Rank.SENTENCE if line.is_written else Rank.COMMAND
            if not names and not number.names:
                names, rank = self._without_known_name(line, text, number, is_command)
            if line.kind == "code" and not (is_command or "#" in text[: number.start][-200:] or asked):
                if "==" not in text[max(0, number.start - 2) : number.start]:
                    continue
                rank = Rank.COMMAND
            if is_command and (not line.is_written or text[number.start - 1] == "="):
                rank = min(rank, Rank.COMMAND)
            for name in names:
                yield self._found(line, number, name, rank)

    def _take(self, waiting: list[str], number: Number, is_last: bool) -> list[str]:
        """Gives a number to the first name that waits for one. "jax/jaxlib 0.5.0" gives it to both."""
        fitting = [name for name in waiting if self._packages.fits(name, number.written)]
        if not fitting:
            return []
        pair = [name for name in fitting if self._packages.companions.get(name) in fitting]
        if pair and (is_last or number.word_before == "both"):
            taken = [pair[0], self._packages.companions[pair[0]]]
        else:
            taken = fitting[-1:] if is_last and number.names and "cuda" not in fitting else fitting[:1]
        waiting[:] = [name for name in waiting if name not in taken]
        return taken

    def _without_known_name(self, line: Line, text: str, number: Number, is_command: bool) -> tuple[list[str], Rank]:
        is_exact = number.written.count(".") >= 2
        if text.endswith("==", 0, number.start) and (is_command or is_exact) and number.word_before[:1].isalpha():
            return [self._packages.normalise(number.word_before)], Rank.COMMAND
        if not line.is_written or not _is_unnamed(number):
            return [], Rank.GUESSED
        is_marked = re.search(r"(\bv|version:? |release )\0?$", text[max(0, number.start - 10) : number.start])
        for earlier in reversed(self._recent):
            is_near = line.position + number.start - earlier.position < 200 and not number.written.startswith("0.")
            if (is_exact or is_marked or is_near) and self._is_sibling(earlier, number):
                return [earlier.name], min(earlier.rank, Rank.SENTENCE)
        if self._library and (is_exact or is_marked) and self._packages.fits(self._library, number.written):
            return [self._library], Rank.GUESSED
        return [], Rank.GUESSED

    def _is_sibling(self, earlier: Mention, number: Number) -> bool:
        major, other = int(number.written.partition(".")[0]), int(earlier.written.partition(".")[0])
        is_close = abs(major - other) <= (1 if other and major else 0) or earlier.name == "driver"
        return is_close and self._packages.fits(earlier.name, number.written)

    def _from_path(self, line: Line, number: Number) -> Iterator[_Found]:
        name = number.names[-1] if number.names else ""
        if name in ("python", "cuda") and "://" not in line.text[max(0, number.start - 200) : number.start]:
            if self._packages.fits(name, number.written):
                yield self._found(line, number, name, Rank.PATH)

    def _found(self, line: Line, number: Number, name: str, rank: Rank) -> _Found:
        written = line.text[number.start : number.end]
        mention = Mention(
            name, written, rank, line.position + number.start, line.excerpt(number.names_start, number.end)
        )
        leader = self._packages.companions.get(name)
        follows_leader = bool(self._recent) and self._recent[-1].name == leader
        if line.is_written and rank > Rank.PATH and not follows_leader:
            self._recent = [*self._recent[-5:], mention]
        return _Found(mention, number.names_start, number.end)


def _is_unnamed(number: Number) -> bool:
    """False for the version of something that we do not know: "Ubuntu 22.04"."""
    word = number.word_before
    return word in _BEFORE_BARE or word[:1].isdigit() or _NOT_A_WORD.fullmatch(word) is not None


def _question_above(line: Line, text: str, first: Number) -> list[str]:
    """The packages that the line above asks about, if this line answers with a number."""
    if first.names or first.start > 40 or len(line.above) > 200 or not _is_unnamed(first):
        return []
    return names_in(line.above)


def _in_field(text: str, number: Number, field_end: int | None) -> bool:
    """Whether a version is part of a form's answer or a terse list, rather than of a sentence."""
    if field_end is not None:
        return field_end == number.start or _LIST_GAP.fullmatch(text, field_end, number.names_start) is not None
    return number.names_start < 100 and _FIELD_START.fullmatch(text, 0, number.names_start) is not None


def _judge_line(line: Line, text: str, found: Sequence[_Found]) -> None:
    groups = _group(text, found)
    spans = [(group[0].start, group[-1].end) for group in groups]
    clean, spans = _without_markup(text, spans)
    for group, stance, span in zip(groups, judge(clean, spans), spans, strict=True):
        is_sentence = len(clean[span[1] : span[1] + 200].split()) > 6 or line.kind == "title"
        for item in group:
            mention = item.mention
            is_answer = mention.rank == Rank.LISTED and ":" in text[item.start : item.end]
            if mention.rank == Rank.LISTED and not is_answer and (is_sentence or stance == "also"):
                mention.rank = Rank.SENTENCE
            mention.stance = _settle(stance, line, mention)
            around = text[max(0, item.start - 12) : item.end + 20]
            if len(group) == 1 and mention.name not in PLATFORM_PARTS and len(found) == 1:
                mention.from_source = words("unreleased").search(around) is not None


def _settle(stance: Stance, line: Line, mention: Mention) -> Stance:
    if stance == "failing" and not line.is_written:
        stance = "neutral"
    if stance == "neutral" and (mention.rank != Rank.SENTENCE or line.text.lstrip().startswith(("-", "* "))):
        return caption_stance(line.caption)
    return stance


def _group(text: str, found: Sequence[_Found]) -> list[list[_Found]]:
    """Versions that are listed together share what is said of them."""
    groups = [[found[0]]]
    for item in found[1:]:
        last = groups[-1][-1]
        is_listed = item.start < last.end or _LIST_GAP.fullmatch(text, last.end, item.start) is not None
        if is_listed and any(other.mention.name == item.mention.name for other in groups[-1]):
            # "Fine on 0.5.0, 0.5.1 fails": the second version starts a clause of its own.
            cues = find_cues(text[item.end : item.end + 24])
            is_listed = not (cues and find_cues(text[max(0, groups[-1][0].start - 24) : groups[-1][0].start]))
        if is_listed:
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def _without_markup(text: str, spans: list[Span]) -> tuple[str, list[Span]]:
    pieces: list[str] = []
    moved = []
    position = length = 0
    for start, end in spans:
        before = text[position:start].replace("\0", "")
        pieces += (before, text[start:end])
        moved.append((length + len(before), length + len(before) + end - start))
        position, length = end, moved[-1][1]
    return "".join([*pieces, text[position:].replace("\0", "")]), moved
