"""Reads the comments beside a script's prints: `print(f(x))  # 0.0, expected 1.0`."""

from collections.abc import Iterator, Sequence

from classifiers.prose.literals import is_output
from classifiers.symptom.phrases import read_phrases
from classifiers.symptom.symptom import QuotedValue
from classifiers.symptom.wording import RoleReader
from classifiers.text.lazy_regex import Pattern

_MOST_PRINTS = 60
_print = Pattern(r"\s{0,40}(?:\w{1,20}\.){0,2}print\(")
_comment = Pattern(r"""(?:[^#'"]|'[^']{0,300}'|"[^"]{0,300}"){0,400}+#+ ?(.*)""")
_opener = Pattern(
    r"(?i)(?:prints?|outputs?|out|gives?|returns?|results?|shows?)?\s{0,2}(?::|=>|-{1,2}>|>{1,3}|→|=)?\s{0,2}"
)
_first_string = Pattern(r"""print\(f?['"]([^'"{]{1,60})""")


def from_comments(code: str, roles: RoleReader) -> tuple[list[QuotedValue], int]:
    """What stands beside or under each print, and how many prints there are."""
    remarks = list(_remarks(code.split("\n")))[:_MOST_PRINTS]
    mentions: list[QuotedValue] = []
    transcript = []
    for place, (statement, comment) in enumerate(remarks):
        found = _read_comment(statement, comment, roles) if comment else []
        mentions += [each.model_copy(update={"place": place}) for each in found if each.role != "shown"]
        seen = [each for each in found if each.role in ("shown", "actual")] or found[:1]
        transcript.append(seen[0].text if seen else "")
    filled = {mention.role for mention in mentions}
    if any(transcript) and (not filled or "actual" in filled):
        mentions.append(QuotedValue(role="shown", text="\n".join(filter(None, transcript)), whole=True))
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


def _read_comment(statement: str, comment: str, roles: RoleReader) -> list[QuotedValue]:
    opener = _opener().match(comment)
    text = comment[opener.end() if opener else 0 :].strip()
    label = _first_string().search(statement)
    if label and label[1].strip() and text.startswith(label[1].strip()):
        text = text[len(label[1].strip()) :].lstrip(" :=")
    if is_output(text):
        return [QuotedValue(role="shown", text=text)]
    found = [each for line in text.split("\n") for each in read_phrases(line[:400], roles, "shown")]
    is_contrasted = any(each.role in ("expected", "reference") for each in found)
    return [
        each.model_copy(update={"role": "actual"}) if each.role == "shown" and is_contrasted else each for each in found
    ]
