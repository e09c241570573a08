"""Gathers the output that a reporter quotes: in blocks, in sentences, in tables and beside the script's prints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from classifiers.facts import Repro
from classifiers.failure.comments import from_comments
from classifiers.failure.phrases import has_value, is_output, read_phrases
from classifiers.failure.symptom import Mention, Role
from classifiers.failure.wording import Voice, sentences, setting_of
from classifiers.text.blocks import Block, Document
from classifiers.text.patterns import Pattern

_BLOCK_LENGTH = 4000
_MOST_MENTIONS, _MOST_BLOCKS = 40, 20

_about_the_system = Pattern(
    r"(?i)system info|environment|versions?\b|accelerator|platform|gpu info|runtime information"
)
_listing = Pattern(
    r"(?im)^\W{0,4}(?:jaxlib"
    r"|python)\b\W{1,40}\d{1,2}\.\d{1,3}[^\n]{0,200}\n\W{0,4}\w{1,20}\W{1,40}\d{1,2}\.\d{1,3}\.\d|NVIDIA-SMI"
    r"|^HloModule|^module @"
)
_not_printed = Pattern(
    r"\s{0,8}(?:\([\w-]{1,30}\) )?(?:\S{0,60}[$%] \S|\$|(?:pip3?|python3?|uv|export|conda) |Out ?\[\d{1,5}\]:\s*$)"
)
_error_begins = Pattern(
    r"Traceback \(most|^-{20}|^[\w.]{0,80}(?:Error|Exception)\b|Segmentation fault|Aborted|^F\d{4} "
)
_annotation = Pattern(r"\s(?:#|//|<-{1,4}|<={1,3}|←|\((?=(?:expected|should|wrong|correct)\b))")
_bare_version = Pattern(r"[-*|\s]{0,6}[\w-]{1,20}\W{1,6}\d\.\d{1,2}\W{0,4}$")
_token = Pattern(r"-?[\w.]{1,40}")
_value_line = Pattern(
    r"(?m)^ {0,8}([A-Za-z_][\w]{0,20}[ :=]{1,3})?((?:-?\d|[\[(]|nan|-?inf|True|False|[Aa]rray\()[^\n]{0,200})$"
)
_first_word = Pattern(r"[A-Za-z_]\w{0,40}")
# "It should print:" does, but not "The sum should not depend on the order:", nor "..., not 3 as one would expect:".
_announces_a_wish = Pattern(
    r"^(?!.{0,300}(?:\bnot\b|n't))(?:\W{0,4}(?:\S{1,30} ){0,3}\S{0,30}$|\W{0,4}(?:the )?(?:expected|desired|correct)\b"
    r"|.{0,300}\b(?:prints?|printed|give|gives|gave|get|see|be|is|was|returns?|returned|produce[sd]?|output|show|read"
    r"|results?|answer|like|this|expect(?:ed)?|following|want|instead)\W{0,4}$)"
)
_word = Pattern(r"[A-Za-z]{2,40}")
_trouble = Pattern(r"(?i)error:|warn|fail|killed|\d ?[mµu]?s\b")
_own_label = Pattern(r"(?i)\W{0,4}(?:expected|actual|got|observed|desired)\b[\w ]{0,12}:")


@dataclass(frozen=True, slots=True)
class Passage:
    """A verbatim block, with what the words before it say that it is."""

    block: Block
    role: Role | None
    setting: str
    is_another_librarys: bool


def passages(blocks: Sequence[Block], repro: Repro, voice: Voice) -> Iterator[Passage]:
    lead = ""
    for block in (part for whole in blocks for part in _with_output_apart(whole, repro)):
        if block.kind == "prose":
            lead = "" if block.is_heading else block.text.rstrip()[-300:]
            continue
        words = next(reversed(list(sentences(lead.rpartition("\n")[2]))), "").lower()
        heading = "" if _about_the_system().search(block.heading) else block.heading.lower()
        role = _introduced(words, voice) or _headed(heading, voice)
        is_borrowed = role == "reference" and voice.names_another_library(words or heading)
        yield Passage(block, role, setting_of(words) or setting_of(heading), is_borrowed)
        lead = ""


def _with_output_apart(block: Block, repro: Repro) -> Iterator[Block]:
    """Output that was pasted with no fence stands in the prose, on lines of its own."""
    if block.kind != "prose" or block.is_heading or not _value_line().search(block.text[:_BLOCK_LENGTH]):
        yield block
        return
    lines = [line for line in block.text[:_BLOCK_LENGTH].split("\n") if line.strip()]
    for is_printed, run in groupby(lines, lambda line: _is_printed_line(line, repro)):
        yield replace(block, kind="output" if is_printed else "prose", text="\n".join(run))


def _is_printed_line(line: str, repro: Repro) -> bool:
    found = _value_line().match(line)
    return found is not None and is_output(found[2]) and (not found[1] or _is_printed_by(found[1], repro))


def _introduced(words: str, voice: Voice) -> Role | None:
    """As in "It should work, but gives:", the last clause says what follows."""
    if "instead of" in words[-30:] or "rather than" in words[-30:]:
        return "expected"
    if not words or words.endswith((".", "!", "?")):
        return None
    _, but, last = f" {words}".rpartition(" but ")
    role = voice.role(last.rpartition(", ")[2]) or voice.role(last)
    if role == "expected" and not _announces_a_wish().search(last):
        return None
    return role or ("actual" if but else None)


def _headed(heading: str, voice: Voice) -> Role | None:
    """A heading such as "Expected and actual output" settles nothing."""
    is_both = "expect" in heading and any(word in heading for word in ("actual", "observed", "current"))
    return None if is_both or len(heading) > 50 else voice.role(heading)


def find_mentions(
    document: Document, found: Sequence[Passage], repro: Repro, voice: Voice, *, only_blocks: bool
) -> tuple[list[Mention], int]:
    """The mentions, and how many prints the script has. `only_blocks` asks for blocks of expected output alone."""
    if only_blocks:
        expected = [passage for passage in found if passage.role == "expected"]
        return _credible(list(_from_blocks(expected, repro, voice)), repro), 0
    mentions, prints = from_comments(repro.code or "", voice)
    mentions += _from_output("\n".join(repro.echoed)[:_BLOCK_LENGTH], None, "", repro, voice)
    mentions = _credible([*mentions, *_from_blocks(found, repro, voice)], repro)
    # Sentences are read less surely than blocks, so they only fill in what the blocks leave open.
    roles = {mention.role for mention in mentions if mention.whole}
    if "expected" not in roles or roles.isdisjoint({"actual", "shown"}):
        mentions = _settled(mentions, list(_from_prose(document.blocks, voice)))
    if not any(mention.role in ("expected", "reference") for mention in mentions):
        titled = read_phrases(document.title[:300], voice)
        mentions += titled if any(mention.role in ("expected", "reference") for mention in titled) else []
    return list(dict.fromkeys(mentions))[:_MOST_MENTIONS], prints


def _settled(mentions: list[Mention], said: list[Mention]) -> list[Mention]:
    """A value that is merely stated is the wrong one, unless something else is: then it is the right one."""
    stated = [each for each in said if each.role == "shown"]
    known = mentions + [each for each in said if each.role != "shown"]
    seen = {number for each in known if each.role in ("actual", "shown") for number in _numbers(each.text)}
    has_right = any(each.role in ("expected", "reference") for each in known)
    for each in stated:
        if not seen or _numbers(each.text) <= seen:
            known.append(each.model_copy(update={"role": "actual"}))
        elif not has_right and len(stated) == 1:
            known.append(each.model_copy(update={"role": "reference"}))
    return known


def _numbers(text: str) -> set[str]:
    return {
        number.lower().rstrip("0").rstrip(".") if "." in number else number.lower() for number in _token().findall(text)
    }


def _credible(mentions: list[Mention], repro: Repro) -> list[Mention]:
    """Under "Expected" people also put logs and patches. With no "Actual" to match, a block must look like output."""
    roles = [mention.role for mention in mentions if mention.whole]
    if roles.count("expected") > 1 and set(roles) == {"expected"}:
        return [mention for mention in mentions if not mention.whole]  # One of them is surely what happened instead.
    has_actual = "actual" in roles
    return [
        mention
        for mention in mentions
        if has_actual or mention.role == "shown" or shows_values(mention) or _is_printed_by(mention.text, repro)
    ]


def _is_printed_by(text: str, repro: Repro) -> bool:
    """The script has the text's first word at the start of a string."""
    word = _first_word().search(text[:200])
    return word is not None and any(f"{mark}{word[0]}" in (repro.code or "") for mark in "\"'{")


