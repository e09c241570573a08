"""Finds which of many patterns a text lacks, in far fewer passes than there are patterns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

# The automaton of a larger group takes longer to build than it saves.
_GROUP_SIZE = 6


class Sieve:
    """For patterns that are all asked about one text before any is asked about the next."""

    def __init__(self) -> None:
        self._expressions: list[Callable[[], str]] = []
        self._latest: tuple[bytes, set[int]] | None = None

    def add(self, expression: Callable[[], str]) -> int:
        """Returns the number by which to ask about it."""
        self._expressions.append(expression)
        return len(self._expressions) - 1

    def rules_out(self, number: int, text: bytes) -> bool:
        latest = self._latest
        if latest is None or latest[0] is not text:
            # Most processes read one issue, which does not repay compiling them all.
            self._latest = latest = text, self._absent(text) if latest else set()
        return number in latest[1]

    def _absent(self, text: bytes) -> set[int]:
        return {
            number
            for numbers, group in self._groups
            for number in set(numbers).difference(numbers[index] for index in group.Match(text) or ())
        }

    @cached_property
    def _groups(self) -> list[tuple[range, Any]]:
        """A pattern that is added later is in none, and so is never ruled out."""
        import re2

        groups, everything = [], range(len(self._expressions))
        for start in everything[::_GROUP_SIZE]:
            numbers, group = everything[start : start + _GROUP_SIZE], re2.Set.SearchSet(re2_options())
            for number in numbers:
                group.Add(self._expressions[number]().encode())
            group.Compile()
            groups.append((numbers, group))
        return groups


def re2_options() -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # Bytes as they are: programs a third of the size.
    options.never_capture = True
    options.log_errors = False
    options.max_mem = 32 << 20  # With the usual 8 MB, the largest patterns keep rebuilding their automaton.
    return options
