"""Rules out many patterns in one pass over a text, by the plain words that each of them needs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any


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
            # Most processes read one issue, which does not repay building the filter.
            self._latest = latest = text, self._ruled_out(text) if latest else set()
        return number in latest[1]

    def _ruled_out(self, text: bytes) -> set[int]:
        words, numbers = self._filter
        return numbers.difference(words.Match(text, potential=True) or ())

    @cached_property
    def _filter(self) -> tuple[Any, set[int]]:
        """With the numbers that it covers: a pattern that is added later is never ruled out."""
        import re2

        words = re2.Filter()
        numbers = {words.Add(expression().encode(), re2_options()) for expression in self._expressions}
        words.Compile()
        return words, numbers


def re2_options() -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # Bytes as they are: programs a third of the size.
    options.never_capture = True
    options.log_errors = False
    options.max_mem = 32 << 20  # With the usual 8 MB, the largest patterns keep rebuilding their automaton.
    return options