def _from_blocks(found: Sequence[Passage], repro: Repro, voice: Voice) -> Iterator[Mention]:
    for passage in found[:_MOST_BLOCKS]:
        text = passage.block.text[:_BLOCK_LENGTH]
        if passage.block.kind == "code" and not _is_printed(text, repro):
            yield from _from_session(passage, repro)
        elif (passage.role or not _about_the_system().search(passage.block.heading)) and not _listing().search(text):
            yield from _from_output(text, passage.role, passage.setting, repro, voice)


def _is_printed(text: str, repro: Repro) -> bool:
    """`[1, 2]` and `mean = 2.0` parse as Python. The second is output where the script prints that label."""
    if text.startswith(("import ", "from ", ">>>", "def ")):
        return False
    lines = (line.partition("=") for line in text.split("\n") if line.strip())
    return is_output(text) or all(is_output(value) and _is_printed_by(label, repro) for label, _, value in lines)


def shows_values(mention: Mention) -> bool:
    """Not a log or a message that merely has a number in it."""
    lines = mention.text.split("\n")[:20]
    is_terse = all(len(_word().findall(line[:400])) <= 6 for line in lines)
    return is_terse and any(map(has_value, lines)) and not _trouble().search(mention.text)


def _from_session(passage: Passage, repro: Repro) -> Iterator[Mention]:
    """A second session, which shows what another library or release answers."""
    role, text = passage.role, passage.block.text[:_BLOCK_LENGTH]
    if role is None or role == "actual" or not text.startswith((">>>", "In [")):
        return
    lines = (line.partition("]: ")[2] if line.startswith("Out[") else line for line in text.split("\n"))
    answers = [line for line in lines if not line.startswith((">>>", "...")) and is_output(line)]
    if not set(answers) <= set(repro.echoed):
        yield Mention(role=role, text="\n".join(answers), whole=True)


