"""Finds the numbers in a line that could be versions, and the package names written before each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from classifiers.environment.mention import VERSION
from classifiers.environment.packages import Packages

_DOTTED = rf"(?<!\d)(?<!\d\.)(?P<version>{VERSION})(?![\d%]|\.\d|e[-+]?\d| ?(?:[kmgt]i?b|ms|s|sec|seconds|x|ghz)\b)"
# Only NVIDIA's parts go by a major number alone. "cuda:0" is a device.
_MAJOR = (
    r"(?:cuda|cudnn|drivers?)(?:[ _]version)?\0{0,40}(?: is)?[ :=\0|-]{0,24}[vr]?"
    r"(?P<major>\d{1,3})(?![\w/-]|\.\d| (?:cores|devices|gpus|streams))(?<!cuda:\d)(?<!cuda:\d\d)"
)
_NUMBER = re.compile(rf"(?=[\dcd])(?:{_DOTTED}|{_MAJOR})", re.ASCII)
_BLANKED = re.compile(
    r"\((?:e\.g\.|if |use command|source or|for example)[^()]{0,60}\)"  # A form's own example.
    r"|\([^()]{1,90}\)(?=\*{0,2}:)(?<=[a-z]\))|\(obtain with [^:]{0,60}"  # Its instructions.
    r"|\[(?<=\w\[)(?<!\bout\[)[\w, -]{1,40}\]"  # A package's extras, and not IPython's numbering.
)
_WORD = re.compile(
    r"[a-z][a-z0-9]{0,30}(?:[-_][a-z][a-z0-9]{0,30}){0,5}|\d[\d.]{0,20}|->|[/&+,;<>!~)\]]|\.(?= )", re.ASCII
)
_JOINERS = frozenset({"/", "&", "+", "and", ","})
_PATH = re.compile(r"(^|[\"'(=:`<])[~.]{0,2}/\w|://|\\|lib(64)?/|-packages")
_NUMBERS_PER_LINE = 60
_LOOK_BACK = 70


@dataclass(slots=True)
class Number:
    written: str
    start: int
    end: int
    names: list[str] = field(default_factory=list)
    """The known names that directly precede it: two in "CUDA/cuDNN 12.4"."""
    names_start: int = 0
    word_before: str = ""
    """The nearest word before it that is not "version" or the like."""
    in_path: bool = False


def plain_text(text: str) -> str:
    """A line in lower case and of the same length, with markup, extras and a form's own examples blanked."""
    lowered = text.lower() if text.isascii() else "".join(character.lower()[0] for character in text)
    return _BLANKED.sub(lambda found: "\0" * len(found[0]), lowered).replace("`", "\0").replace("*", "\0")


def find_numbers(packages: Packages, text: str, position: int, claimed: set[int]) -> Iterator[Number]:
    """The numbers of a line that starts at `position`, less those that are already accounted for."""
    for count, found in enumerate(_NUMBER.finditer(text)):
        if count == _NUMBERS_PER_LINE:
            return
        group = "version" if found["version"] else "major"
        if position + found.start(group) in claimed:
            continue
        number = Number(found[group], *found.span(group))
        token = text[max(0, number.start - 200) : number.start].rpartition(" ")[2]
        number.in_path = _PATH.search(token) is not None or token.count("/") >= 3
        _name(packages, number, text)
        yield number


def _name(packages: Packages, number: Number, text: str) -> None:
    # A form's blanked instructions can be longer than the whole reach.
    reach = _LOOK_BACK + text.count("\0", max(0, number.start - 2 * _LOOK_BACK), number.start)
    words = list(_WORD.finditer(text, max(0, number.start - reach), number.start))
    number.names_start = number.start - (text[number.start - 1 : number.start] == "v")
    # "cuda/12.6" as a module, ('NumPy', '2.0') as a tuple, and "v.0.4".
    if words and (
        text.endswith(("', '", '", "'), 0, number.start)
        or re.fullmatch(r"[a-z]/", text[number.start - 2 : number.start])
    ):
        words.pop()
    while words and words[-1][0] in packages.fillers:
        words.pop()
    if words:
        number.word_before = words[-1][0]
    while words:
        spelled = (" ".join(word[0] for word in words[-size:]) for size in (2, 1))
        match = next(((name, phrase) for phrase in spelled if (name := packages.known(_trimmed(phrase)))), None)
        if match is None:
            return
        size = match[1].count(" ") + 1
        number.names.insert(0, match[0])
        number.names_start = words[-size].start()
        del words[-size:]
        if not words or words.pop()[0] not in _JOINERS:
            return


def _trimmed(phrase: str) -> str:
    return phrase.removesuffix("_version").removesuffix("-version").removesuffix("-v")


def names_in(packages: Packages, label: str) -> list[str]:
    """The packages that a form's question or a `__version__` expression asks about, in order."""
    text = plain_text(label)
    if "__version__" in text or ".version" in text:
        words = re.findall(r"\b(\w{1,30})\.(?:__version__|version\.(?:full_)?version)", text)
        words += ["cuda"] * ("version.cuda" in text)
    elif "etc" in text or re.search(r"\d\.\d", text):
        return []
    elif "version" in text or len(text) < 24:
        words = re.findall(r"[a-z][a-z0-9-]{0,30}", text)
    else:
        return []
    return list(dict.fromkeys(name for word in words if (name := packages.known(word))))
