"""Decides which package each number in free text belongs to, and how firmly."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from classifiers.environment.lines import Line
from classifiers.environment.mention import Rank, VersionMention
from classifiers.environment.numbers import Number, names_in
from classifiers.environment.packages import PLATFORM_PARTS, Packages
from classifiers.environment.stance import words
from classifiers.prose.sentences import split_sentences

LIST_GAP = re.compile(r"[\s\0,/&+|'\")(\u3001\uff0c]{0,12}(and|or|with|on|as well as|和)?[\s\0,('\"]{0,6}")
_INSTALL = re.compile(r"\b(pip3?|conda|mamba|uv|poetry|pixi|apt|apt-get) (\S{1,20} )?(install|add|create|run|venv)\b")
_FIELD_START = re.compile(
    r"[\W\d]{0,40}((nvidia|gpu|my|installed|current|exact|system) ){0,2}\W{0,9}|[^:.]{0,60}: ?\W{0,9}"
)
_ECHO = re.compile(r"\W{0,9}(out ?\[\d{1,4}\]:\W{0,3})?v?$")
_MARKED = re.compile(r"(\bv\.?|version:? |release |since )\0?$")
_PAIR_GAP = re.compile(r"[\s\0']{0,3}[/,]?[\s\0']{0,3}v?")
_NEARBY = 200


@dataclass(slots=True)
class Named:
    mention: VersionMention
    start: int
    end: int
    inherited: bool = False
    """Its name was written somewhere else."""


def _is_command(text: str) -> bool:
    has_verb = "install" in text or " add" in text or " create" in text or " run" in text or " venv" in text
    return (has_verb and _INSTALL.search(text) is not None) or "dependencies" in text[:20]


class Namer:
    """Takes lines in order, since a number with no name belongs to a package that was named before it."""

    def __init__(self, packages: Packages, library: str | None) -> None:
        self._packages = packages
        self._library = library
        self._recent: list[VersionMention] = []

    def _remember(self, mention: VersionMention) -> None:
        leader = self._packages.leaders.get(mention.name)
        if not (self._recent and self._recent[-1].name == leader):
            self._recent = [*self._recent[-5:], mention]

    def name(self, line: Line, text: str, numbers: list[Number]) -> Iterator[Named]:
        is_command = _is_command(text)
        waiting = _question(self._packages, line, text, numbers[0])
        is_answer = bool(waiting)
        field_end = numbers[0].start if waiting else None
        for number, following in zip(numbers, [*numbers[1:], None], strict=True):
            if number.in_path:
                yield from self._from_path(line, number)
                continue
            if line.kind == "code" and not (is_command or is_answer or _is_remark_or_pin(text, number)):
                continue
            if (number.names or not _is_unnamed(number)) and not (is_answer and number is numbers[0]):
                waiting = list(number.names)
            names = self._take(waiting, number, shares=not _is_paired(text, number, following))
            rank = Rank.SENTENCE if line.is_written else Rank.COMMAND
            if names and _in_field(text, number, field_end):
                field_end, rank = number.end, Rank.LISTED
            if is_command and (not line.is_written or text[number.start - 1] == "="):
                rank = Rank.COMMAND
            if names or number.names:
                yield from (self._named(line, number, name, rank) for name in names)
            else:
                yield from self._without_known_name(line, text, number, is_command)

    def _take(self, waiting: list[str], number: Number, *, shares: bool) -> list[str]:
        """Gives a number to the first name that waits for one. "jax/jaxlib 0.5.0" gives it to both."""
        fitting = [name for name in waiting if self._packages.fits(name, number.written)]
        leaders = [(name, self._packages.leaders.get(name, "")) for name in fitting]
        pair = next(([leader, name] for name, leader in leaders if leader in fitting), None)
        if shares and pair:
            taken = pair
        else:
            taken = fitting[-1:] if shares and number.names and "cuda" not in fitting else fitting[:1]
        waiting[:] = [name for name in waiting if name not in taken]
        return taken

    def _without_known_name(self, line: Line, text: str, number: Number, is_command: bool) -> Iterator[Named]:
        is_exact = number.written.count(".") >= 2
        if text.endswith("==", 0, number.start) and (is_command or is_exact) and number.word_before[:1].isalpha():
            yield self._named(line, number, self._packages.normalise(number.word_before), Rank.COMMAND)
        elif line.is_written and _is_unnamed(number):
            is_version = is_exact or _MARKED.search(text[max(0, number.start - 10) : number.start]) is not None
            names = (self._in_sentence(text, number) if is_version else []) or self._sibling(line, number, is_version)
            for name in names:
                yield self._named(line, number, name, Rank.GUESSED, inherited=True)
            if not names and is_version and self._library and self._packages.fits(self._library, number.written):
                yield self._named(line, number, self._library, Rank.GUESSED)

    def _in_sentence(self, text: str, number: Number) -> list[str]:
        """The package in "we bumped jaxlib, going from 0.4.14": named just before, with no number of its own."""
        before = split_sentences(text[max(0, number.start - 70) : number.start])[-1]
        spelled = re.findall(r"(?<![\w.])[a-z][\w-]{1,30}(?![\w.(-]|[\s\0=:]{0,4}v?\d)", before)
        known = [name for word in spelled if (name := self._packages.known(word))]
        fitting = [name for name in known if name in self._packages.version_patterns and name not in PLATFORM_PARTS]
        shares = len(fitting) > 1 and not self._packages.leaders.keys().isdisjoint(fitting[-2:])
        return self._take(fitting[:-3:-1], number, shares=shares)

    def _sibling(self, line: Line, number: Number, is_version: bool) -> list[str]:
        for earlier in reversed(self._recent):
            is_near = line.position + number.start - earlier.position < _NEARBY
            mine, theirs = (int(written.partition(".")[0]) for written in (number.written, earlier.written))
            is_close = abs(mine - theirs) <= (1 if mine and theirs else 0) or earlier.name == "driver"
            # Two-part numbers that start with a zero are more often values than versions.
            is_likely = is_version or (is_near and (mine > 0 or earlier.written.count(".") == 1))
            if is_likely and is_close and self._packages.fits(earlier.name, number.written):
                return [earlier.name]
        return []

    def _from_path(self, line: Line, number: Number) -> Iterator[Named]:
        name = number.names[-1] if number.names else ""
        is_link = "://" in line.text[max(0, number.start - _NEARBY) : number.start]
        if name in ("python", "cuda") and not is_link and self._packages.fits(name, number.written):
            yield self._named(line, number, name, Rank.PATH)

    def _named(self, line: Line, number: Number, name: str, rank: Rank, inherited: bool = False) -> Named:
        if line.text[number.names_start - 1 : number.names_start] in ("_", "+"):
            # Part of a build's tag: py3.8_cuda11.1_cudnn8.0.5.
            rank = min(rank, Rank.HINT)
        source = line.excerpt(number.names_start, number.end)
        mention = VersionMention(name, line.text[number.start : number.end], rank, line.position + number.start, source)
        if line.is_written and rank > Rank.HINT:
            self._remember(mention)
        return Named(mention, number.names_start, number.end, inherited)


def _is_unnamed(number: Number) -> bool:
    """False for the version of something that we do not know: "Ubuntu 22.04"."""
    return words("before_bare_number").fullmatch(number.word_before) is not None


def _is_remark_or_pin(text: str, number: Number) -> bool:
    before = text[max(0, number.start - _NEARBY) : number.start]
    return "#" in before or re.search(r"[\w\0]==$", before[-3:]) is not None


def _is_paired(text: str, number: Number, following: Number | None) -> bool:
    """Whether the next number is for the next name, as in "jax/jaxlib 0.4.8 / 0.4.7"."""
    return following is not None and (
        _PAIR_GAP.fullmatch(text, number.end, following.start) is not None
        or text.startswith((" respectively", ", respectively"), following.end)
    )


def _question(packages: Packages, line: Line, text: str, first: Number) -> list[str]:
    """The packages that a form's label or an expression asks about, if this line's first number is the answer."""
    if first.names or first.start > _NEARBY:
        return []
    label, colon, _ = text[: first.start].partition(":")
    if "__version__" in text[: first.start]:
        return names_in(packages, text[: first.start])
    if colon and "version" in label and _is_unnamed(first) and (names := names_in(packages, label)):
        return names
    is_direct = _ECHO.match(text, 0, first.start) or (line.is_written and first.start < 40 and _is_unnamed(first))
    return names_in(packages, line.above) if is_direct and len(line.above) <= _NEARBY else []


def _in_field(text: str, number: Number, field_end: int | None) -> bool:
    """Whether a version is part of a form's answer or a terse list, rather than of a sentence."""
    if field_end is not None:
        return field_end == number.start or LIST_GAP.fullmatch(text, field_end, number.names_start) is not None
    return number.names_start < 100 and _FIELD_START.fullmatch(text, 0, number.names_start) is not None
