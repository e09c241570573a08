"""Looks for many fixed strings in one pass over a text."""

from collections.abc import Iterable


class Needles:
    def __init__(self, needles: Iterable[str]) -> None:
        import re2

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.literal = True
        self._needles = list(dict.fromkeys(needles))
        self._set = re2.Set.SearchSet(options)
        for needle in self._needles:
            self._set.Add(needle.encode())
        self._set.Compile()

    def found_in(self, text: str | bytes) -> set[str]:
        encoded = text.encode(errors="replace") if isinstance(text, str) else text
        return {self._needles[index] for index in self._set.Match(encoded) or ()}
