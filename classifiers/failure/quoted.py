"""Gathers the output that a reporter quotes: in blocks, in sentences, in tables and beside the script's prints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from classifiers.facts import Repro
from classifiers.failure.phrases import has_value, is_output, read_phrases
from classifiers.failure.symptom import Mention, Role
from classifiers.failure.wording import Voice, sentences, setting_of
from classifiers.text.blocks import Block
from classifiers.text.patterns import Pattern

_BLOCK_LENGTH = 4000
_MOST_PRINTS = 60

_about_the_system = Pattern(
    r"(?i)system info|environment|versions?\b|accelerator|platform|gpu info|runtime information"
)
_listing = Pattern(
    r"(?im)^\W{0,4}(?:jaxlib|python)\b\W{1,40}\d{1,2}\.\d{1,3}[^\n]{0,200}\n\W{0,4}\w{1,20}\W{1,40}\d{1,2}\.\d{1,3}\.\d|NVIDIA-SMI|^HloModule|^module @"
)
_not_printed = Pattern(
    r"\s{0,8}(?:\([\w-]{1,30}\) )?(?:\S{0,60}[$%] \S|\$|(?:pip3?|python3?|uv|export|conda) |Out ?\[\d{1,5}\]:\s*$)"
)
_error_begins = Pattern(
    r"Traceback \(most|^-{20}|^[\w.]{0,80}(?:Error|Exception)\b|Segmentation fault|Aborted|^F\d{4} "
)
_annotation = Pattern(r"\s(?:#|//|<-{1,4}|<={1,3}|←|\((?=(?:expected|should|wrong|correct)\b))")
_word = Pattern(r"[A-Za-z]{2,40}")
_trouble = Pattern(r"(?i)error:|warn|fail|killed|\d ?[mµu]?s\b")
_own_label = Pattern(r"(?i)\W{0,4}(?:expected|actual|got|observed|desired)\b[\w ]{0,12}:")
_print = Pattern(r"\s{0,40}(?:jax\.debug\.)?print\(")
_comment = Pattern(r"""(?:[^#'"]|'[^']{0,300}'|"[^"]{0,300}"){0,400}+#+ ?(.*)""")
_opener = Pattern(
    r"(?i)(?:prints?|outputs?|out|gives?|returns?|results?|shows?)?\s{0,2}(?::|=>|-{1,2}>|>{1,3}|→|=)?\s{0,2}"
)
_first_string = Pattern(r"""print\(f?['"]([^'"{]{1,60})""")


@dataclass(frozen=True, slots=True)
class Passage:
    """A verbatim block, with what the words before it say that it is."""

    block: Block
    role: Role | None
    setting: str
    is_another_librarys: bool


def passages(blocks: Sequence[Block], voice: Voice) -> Iterator[Passage]:
    lead = ""
    for block in blocks:
        if block.kind == "prose":
            lead = "" if block.is_heading else block.text[-300:]
            continue
        words = next(reversed(list(sentences(lead.rpartition("\n")[2]))), "").lower()
        heading = "" if _about_the_system().search(block.heading) else block.heading.lower()
        role = _introduced(words, voice) or _headed(heading, voice)
        is_borrowed = role == "reference" and voice.names_another_library(words or heading)
        yield Passage(block, role, setting_of(words) or setting_of(heading), is_borrowed)
        lead = ""


def _introduced(words: str, voice: Voice) -> Role | None:
    """As in "It should work, but gives:", the last clause says what follows."""
    if "instead of" in words[-30:] or "rather than" in words[-30:]:
        return "expected"
    if words.endswith((".", "!", "?")):
        return None
    _, but, last = f" {words}".rpartition(" but ")
    return voice.role(last.rpartition(", ")[2]) or voice.role(last) or ("actual" if but else None)


def _headed(heading: str, voice: Voice) -> Role | None:
    """A heading such as "Expected and actual output" settles nothing."""
    is_both = "expect" in heading and any(word in heading for word in ("actual", "observed", "current"))
    return None if is_both or len(heading) > 50 else voice.role(heading)


def from_blocks(found: Sequence[Passage], repro: Repro, voice: Voice) -> Iterator[Mention]:
    if repro.echoed:
        yield from _from_output("\n".join(repro.echoed), None, "", repro, voice)
    for passage in found:
        text = passage.block.text[:_BLOCK_LENGTH]
        if passage.block.kind == "code" and not is_output(text) and not _is_labelled_output(text, repro):
            yield from _from_session(passage, repro)
        elif not _listing().search(text) and (passage.role or not _about_the_system().search(passage.block.heading)):
            yield from _from_output(text, passage.role, passage.setting, repro, voice)


def _is_labelled_output(text: str, repro: Repro) -> bool:
    """`mean = 2.0` parses as Python, but is output where the script prints that label."""
    lines = [line.partition("=") for line in text.split("\n") if line.strip()]
    code = repro.code or ""
    return all(
        is_output(value) and any(f"{mark}{label.strip()}" in code for mark in "\"'{") for label, _, value in lines
    )


def shows_values(mention: Mention) -> bool:
    """Not a log or a message that merely has a number in it."""
    lines = mention.text.split("\n")[:20]
    is_terse = all(len(_word().findall(line[:400])) <= 6 for line in lines)
    return is_terse and any(map(has_value, lines)) and not _trouble().search(mention.text)


def _from_session(passage: Passage, repro: Repro) -> Iterator[Mention]:
    """A second session, which shows what another library or release answers."""
    lines = passage.block.text[:_BLOCK_LENGTH].split("\n")
    answers = [line.partition("]: ")[2] if line.startswith("Out[") else line for line in lines]
    answers = [line for line in answers if is_output(line) and not line.startswith((">>>", "..."))]
    is_session = lines[0].startswith((">>>", "In ["))
    if is_session and passage.role in ("expected", "reference") and answers and not set(answers) <= set(repro.echoed):
        yield Mention(role=passage.role, text="\n".join(answers), whole=True)


def _from_output(text: str, role: Role | None, setting: str, repro: Repro, voice: Voice) -> Iterator[Mention]:
    code = (repro.code or "").lower()
    kept = []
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


def from_prose(blocks: Sequence[Block], voice: Voice) -> Iterator[Mention]:
    for block in blocks:
        if block.kind != "prose" or block.is_heading or _about_the_system().search(block.heading):
            continue
        default = _headed(block.heading.lower(), voice) if block.heading else None
        text = block.text[:_BLOCK_LENGTH]
        if "|" in text:
            yield from _from_table(text, voice)
        for sentence in sentences(text):
            is_version = _bare_version().match(sentence)
            yield from () if is_version or sentence.count("|") > 3 else read_phrases(sentence, voice, default)


_bare_version = Pattern(r"[-*|\s]{0,6}[\w-]{1,20}\W{1,6}\d\.\d{1,2}\W{0,4}$")


def _from_table(text: str, voice: Voice) -> Iterator[Mention]:
    rows = [
        [cell.strip(" `*") for cell in line.strip().strip("|").split("|")] for line in text.split("\n") if "|" in line
    ]
    for column, title in enumerate(rows[0][:8]):
        role = voice.role(title.lower())
        if role and "version" not in title.lower():
            cells = (row[column] for row in rows[1:20] if column < len(row))
            yield from (Mention(role=role, text=cell) for cell in cells if is_output(cell))


def from_comments(code: str, voice: Voice) -> tuple[list[Mention], int]:
    """What stands beside or under each print, and how many prints there are."""
    remarks = list(_remarks(code.split("\n")))[:_MOST_PRINTS]
    mentions: list[Mention] = []
    transcript = []
    for place, (statement, comment) in enumerate(remarks):
        found = _read_comment(statement, comment, voice) if comment else []
        mentions += [each.model_copy(update={"place": place}) for each in found if each.role != "shown"]
        seen = [each for each in found if each.role in ("shown", "actual")] or found[:1]
        transcript.append(seen[0].text if seen else "")
    if any(transcript) and any(mention.role == "actual" for mention in mentions) == bool(mentions):
        mentions.append(Mention(role="shown", text="\n".join(filter(None, transcript)), whole=True))
    return mentions, len(remarks)


def _remarks(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(lines):
        if "print(" not in line or not _print().match(line):
            continue
        beside = _comment().match(line[:600]) if "#" in line else None
        below = []
        for following in lines[number + 1 : number + 12]:
            if not following.lstrip().startswith("#"):
                break
            below.append(following.lstrip()[1:].removeprefix(" "))
        yield line, "\n".join([*([beside[1]] if beside else []), *below])


def _read_comment(statement: str, comment: str, voice: Voice) -> list[Mention]:
    opener = _opener().match(comment)
    text = comment[opener.end() if opener else 0 :].strip()
    label = _first_string().search(statement)
    if label and label[1].strip() and text.startswith(label[1].strip()):
        text = text[len(label[1].strip()) :].lstrip(" :=")
    if is_output(text):
        return [Mention(role="shown", text=text)]
    found = [each for line in text.split("\n") for each in read_phrases(line[:400], voice, "shown")]
    is_contrasted = any(each.role in ("expected", "reference") for each in found)
    return [
        each.model_copy(update={"role": "actual"}) if each.role == "shown" and is_contrasted else each for each in found
    ]
