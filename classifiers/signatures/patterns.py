"""The pattern language of the rule files, compiled to RE2 on first use. `catalog.toml` explains it to authors."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

Span = tuple[int, int]

# One search is linear, but a search for every match need not be; and a log says all that it has to say in this many.
MAX_HITS = 40
_TERM = re.compile(r"<([a-z-]+)>")
_LINE_BREAK = re.compile(r"\|\n *")
_GAP = r" (?:\S+ ){0,4}"


@cache
def read_rules(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def _expand(source: str) -> str:
    return _TERM.sub(lambda name: _term(name[1]), _LINE_BREAK.sub("|", source))


@cache
def _term(name: str) -> str:
    return f"(?:{_expand(read_rules('language')['terms'][name])})"


class Patterns:
    """Alternatives, searched in one pass over lower-case UTF-8. By default each starts where a word starts."""

    def __init__(self, sources: str | list[str], *, wraps: bool = False, start: str = r"\b", end: str = "") -> None:
        self._sources = [sources] if isinstance(sources, str) else sources
        self._space = r"(?:\s+)" if wraps else r"(?:[\t\x20]+)"
        self._start, self._end = start, end
        self._compiled: Any = None

    def __bool__(self) -> bool:
        return bool(self._sources)

    def compile(self) -> Any:
        if self._compiled is None:
            import re2

            options = re2.Options()
            options.encoding = re2.Options.Encoding.LATIN1  # Bytes as they are: programs a third of the size.
            options.never_capture = True
            options.log_errors = False
            self._compiled = re2.compile(self._expression().encode(), options)
        return self._compiled

    def _expression(self) -> str:
        # A word boundary means nothing before an anchor, or in a script that has no spaces.
        free = [source for source in self._sources if source[0] in "^\\" or ord(source[0]) > 127]
        words = [source for source in self._sources if source not in free]
        joined = "|".join([*free, f"{self._start}(?:{'|'.join(words)}){self._end}"] if words else free)
        expression = _expand(joined).replace(" ~ ", _GAP).replace(" ", self._space).replace("'", "(?:'|\u2019)?")
        return f"(?m){expression}"

    def spans(self, text: bytes, limit: int | None = MAX_HITS) -> Iterator[Span]:
        if self._sources:
            yield from (match.span() for match in islice(self.compile().finditer(text), limit))

    def first(self, text: bytes, start: int = 0, end: int | None = None) -> Span | None:
        match = self.compile().search(text, start, end) if self._sources else None
        return match.span() if match else None

    def occur(self, text: bytes) -> bool:
        return self.first(text) is not None


@cache
def language(name: str) -> Patterns:
    """One of the lists in `language.toml`."""
    return Patterns(read_rules("language")[name], wraps=name == "noise")


@cache
def shared(source: str) -> Patterns:
    return Patterns(source)
