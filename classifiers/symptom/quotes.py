"""The issue's own text, sorted so that a run's output can be looked up in it."""

from collections.abc import Iterator, Sequence

from classifiers.facts import Repro
from classifiers.model import Model
from classifiers.symptom.passages import BLOCK_LENGTH, is_about_the_system, passages, role_of_heading
from classifiers.symptom.wording import RoleReader
from classifiers.text.blocks import Block, Document
from classifiers.text.line_kinds import CONTINUATION, PROMPT

_MOST_BLOCKS, _MOST_CHARACTERS = 60, 12_000


class Quotes(Model):
    title: str = ""
    said: str = ""
    """Its sentences, and the comments in its code."""
    pasted: str = ""
    """Output, whether right or wrong."""
    wanted: str = ""
    """Output and sentences that are marked as what should happen."""


def read_quotes(document: Document, scripts: Sequence[Repro], roles: RoleReader) -> Quotes:
    blocks = [block for block in document.blocks[:_MOST_BLOCKS] if not is_about_the_system(block)]
    prose = [block for block in blocks if block.kind == "prose" and not block.is_heading]
    said = [block.text for block in prose]
    wanted = [block.text for block in prose if role_of_heading(block.heading.lower(), roles) == "expected"]
    pasted: list[str] = []
    # Output such as `Grid(rows=2)` looks like code too, and then makes a fragment.
    whole = (script for script in scripts if script.can_run or script is scripts[0])
    typed = {line.strip() for script in whole for line in (script.code or "").split("\n")}
    for passage in passages(blocks, scripts[0], roles):
        block = passage.block
        said += [line.partition("#")[2] for line in block.text.split("\n") if "#" in line and block.kind == "code"]
        is_wanted = passage.role in ("expected", "reference") and block.kind != "code"
        is_wanted |= passage.role == "expected"
        (wanted if is_wanted else pasted).append("\n".join(_printed_lines(block, typed)))
    return Quotes(title=document.title[:300], said=_joined(said), pasted=_joined(pasted), wanted=_joined(wanted))


def _printed_lines(block: Block, typed: set[str]) -> Iterator[str]:
    for line in block.text.split("\n"):
        is_input = line.strip() in typed or f"print(repr({line.strip()}))" in typed
        if block.kind != "code" or not (is_input or PROMPT().match(line) or CONTINUATION().match(line)):
            yield line
        elif "#" in line:
            yield line.partition("#")[2]


def _joined(texts: Sequence[str]) -> str:
    """A long log says what matters at its start and at its end."""
    half = BLOCK_LENGTH // 2
    cut = (text if len(text) <= BLOCK_LENGTH else f"{text[:half]}\n{text[-half:]}" for text in texts)
    return "\n".join(filter(None, cut))[:_MOST_CHARACTERS]
