"""Finds the data files that a script names and that the issue shows in full."""

import ast
import re

from classifiers.text.lazy_regex import Pattern
from classifiers.text.line_kinds import is_output

_MAX_FILES, _MAX_SIZE = 3, 20_000
_FILE_NAME = Pattern(r"(?:\./)?[\w-]{1,60}\.(?!py$)[a-z]\w{0,5}")
_AFTER_CAT = r"(?m)^\W{{0,4}}cat (?:<< ?\S{{1,12}} )?>? ?{}(?: ?<< ?\S{{1,12}})? *\n"
_END_OF_CAT = Pattern(r"(?m)^(?:<?EOF>?|\^D|```| ?[$>] |>>>)")
_ABOVE_A_FENCE = r"{}[^\n]{{0,60}}\n{{1,2}}```(?!py)\w{{0,12}} *\n"


def pasted_files(tree: ast.Module, issue_text: str) -> dict[str, str]:
    """Each file's text by its name."""
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    names = dict.fromkeys(name for name in constants if isinstance(name, str) and _FILE_NAME().fullmatch(name))
    found = {name: _content(name.removeprefix("./"), issue_text) for name in list(names)[:_MAX_FILES]}
    return {name: text for name, text in found.items() if text.strip() and len(text) <= _MAX_SIZE}


def _content(name: str, issue_text: str) -> str:
    if command := re.search(_AFTER_CAT.format(re.escape(name)), issue_text):
        end = _END_OF_CAT().search(issue_text, command.end())
        return issue_text[command.end() : end.start()] if end else ""
    for caption in re.finditer(_ABOVE_A_FENCE.format(re.escape(name)), issue_text):
        # Where the name stood in a block of code, the fence that follows closes that block.
        opens_a_block = issue_text.count("```", 0, caption.end()) % 2
        text = issue_text[caption.end() :].partition("```")[0]
        if opens_a_block and name not in text and not any(map(is_output, text.split("\n")[:50])):
            return text
    return ""
