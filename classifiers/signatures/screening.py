"""Rules a pattern out by its plain words, which is several times cheaper than compiling it."""

import re
from collections.abc import Callable

# Escapes, classes and counts are consumed and ignored. A letter before `?`, `*` or a count is no part of a word.
_TOKEN = re.compile(
    r"\\x..|\\.|\[(?:\\.|[^\]\\])*\]|\{[\d,]*\}|([(|]|(?:\)|<[a-z-]+>)(?:[?*]|\{0)?|(?:\w(?![?*{]))+)(?:(?<=\{0)[\d,]*\})?"
)


def may_match(source: str, text: bytes, term_may_match: Callable[[str], bool]) -> bool:
    """False only if every way through the pattern needs a word that the text lacks."""
    outer: list[tuple[bool, bool]] = []
    earlier_branch, branch = False, True
    for token in filter(None, _TOKEN.findall(source)):
        if token == "|":
            earlier_branch, branch = earlier_branch or branch, True
        elif token == "(":
            outer.append((earlier_branch, branch))
            # A group need not be looked at once its branch has failed.
            earlier_branch, branch = not branch, True
        elif token[0] == ")":
            group = earlier_branch or branch or token != ")"
            earlier_branch, branch = outer.pop()
            branch = branch and group
        elif branch and not earlier_branch:
            branch = token.encode() in text if token[0] != "<" else token[-1] != ">" or term_may_match(token[1:-1])
    return earlier_branch or branch