def _from_output(text: str, role: Role | None, setting: str, repro: Repro, voice: Voice) -> Iterator[Mention]:
    code = (repro.code or "").lower()
    kept: list[str] = []
    for line in text.split("\n"):
        if _error_begins().search(line[:200]):
            break
        label = _own_label().match(line)
        if label and label[0].strip(" -*#:").lower() not in code:
            yield from _flushed(kept, role, setting)
            role, line = voice.role(label[0].lower()), line[label.end() :]
        if note := _annotation().search(" " + line[:400]):
            line, remark = line[: max(note.start() - 1, 0)], line[note.end() - 1 :]
            yield from _from_remark(line, remark, voice)
        if line.strip() and not _not_printed().match(line):
            kept.append(line)
    yield from _flushed(kept, role, setting)


def _flushed(lines: list[str], role: Role | None, setting: str) -> Iterator[Mention]:
    if lines:
        yield Mention(role=role or "shown", text="\n".join(lines), whole=True, setting=setting)
    lines.clear()


def _from_remark(printed: str, remark: str, voice: Voice) -> list[Mention]:
    """As in `0.0  <-- should be 1.0`."""
    return read_phrases(remark.strip(), voice) if printed.strip() else []


def _from_prose(blocks: Sequence[Block], voice: Voice) -> Iterator[Mention]:
    for block in [block for block in blocks if block.kind == "prose" and not block.is_heading][:_MOST_BLOCKS]:
        if _about_the_system().search(block.heading):
            continue
        default = _headed(block.heading.lower(), voice) if block.heading else None
        text = block.text[:_BLOCK_LENGTH]
        if "|" in text:
            yield from _from_table(text, voice)
        for sentence in sentences(text):
            is_version = _bare_version().match(sentence)
            yield from () if is_version or sentence.count("|") > 3 else read_phrases(sentence, voice, default)


def _from_table(text: str, voice: Voice) -> Iterator[Mention]:
    rows = [
        [cell.strip(" `*") for cell in line.strip().strip("|").split("|")] for line in text.split("\n") if "|" in line
    ]
    for column, title in enumerate(rows[0][:8]):
        role = voice.role(title.lower())
        if role and "version" not in title.lower():
            cells = (row[column] for row in rows[1:20] if column < len(row))
            yield from (Mention(role=role, text=cell) for cell in cells if is_output(cell))
