"""Splits an issue into prose, code and program output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from classifiers.issue import Issue
from classifiers.text.cleaning import clean_text
from classifiers.text.fences import Region, read_regions
from classifiers.text.lazy_regex import Pattern
from classifiers.text.line_kinds import PROMPT, heading_of, is_output, is_sentence
from classifiers.text.python import parse
from classifiers.text.segments import BlockKind, Run, find_runs

_OTHER_LANGUAGES = frozenset(
    "c c++ cc cpp cu cuda cmake diff patch java kotlin swift go rust js javascript ts typescript json yaml yml toml "  # noqa: SIM905
    "ini mlir llvm hlo ptx asm bibtex latex tex dockerfile makefile bazel starlark gradle groovy r julia matlab "
    "fortran cython xml html".split()
)
_PLAIN_IMPORT = Pattern(r"import [a-z_.]++(?: as \w++)?\s*+$|from [\w.]++ import ")
_OPERAND = Pattern(r"\(*+(?:[\d.]{1,20} ?[-+*/] ?)?[a-z_]\w*+(?:[.\[]| [-+*/@%&|<>=!])")
_LOG_FIELD = Pattern(r"(?i)^(?:relevant log output|error (?:logs?|message))$")
_DESCRIPTION_FIELD = Pattern(r"(?i)current behaviou?r")


@dataclass(frozen=True, slots=True)
class Block:
    kind: BlockKind
    """`code` is Python, with its prompts and their plain results. `output` is all other verbatim text: logs, listings,
    shell sessions. Errors and logs that were mixed into code are `output` blocks of their own."""
    text: str
    """A verbatim slice of `Document.text`: whole lines, without fence markers."""
    heading: str = ""
    """The nearest heading or form field above the block, without its markup."""
    post: int = 0
    """0 for the issue's body, 1 for the reporter's first follow-up, and so on."""
    fence: int | None = None
    """Blocks that were pasted in one fence share a number."""
    is_heading: bool = False
    """A heading is a prose block of its own."""


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    text: str
    """The body and the follow-ups, cleaned: no colour codes, odd spaces, curly quotes, carriage returns, HTML comments
    or block quote marks."""
    blocks: tuple[Block, ...]


def split_issue(issue: Issue) -> Document:
    posts: list[str] = []
    blocks: list[Block] = []
    for post, text in enumerate((issue.body, *issue.follow_ups)):
        regions = read_regions(clean_text(text))
        posts.append("\n".join(line for region in regions for line in region.lines))
        heading = ""
        for region in regions:
            for block in _blocks(region, heading, post, number=len(blocks)):
                blocks.append(block)
                heading = block.heading
    return Document(" ".join(clean_text(issue.title).split()), "\n\n".join(posts), tuple(blocks))


def _blocks(region: Region, heading: str, post: int, number: int) -> Iterator[Block]:
    if region.kind == "marker":
        return
    lines = region.lines
    fence = number if region.kind == "fenced" else None
    for kind, start, end in _merged(_fenced_runs(region, heading) if fence is not None else find_runs(lines, False)):
        for index in range(start, end) if kind == "prose" and fence is None else ():
            if lines[index] and (title := heading_of(lines[index])):
                if text := _joined(lines[start:index]):
                    yield Block(kind, text, heading, post)
                heading, start = title, index + 1
                yield Block(kind, lines[index], heading, post, is_heading=True)
        if text := _joined(lines[start:end]):
            yield Block(kind, text, heading, post, fence)


def _fenced_runs(region: Region, heading: str) -> Iterator[Run]:
    lines = region.lines
    if region.language in _OTHER_LANGUAGES and not any(map(_PLAIN_IMPORT().match, lines[:3])):
        yield Run("output", 0, len(lines))
        return
    if _LOG_FIELD().search(heading) and not any(_PLAIN_IMPORT().match(line) or PROMPT().match(line) for line in lines):
        yield Run("output", 0, len(lines))
        return
    if region.language.startswith("py") and _is_expression(lines):
        yield Run("code", 0, len(lines))
        return
    # Some issue forms put whatever is typed into a fence, the description included.
    describes = region.language == "shell" and _DESCRIPTION_FIELD().match(heading)
    first = next((line for line in lines if line.strip()), "")
    yield from find_runs(lines, fenced=not (describes and is_sentence(first) and not is_output(first)))


def _is_expression(lines: Sequence[str]) -> bool:
    """A line such as `a @ b` or `x.T` is taken for code only on the word of its fence."""
    return len(lines) == 1 and bool(_OPERAND().match(lines[0])) and parse(lines[0]) is not None


def _merged(runs: Iterator[Run]) -> list[Run]:
    merged: list[Run] = []
    for run in runs:
        if merged and merged[-1].kind == run.kind:
            merged[-1] = merged[-1]._replace(end=run.end)
        else:
            merged.append(run)
    return merged


def _joined(lines: Sequence[str]) -> str:
    """The lines without the blank ones at either end."""
    filled = [index for index, line in enumerate(lines) if line and not line.isspace()]
    return "\n".join(lines[filled[0] : filled[-1] + 1]) if filled else ""
