"""Looks a run's output up in the issue's text."""

import re
from collections.abc import Callable
from functools import cached_property

from repro_runner.checks.text.lines import Tokens, plain, tokens, words

_LABEL = re.compile(r"^\W{0,4}(?:Out ?\[\d{0,6}\]|(?i:outputs?|results?|prints|gives|returns)):?|^[\s#=]*(?:-+>|>+)")
_CODE_SPAN = re.compile(r"`([^`\n]{1,300})`")
# Fewer characters than this turn up in any text by chance.
_DISTINCT = 8
_ANSWERS = {"True", "False", "None", "nan", "inf"}


class Haystack:
    def __init__(self, *texts: str) -> None:
        self._text = "\n".join(texts)

    def has_line(self, line: str) -> bool:
        """As a line or a code span of its own, or anywhere if it is too long to be there by chance."""
        found = words(line)
        if not found:
            return plain(line) in self._whole(plain)
        is_distinct = len("".join(found)) >= _DISTINCT or len(found) > 2
        return plain(line) in self._whole(plain) or (
            self._has_alone(line) if not is_distinct else self._has_within(line)
        )

    def speaks_of(self, line: str) -> bool:
        """It has the line, or the line is one answer such as `True` and it has that word."""
        found = words(line)
        is_an_answer = len(found) == 1 and found[0] in _ANSWERS
        return self.has_line(line) or (
            is_an_answer and any(map(self.has_run, (found, (found[0].replace("nan", "NaN"),))))
        )

    def has_exactly(self, line: str) -> bool:
        """In the very style in which it was printed."""
        return tokens(line) in self._whole(tokens)

    def has_run(self, run: Tokens) -> bool:
        return _joined(run) in self._plain

    def _has_alone(self, line: str) -> bool:
        return _is_values(line) and words(line) in self._whole(words)

    def _has_within(self, line: str) -> bool:
        return self.has_run(plain(line)) or (_is_values(line) and _joined(words(line)) in self._words)

    def _whole(self, read: Callable[[str], Tokens]) -> set[Tokens]:
        return self._pieces[read]

    @cached_property
    def _pieces(self) -> dict[Callable[[str], Tokens], set[Tokens]]:
        pieces = [*(_LABEL.sub("", line) for line in self._text.split("\n")), *_CODE_SPAN.findall(self._text)]
        return {read: set(map(read, pieces)) - {()} for read in (tokens, plain, words)}

    @cached_property
    def _plain(self) -> str:
        return _joined(plain(self._text))

    @cached_property
    def _words(self) -> str:
        return _joined(words(self._text))


def _is_values(line: str) -> bool:
    """Brackets and wrappers may differ around numbers. Among words the marks matter, as in `x - y`."""
    return all(word in _ANSWERS or word.lstrip("-")[0].isdigit() for word in words(line))


def _joined(run: Tokens) -> str:
    return f" {' '.join(run)} "
