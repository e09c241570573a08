"""Weighs the places where a report quotes output against each other."""

from collections.abc import Sequence

from classifiers.facts import Repro
from classifiers.prose.literals import has_value
from classifiers.symptom.comments import from_comments
from classifiers.symptom.passages import BLOCK_LENGTH, Passage, is_printed_by
from classifiers.symptom.phrases import read_phrases
from classifiers.symptom.quoted import from_blocks, from_output, from_prose
from classifiers.symptom.symptom import QuotedValue
from classifiers.symptom.wording import RoleReader
from classifiers.text.blocks import Document
from classifiers.text.lazy_regex import Pattern

_MOST_MENTIONS = 40
_RIGHT, _SEEN = ("expected", "reference"), ("actual", "shown")

_token = Pattern(r"(-?\d{1,40}(?:\.\d{0,40})?(?:e[-+]?\d{1,3})?)|(-?\w{1,40})")
_word = Pattern(r"[A-Za-z]{2,40}")
_trouble = Pattern(r"(?i)error:|warn|fail|killed|\d ?[mµu]?s\b")


def find_mentions(
    document: Document, found: Sequence[Passage], repro: Repro, roles: RoleReader
) -> tuple[list[QuotedValue], int]:
    """The mentions, and how many prints the script has."""
    remarks, prints = from_comments(repro.code or "", roles)
    echoed = from_output("\n".join(repro.echoed)[:BLOCK_LENGTH], None, "", repro, roles)
    blocks = _credible([*echoed, *from_blocks(found, repro, roles)], repro)
    # Sentences are read less surely than blocks, so they only fill in what the blocks leave open.
    filled = {mention.role for mention in remarks + blocks if mention.whole}
    said = list(from_prose(document.blocks, roles)) if "expected" not in filled or filled.isdisjoint(_SEEN) else []
    mentions = _settled(_unless_contradicted(remarks, blocks + said) + blocks, said)
    titled = read_phrases(document.title[:300], roles)
    # What the title complains of is not the wish, whatever a sentence seems to say.
    complaints = {each.text for each in titled if each.role == "actual"}
    mentions = [each for each in mentions if each.role != "expected" or each.whole or each.text not in complaints]
    if not any(mention.role in _RIGHT for mention in mentions):
        mentions += titled if any(mention.role in _RIGHT for mention in titled) or "True" in complaints else []
    return list(dict.fromkeys(_every_only_if_one(mentions)))[:_MOST_MENTIONS], prints


def promised_output(found: Sequence[Passage], repro: Repro, roles: RoleReader) -> list[QuotedValue]:
    """In a report of an error: what the script should print once it no longer fails."""
    expected = [passage for passage in found if passage.role == "expected"]
    return _credible(list(from_blocks(expected, repro, roles)), repro)


def _unless_contradicted(remarks: list[QuotedValue], others: Sequence[QuotedValue]) -> list[QuotedValue]:
    """A bare `# 0.5` beside a print is what it gave, unless the report says that it gave something else."""
    if len(remarks) != 1 or not remarks[0].whole:
        return remarks
    seen = [_numbers(each.text) for each in others if each.role == "actual" or (each.whole and each.role == "shown")]
    return [] if seen and not any(_numbers(remarks[0].text) & each for each in seen) else remarks


def _settled(mentions: list[QuotedValue], said: list[QuotedValue]) -> list[QuotedValue]:
    """A value in a sentence is not the wrong one if the pasted output lacks it."""
    if not any(each.role in _SEEN for each in said):
        return mentions + said
    pasted = _all_numbers([each for each in mentions if each.whole and each.role in _SEEN])
    told = pasted or _all_numbers([each for each in mentions + said if each.role == "actual"])
    kept = (each for each in said if each.role not in _SEEN or not told or _numbers(each.text) <= told)
    return mentions + [each.but(role="actual") if each.role == "shown" else each for each in kept]


def _every_only_if_one(mentions: list[QuotedValue]) -> list[QuotedValue]:
    """Clears `every` when the report gives several expected values."""
    if len({each.text for each in mentions if each.role == "expected"}) < 2:
        return mentions
    return [each.but(every=False) for each in mentions]


def _all_numbers(mentions: Sequence[QuotedValue]) -> set[str]:
    return {number for mention in mentions for number in _numbers(mention.text)}


def _numbers(text: str) -> set[str]:
    """To three digits, so that a value which was rounded in the telling is still itself."""
    return {f"{float(number):.3g}" if number else word.lower() for number, word in _token().findall(text)}


def _credible(mentions: list[QuotedValue], repro: Repro) -> list[QuotedValue]:
    """Under "Expected" people also put logs and patches. With no "Actual" to match, a block must look like output."""
    roles = [mention.role for mention in mentions if mention.whole]
    if roles.count("expected") > 1 and set(roles) == {"expected"}:
        return [mention for mention in mentions if not mention.whole]  # One of them is surely what happened instead.
    has_actual = "actual" in roles
    return [
        mention
        for mention in mentions
        if has_actual or mention.role == "shown" or shows_values(mention) or is_printed_by(mention.text, repro)
    ]


def shows_values(mention: QuotedValue) -> bool:
    """Not a log or a message that merely has a number in it."""
    lines = mention.text.split("\n")[:20]
    is_terse = all(len(_word().findall(line[:400])) <= 6 for line in lines)
    return is_terse and any(map(has_value, lines)) and not _trouble().search(mention.text)
