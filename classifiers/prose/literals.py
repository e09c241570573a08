"""Finds what looks like a program's output inside a sentence."""

import re
from collections.abc import Iterator
from functools import lru_cache

from classifiers.text.lazy_regex import Pattern

_DECIMAL = r"[-+\u2212]?(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,40}(?:\.\d{1,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?"
_DTYPE = r"(?:j?np\.)?(?:b?float\d{1,3}|u?int\d{1,2}|complex\d{2,3})"
_WRAPPER = r"(?:(?:[a-z]{2,8}\.)?(?:Device)?[Aa]rray|tensor|(?:np\.)?(?:float|int)\d\d)"
_SPECIAL = r"[-+]?(?i:nans?|infs?|infinity)|True|False|None|zeros?|(?<=all )ones"
_IN_WORDS = (
    r"(?<=\b(?:be|to|is|of) )(?:(?:minus )?one(?![ -]half)|two|three|four|(?:an? |one[ -])?half|empty)|vanish(?:es)?"
)
_literal = Pattern(
    rf"`([^`]{{1,400}})`|(?<![\w.^/\-\])])(?<!\w\*)(?<!\w\*\*)({_WRAPPER}?[\[(](?=[-+\[( ]{{0,12}}(?:[\d.]|nan|inf"
    rf"|True|False|Array))"
    rf"|{_DECIMAL}(?:[-+]{_DECIMAL})?j?(?![\w/^%]|\*{{1,2}}[\w(]|\.\d|-\w)|(?:{_SPECIAL}|{_DTYPE}|{_IN_WORDS})\b(?!-))"
)
_not_output = Pattern(
    rf"'\w{{1,30}}':|{_WRAPPER}|dtype=[\w.<>'\"]{{1,30}}|\w{{1,20}}=(?:True|False)|shape=|dtype|ones|{_DTYPE}"
    rf"|{_SPECIAL}|j?np\."
    rf"|(?<=[\d.])"
    rf"(?:[eE][-+]?\d|j)"
)
_has_value = Pattern(rf"\d|ones|{_SPECIAL}|\[\]|\(\)")
_letters = Pattern(r"[A-Za-z_*/=<>^]|\d\.\d{1,3}\.\d|\d [-+] \d")
_labelled = Pattern(r"(?![\w-]{1,20} \d{1,2}\.\d{1,3}\.\d)[A-Za-z_][\w ]{0,20}:? (?=[^a-z]|nan|inf)")
_item_number = Pattern(r"\d{1,2}[.)](?= [A-Za-z`]|$)")
_SPELLINGS = {"zero": "0", "zeros": "0", "ones": "1", "nans": "nan", "infs": "inf", "empty": "[]"}
_SPELLINGS |= {"vanish": "0", "vanishes": "0"}
_SPELLINGS |= {"one": "1", "minus one": "-1", "two": "2", "three": "3", "four": "4"}
_SPELLINGS |= dict.fromkeys(("half", "a half", "one half", "one-half"), "0.5")


def has_value(text: str) -> bool:
    return bool(_has_value().search(text))


@lru_cache(maxsize=256)
def is_output(text: str) -> bool:
    """Whether the text is nothing but values, as a program would print them."""
    return has_value(text) and not _letters().search(_not_output().sub("", text[:2000]))


@lru_cache(maxsize=256)
def find_literals(sentence: str) -> tuple[tuple[int, int, str], ...]:
    """Each one's start, end and text."""
    return tuple(_literals(sentence))


def _literals(sentence: str) -> Iterator[tuple[int, int, str]]:
    numbered = _item_number().match(sentence)
    position = numbered.end() if numbered else 0
    sentence = sentence.replace('"', "`") if "`" not in sentence else sentence
    while found := _literal().search(sentence, position):
        position = _closing(sentence, found) if found[0][-1] in "[(" else found.end()
        text = found[1] or sentence[found.start() : position]
        label = _labelled().match(text) if found[1] else None
        if is_output(text) or (not found[1] and text in _SPELLINGS) or (label and is_output(text[label.end() :])):
            yield (
                found.start(),
                position,
                _spelled(text.replace(",", "") if text[0].isdigit() and not found[1] else text),
            )
        else:
            position = found.end()


def _closing(sentence: str, opening: re.Match[str]) -> int:
    depth = 0
    for index in range(opening.end() - 1, len(sentence)):
        depth += (sentence[index] in "[(") - (sentence[index] in "])")
        if not depth:
            return index + 1
    return len(sentence)


def _spelled(text: str) -> str:
    return _SPELLINGS.get(text.lower(), text.replace("jnp.", "").replace("np.", ""))
