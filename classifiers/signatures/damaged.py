"""Finds a known message that was mistyped, broken in the middle of a word, or cut off.

Only letters and digits are compared. A long word may be one edit away, which is too little to turn one status code into
another. Short words and the names of libraries must be exact, because one letter is all that tells some of them apart.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice

from classifiers.signatures.catalog import load_catalog
from classifiers.signatures.patterns import MAX_HITS, Span
from classifiers.text.needles import Needles

_SKIPPED = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
_NAME = re.compile(r"cu|nccl|nv|lib(?!rar)|jax|ptx|sig")
_CUT_OFF = re.compile(rb" {0,3}(?:\n|$|\.\.\.|\[\.\.\.|\xe2\x80\xa6)")
_MAX_TYPOS = 2
# A cut-off message may lack only the end of its last word, since that word is often the one that matters.
_LETTERS_BEFORE_CUT = 3


class Letters:
    """A log without its spaces and punctuation."""

    def __init__(self, log: bytes) -> None:
        self._log = log
        self._letters = log.translate(None, _SKIPPED)
        needles, phrases_with = _index()
        self._present = {piece.encode() for piece in needles.found_in(self._letters)}
        self._intact = Counter(phrase for piece in self._present for phrase in phrases_with[piece])

    @cached_property
    def _offsets(self) -> list[int]:
        return [offset for word in re.finditer(rb"[a-z0-9]+", self._log) for offset in range(*word.span())]

    def find(self, phrases: Iterable[str]) -> Iterator[Span]:
        """The phrases must be the catalog's."""
        for phrase in phrases:
            if self._intact.get(phrase, 0) < 2:
                continue
            for start in islice(self._candidates(phrase), MAX_HITS):
                if self._letters.startswith(phrase[0].encode(), start) and (end := self._read(phrase, start)):
                    yield self._offsets[start], self._offsets[end - 1] + 1

    def _candidates(self, phrase: str) -> Iterator[int]:
        """Places where half of the phrase is intact, and so worth a closer look."""
        letters, pieces = _pieces(phrase)
        present = [(offset, piece) for offset, piece in pieces if piece in self._present]
        for offset, piece in present[:2]:
            position = -1
            for _ in range(MAX_HITS):
                if (position := self._letters.find(piece, position + 1)) < 0:
                    break
                start = position - offset
                window = self._letters[max(0, start - _MAX_TYPOS) : start + len(letters) + _MAX_TYPOS]
                if sum(other in window for _, other in present) >= 2:
                    yield from (start + shift for shift in ((0, -1, 1) if offset else (0,)) if start + shift >= 0)

    def _read(self, phrase: str, position: int) -> int | None:
        """Where the phrase ends, if it starts at this position."""
        words, typos = _words(phrase), list[tuple[bytes, bytes]]()
        for index, (word, exact) in enumerate(words):
            following = words[index + 1][0] if index + 1 < len(words) else b""
            if self._letters.startswith(word, position):
                end: int | None = position + len(word)
            elif following or not (end := self._cut_off(word, position)):
                end = None if exact else self._lookalike(word, following, position)
                typos.append((word, self._letters[position:end] if end else b""))
            if not end or len(typos) > _MAX_TYPOS:
                return None
            position = end
        return position if all(_one_edit_apart(word, written) for word, written in typos) else None

    def _cut_off(self, word: bytes, position: int) -> int | None:
        for length in range(len(word) - 1, _LETTERS_BEFORE_CUT - 1, -1):
            if self._letters.startswith(word[:length], position):
                end = position + length
                return end if _CUT_OFF.match(self._log, self._offsets[end - 1] + 1) else None
        return None

    def _lookalike(self, word: bytes, following: bytes, position: int) -> int | None:
        """Where a word ends that starts and ends like this one."""
        for end in (position + len(word), position + len(word) - 1, position + len(word) + 1):
            written = self._letters[position:end]
            alike = _shared_start(word, written) + _shared_start(word[::-1], written[::-1])
            if alike >= len(word) - 2 and end <= len(self._letters) and self._letters.startswith(following[:2], end):
                return end
        return None


def _shared_start(word: bytes, written: bytes) -> int:
    return next(
        (index for index, letter in enumerate(word) if written[index : index + 1] != bytes([letter])), len(word)
    )


def _one_edit_apart(word: bytes, written: bytes) -> bool:
    # Asked last, because this import costs as much as all the rest of an issue.
    from rapidfuzz.distance import OSA

    return OSA.distance(word, written, score_cutoff=1) <= 1


@cache
def _words(phrase: str) -> list[tuple[bytes, bool]]:
    """Each word's letters, and whether they must be exact."""
    return [
        (word.encode().translate(None, _SKIPPED), len(word) < 5 or bool(_NAME.match(word)))
        for word in re.split("[ _]", phrase)
    ]


@cache
def _index() -> tuple[Needles, dict[bytes, list[str]]]:
    """The pieces of the catalog's phrases, and the phrases that have each."""
    phrases_with = defaultdict(list)
    for phrase in {phrase for entry in load_catalog() for phrase in entry.phrases}:
        for _, piece in _pieces(phrase)[1]:
            phrases_with[piece].append(phrase)
    return Needles(map(bytes.decode, phrases_with)), phrases_with


@cache
def _pieces(phrase: str) -> tuple[bytes, list[tuple[int, bytes]]]:
    """Four pieces with their offsets: two typos leave at least two of them whole."""
    letters = phrase.encode().translate(None, _SKIPPED)
    cuts = [len(letters) * quarter // 4 for quarter in range(5)]
    return letters, [(cuts[index], letters[cuts[index] : cuts[index + 1]]) for index in range(4)]
