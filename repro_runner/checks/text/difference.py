"""The lines that differ between two outputs of one script."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from repro_runner.checks.text.lines import VARIES, Tokens, masked, plain, tokens

# Matching takes quadratic time, and an output that differs in more lines has no few to show.
_MOST_LINES = 400
_IMAGINARY_ZERO = re.compile(r" ?[-+]0\.0{0,20}(?:e\+00)?j")
_ERROR_NAME = re.compile(r"\b[A-Z]\w{0,60}(?:Error|Exception)\b")
_FRACTION = re.compile(r"-?\d+(?:\.\d+(?:e[-+]\d+)?|e[-+]\d+)")


@dataclass(frozen=True)
class Edit:
    """One line and what became of it. Either may be empty."""

    old: str
    new: str

    @property
    def is_style(self) -> bool:
        return plain(self.old) == plain(self.new)

    @property
    def is_rewording(self) -> bool:
        """Both tell of an error of one type."""
        return not set(_ERROR_NAME.findall(self.old)).isdisjoint(_ERROR_NAME.findall(self.new))

    def spans(self) -> list[tuple[range, range]]:
        """Where the plain tokens of each differ from the other's."""
        steps = SequenceMatcher(None, plain(self.old), plain(self.new), autojunk=False).get_opcodes()
        return [(range(a, b), range(c, d)) for step, a, b, c, d in steps if step != "equal"]

    @property
    def gone(self) -> Tokens:
        old = plain(self.old)
        return tuple(old[i] for span, _ in self.spans() for i in span)

    @property
    def come(self) -> Tokens:
        new = plain(self.new)
        return tuple(new[i] for _, span in self.spans() for i in span)


def edits_between(before: Sequence[str], after: Sequence[str]) -> list[Edit]:
    pairs = zip(before, after, strict=True) if len(before) == len(after) else _aligned(before, after)
    edits = (Edit(masked(old), masked(new)) if VARIES in old + new else Edit(old, new) for old, new in pairs)
    found = (edit for edit in edits if tokens(edit.old) != tokens(edit.new) and VARIES not in (edit.old, edit.new))
    return list(dict.fromkeys(found))[:_MOST_LINES]


def is_drift(before: Sequence[str], after: Sequence[str], factor: float) -> bool:
    """Whether the outputs differ only in where lines break, in imaginary zeros, and in fractions by this factor."""
    old, new = ([token for line in side for token in plain(_IMAGINARY_ZERO.sub("", line))] for side in (before, after))
    return len(old) == len(new) and all(a == b or _is_within(a, b, factor) for a, b in zip(old, new, strict=True))


def _is_within(old: str, new: str, factor: float) -> bool:
    are_fractions = all(_FRACTION.fullmatch(token) and float(token) for token in (old, new))
    return are_fractions and 1 / factor <= float(old) / float(new) <= factor


def _aligned(before: Sequence[str], after: Sequence[str]) -> Iterator[tuple[str, str]]:
    before, after = before[-_MOST_LINES:], after[-_MOST_LINES:]
    matcher = SequenceMatcher(None, list(map(plain, before)), list(map(plain, after)), autojunk=False)
    for _, a, b, c, d in matcher.get_opcodes():
        yield from zip_longest(before[a:b], after[c:d], fillvalue="")
