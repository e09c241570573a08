"""Pairs each verbatim block of a report with what the words before it say that it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from classifiers.facts import Repro
from classifiers.prose.literals import is_output
from classifiers.prose.sentences import sentences
from classifiers.symptom.symptom import Role
from classifiers.symptom.wording import RoleReader, setting_of
from classifiers.text.blocks import Block
from classifiers.text.lazy_regex import Pattern

BLOCK_LENGTH = 4000

_about_the_system = Pattern(
    r"(?i)system info|environment|versions?\b|accelerator|platform|gpu info|runtime information"
)
_value_line = Pattern(
    r"(?m)^ {0,8}([A-Za-z_][\w]{0,20}[ :=]{1,3})?((?:-?\d|[\[(]|nan|-?inf|True|False|[Aa]rray\()[^\n]{0,200})$"
)
# "First jax, then NumPy:" introduces both.
_in_order = Pattern(r"\b(?:first|second|then|top|bottom|left|columns?|vs|versus|followed by|next to|respectively)\b")
_first_word = Pattern(r"[A-Za-z_]\w{0,40}")
# "It should print:" does, but not "The sum should not depend on the order:", nor "..., not 3 as one would expect:".
_announces_a_wish = Pattern(
    r"^(?!.{0,300}(?:\bnot\b|n't))(?:\W{0,4}(?:\S{1,30} ){0,3}\S{0,30}$|\W{0,4}(?:the )?(?:expected|desired|correct)\b"
    r"|.{0,300}\b(?:prints?|printed|give|gives|gave|get|see|be|is|was|returns?|returned|produce[sd]?|output|show|read"
    r"|results?|answer|like|this|expect(?:ed)?|following|want|instead)\W{0,4}$)"
)


@dataclass(frozen=True, slots=True)
class Passage:
    """A verbatim block, with what the words before it say that it is."""

    block: Block
    role: Role | None
    setting: str
    is_another_librarys: bool


def passages(blocks: Sequence[Block], repro: Repro, roles: RoleReader) -> Iterator[Passage]:
    lead = ""
    for block in (part for whole in blocks for part in _with_output_apart(whole, repro)):
        if block.kind == "prose":
            lead = "" if block.is_heading else block.text.rstrip()[-300:]
            continue
        words = next(reversed(sentences(lead.rpartition("\n")[2])), "").lower()
        heading = "" if is_about_the_system(block) else block.heading.lower()
        role = _introduced(words, roles) or role_of_heading(heading, roles)
        is_borrowed = role == "reference" and roles.names_another_library(words or heading)
        yield Passage(block, role, setting_of(words) or setting_of(heading), is_borrowed)
        lead = ""


def _with_output_apart(block: Block, repro: Repro) -> Iterator[Block]:
    """Output that was pasted with no fence stands in the prose, on lines of its own."""
    if block.kind != "prose" or block.is_heading or not _value_line().search(block.text[:BLOCK_LENGTH]):
        yield block
        return
    lines = [line for line in block.text[:BLOCK_LENGTH].split("\n") if line.strip()]
    for is_printed, run in groupby(lines, lambda line: _is_printed_line(line, repro)):
        yield replace(block, kind="output" if is_printed else "prose", text="\n".join(run))


def _is_printed_line(line: str, repro: Repro) -> bool:
    found = _value_line().match(line)
    return found is not None and is_output(found[2]) and (not found[1] or is_printed_by(found[1], repro))


def _introduced(words: str, roles: RoleReader) -> Role | None:
    """As in "It should work, but gives:", the last clause says what follows."""
    if words.startswith("instead"):
        return "actual"
    if not words or words.endswith((".", "!", "?")):
        return None
    if _in_order().search(words) and roles.names_both_sides(words):
        return "shown"
    _, but, last = f" {words}".rpartition(" but ")
    role = roles.role(last.rpartition(", ")[2]) or roles.role(last)
    if role == "expected" and not _announces_a_wish().search(last):
        return None
    return role or ("actual" if but else None)


def role_of_heading(heading: str, roles: RoleReader) -> Role | None:
    """A heading such as "Expected and actual output" settles nothing."""
    is_both = "expect" in heading and any(word in heading for word in ("actual", "observed", "current"))
    return None if not heading or is_both or len(heading) > 50 else roles.role(heading)


def is_printed_by(text: str, repro: Repro) -> bool:
    """The script has the text's first word at the start of a string."""
    word = _first_word().search(text[:200])
    return word is not None and any(f"{mark}{word[0]}" in (repro.code or "") for mark in "\"'{")


def is_about_the_system(block: Block) -> bool:
    return bool(_about_the_system().search(block.heading))
