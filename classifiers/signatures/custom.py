"""A repository's own signatures. Their patterns run in RE2, whose time is linear in the text whatever the pattern."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from classifiers.model import Model
from classifiers.signatures.patterns import MAX_HITS, Span

# RE2's worst time is the text's length times the program's, so a short pattern of nested repeats is refused.
_MAX_INSTRUCTIONS = 3000


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.never_nl = True
    return re2.compile(f"(?m){pattern}".encode(), options)


def _check_pattern(pattern: str) -> str:
    import re2

    try:
        compiled = _compile(pattern)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"not an RE2 pattern ({reason}); RE2 has no look-around and no back-references") from None
    if compiled.programsize > _MAX_INSTRUCTIONS:
        raise ValueError("the pattern is too large once its counted repeats are written out; use * or + instead")
    if compiled.search(b""):
        raise ValueError("the pattern matches empty text, so it would match every issue")
    return pattern


Pattern = Annotated[str, StringConstraints(min_length=1, max_length=500), AfterValidator(_check_pattern)]


class CustomSignature(Model):
    model_config = ConfigDict(extra="forbid")

    id: str = Field(
        pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$",
        max_length=40,
        description="Lower-case words joined by hyphens. The label is `triage: <id>`.",
    )
    title: str = Field("", max_length=120, description="What the failure is, in a few words.")
    patterns: tuple[Pattern, ...] = Field(
        min_length=1,
        max_length=20,
        description="RE2 regular expressions, each matched within one line. Start one with `(?i)` to ignore case.",
    )
    advice: str = Field("", max_length=500, description="The next step for the reporter, in a sentence or two.")

    def spans(self, text: bytes) -> Iterator[Span]:
        for pattern in self.patterns:
            yield from (match.span() for match in islice(_compile(pattern).finditer(text), MAX_HITS))
