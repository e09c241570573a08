"""Gathers the output that a reporter quotes: in blocks and in sentences."""

from collections.abc import Iterator, Sequence

from classifiers.facts import Repro
from classifiers.prose.literals import is_output
from classifiers.prose.sentences import sentences
from classifiers.symptom.passages import BLOCK_LENGTH, Passage, is_about_the_system, is_printed_by, role_of_heading
from classifiers.symptom.phrases import read_phrases
from classifiers.symptom.symptom import QuotedValue, Role
from classifiers.symptom.wording import RoleReader
from classifiers.text.blocks import Block
from classifiers.text.lazy_regex import Pattern

_MOST_BLOCKS = 20

_listing = Pattern(
    r"(?im)^\W{0,4}python\b\W{1,40}\d{1,2}\.\d{1,3}[^\n]{0,200}\n\W{0,4}\w{1,20}\W{1,40}\d{1,2}\.\d{1,3}\.\d|NVIDIA-SMI"
    r"|^HloModule|^module @|\\(?:frac|left|sum|begin|nabla|partial|math\w{2,3})\b"
)
_not_printed = Pattern(
    r"\s{0,8}(?:\([\w-]{1,30}\) )?(?:\S{0,60}[$%] \S|\$|(?:pip3?|python3?|uv|export|conda) |Out ?\[\d{1,5}\]:\s*$)"
)
_package_line = Pattern(
    r"\s{0,8}(?:[A-Za-z][\w.\[\]-]{0,40}(?:==\d[\w.+]{0,40}|[ :]{1,40}v?\d{1,4}\.\d{1,3}\.\d[\w.+]{0,40})"
    r"|Package {1,40}Version|-{3,60} -{3,60})\s*$"
)
_error_begins = Pattern(
    r"Traceback \(most|^-{20}|^[\w.]{0,80}(?:Error|Exception)\b|Segmentation fault|Aborted|^F\d{4} "
)
_annotation = Pattern(r"\s(?:#|//|<-{1,4}|<={1,3}|←|\((?=(?:expected|should|wrong|correct)\b))")
_bare_version = Pattern(r"(?i)[-*|\s]{0,6}(?!expect|actual|got|observ)[\w-]{1,20}\W{1,6}[1-3]\.\d{1,2}\W{0,4}$")
_prompt_or_comment = Pattern(r"(?m)^>>> | {1,8}#.{0,200}$")
_own_label = Pattern(r"(?i)\W{0,4}(?:expected|actual|got|observed|desired)\b[\w ]{0,12}:")


def from_blocks(found: Sequence[Passage], repro: Repro, roles: RoleReader) -> Iterator[QuotedValue]:
    for passage in found[:_MOST_BLOCKS]:
        text = passage.block.text[:BLOCK_LENGTH]
        # Some put a prompt before what was printed.
        if passage.role and text.startswith(">>> ") and is_output(_prompt_or_comment().sub("", text)):
            text = _prompt_or_comment().sub("", text)
        if passage.block.kind == "code" and not _is_printed(text, repro):
            yield from _from_session(passage, repro)
        elif (passage.role or not is_about_the_system(passage.block)) and not _listing().search(text):
            yield from from_output(text, passage.role, passage.setting, repro, roles)


def _is_printed(text: str, repro: Repro) -> bool:
    """`[1, 2]` and `mean = 2.0` parse as Python. The second is output where the script prints that label."""
    if text.startswith(("import ", "from ", ">>>", "def ")):
        return False
    lines = (line.partition("=") for line in text.split("\n") if line.strip())
    return is_output(text) or all(is_output(value) and is_printed_by(label, repro) for label, _, value in lines)


def _from_session(passage: Passage, repro: Repro) -> Iterator[QuotedValue]:
    """A second session, which shows what another library or release answers."""
    role, text = passage.role, passage.block.text[:BLOCK_LENGTH]
    if role is None or role == "actual" or not text.startswith((">>>", "In [")):
        return
    lines = (line.partition("]: ")[2] if line.startswith("Out[") else line for line in text.split("\n"))
    answers = [line for line in lines if not line.startswith((">>>", "...")) and is_output(line)]
    if not set(answers) <= set(repro.echoed):
        yield QuotedValue(role=role, text="\n".join(answers), whole=True)


def from_output(text: str, role: Role | None, setting: str, repro: Repro, roles: RoleReader) -> Iterator[QuotedValue]:
    code = (repro.code or "").lower()
    kept: list[str] = []
    for line in text.split("\n"):
        if _error_begins().search(line[:200]):
            break
        label = _own_label().match(line)
        if label and label[0].strip(" -*#:").lower() not in code:
            yield from _flushed(kept, role, setting)
            role, line = roles.role(label[0].lower()), line[label.end() :]
        if note := _annotation().search(" " + line[:400]):
            line, remark = line[: max(note.start() - 1, 0)], line[note.end() - 1 :]
            yield from _from_remark(line, remark, roles)
        if line.strip() and not (_not_printed().match(line) or _package_line().match(line)):
            kept.append(line)
    yield from _flushed(kept, role, setting)


def _flushed(lines: list[str], role: Role | None, setting: str) -> Iterator[QuotedValue]:
    if lines:
        yield QuotedValue(role=role or "shown", text="\n".join(lines), whole=True, setting=setting)
    lines.clear()


def _from_remark(printed: str, remark: str, roles: RoleReader) -> list[QuotedValue]:
    """As in `0.0  <-- should be 1.0`."""
    return read_phrases(remark.strip(), roles) if printed.strip() else []


def from_prose(blocks: Sequence[Block], roles: RoleReader) -> Iterator[QuotedValue]:
    for block in _prose(blocks):
        default = role_of_heading(block.heading.lower(), roles)
        for sentence in sentences(block.text[:BLOCK_LENGTH]):
            if not _bare_version().match(sentence) and sentence.count("|") <= 3:
                yield from read_phrases(sentence, roles, default)


def _prose(blocks: Sequence[Block]) -> list[Block]:
    prose = [block for block in blocks if block.kind == "prose" and not block.is_heading][:_MOST_BLOCKS]
    return [block for block in prose if not is_about_the_system(block)]
