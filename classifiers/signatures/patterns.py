"""The pattern language of the rule files, compiled to RE2 on first use. `catalog.toml` explains it to authors."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from classifiers.data_files import load_data
from classifiers.signatures.screening import may_match

Span = tuple[int, int]

# One search is linear, but a search for every match need not be; and a log says all that it has to say in this many.
MAX_HITS = 40
_TERM = re.compile(r"<([a-z-]+)>")
_LINE_BREAK = re.compile(r"\|\n *")
_GAP = r" (?:\S+ ){0,4}"
_AND = " & "
# How far apart the parts of a combination may be, on a line that is long.
_REACH = 160
# Above this, looking for each word in turn costs more than compiling.
_SCREENED_BYTES = 12_000


def _expand(source: str) -> str:
    return _TERM.sub(lambda name: _term(name[1]), _LINE_BREAK.sub("|", source))


@cache
def _term(name: str) -> str:
    return f"(?:{_expand(load_data(__file__, 'language')['terms'][name])})"


def _may_match(source: str, text: bytes) -> bool:
    return may_match(source, text, lambda name: _term_may_match(name, text))


@lru_cache(maxsize=128)
def _term_may_match(name: str, text: bytes) -> bool:
    return _may_match(load_data(__file__, "language")["terms"][name], text)


class Patterns:
    """Alternatives, searched in one pass over lower-case UTF-8. By default each starts where a word starts."""

    def __init__(self, sources: str | list[str], *, wraps: bool = False, start: str = r"\b", end: str = "") -> None:
        listed = [sources] if isinstance(sources, str) else sources
        self._sources = [source for source in listed if _AND not in source]
        self._combinations = [[shared(part, end) for part in source.split(_AND)] for source in listed if _AND in source]
        self._space = r"(?:\s+)" if wraps else r"(?:[\t\x20]+)"
        self._start, self._end = start, end
        self._whole: Any = None
        self._screened: tuple[bytes, Any] | None = None

    def __bool__(self) -> bool:
        return bool(self._sources or self._combinations)

    def _program(self, text: bytes) -> Any:
        """Most processes read one issue, so for the first text only what could match it is compiled."""
        if not self._sources:
            return None
        if self._whole is None:
            if self._screened is None and len(text) <= _SCREENED_BYTES:
                self._screened = text, self._compile([source for source in self._sources if _may_match(source, text)])
            if self._screened and self._screened[0] is text:
                return self._screened[1]
            self._whole = self._compile(self._sources)
        return self._whole

    def _compile(self, sources: list[str]) -> Any:
        if not sources:
            return None
        import re2

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1  # Bytes as they are: programs a third of the size.
        options.never_capture = True
        options.log_errors = False
        options.max_mem = 32 << 20  # With the usual 8 MB, the largest patterns keep rebuilding their automaton.
        return re2.compile(self._expression(sources).encode(), options)

    def _expression(self, sources: list[str]) -> str:
        # A word boundary means nothing before an anchor, or in a script that has no spaces.
        free = [source for source in sources if source[0] in "^\\" or not source.isascii()]
        words = [source for source in sources if source not in free]
        joined = "|".join([*free, f"{self._start}(?:{'|'.join(words)}){self._end}"] if words else free)
        expression = _expand(joined).replace(" ~ ", _GAP).replace(" ", self._space).replace("'", "(?:'|\u2019)?")
        return f"(?m){expression}"

    def spans(self, text: bytes) -> Iterator[Span]:
        if program := self._program(text):
            yield from (match.span() for match in islice(program.finditer(text), MAX_HITS))
        for parts in self._combinations:
            yield from _together(parts, text)

    def first(self, text: bytes, start: int = 0, end: int | None = None) -> Span | None:
        """The first match of the alternatives that have no `&`."""
        program = self._program(text)
        match = program.search(text, start, end) if program else None
        return match.span() if match else None

    def occur(self, text: bytes) -> bool:
        return next(self.spans(text), None) is not None if self._combinations else self.first(text) is not None


def _together(parts: list[Patterns], text: bytes) -> Iterator[Span]:
    """Where all parts stand on one line, in any order. A part is compiled only once those before it are found."""
    for start, end in parts[0].spans(text):
        low, high = line_around(text, (start, end), _REACH)
        for part in parts[1:]:
            if not (found := part.first(text, low, high)):
                break
            start, end = min(start, found[0]), max(end, found[1])
        else:
            yield start, end


def line_around(text: bytes, span: Span, reach: int = 400) -> Span:
    """The span, widened to whole lines but by no more than `reach` on each side."""
    low, high = max(0, span[0] - reach), min(len(text), span[1] + reach)
    end = text.find(b"\n", span[1], high)
    return text.rfind(b"\n", low, span[0]) + 1 or low, high if end < 0 else end


@cache
def language(name: str) -> Patterns:
    """One of the lists in `language.toml`."""
    return Patterns(load_data(__file__, "language")[name], wraps=name == "noise")


@cache
def shared(source: str, end: str = "") -> Patterns:
    return Patterns(source, end=end)
