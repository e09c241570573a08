"""Restores indentation that was lost in pasting. Only the white space at the start of lines changes.

Where a block's end left no trace it is inferred: from a `return`, a blank line, the next definition, or the last use
of the block's own names.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

from classifiers.text.patterns import Pattern
from classifiers.text.python import indent_of, statement_end

_WORD = Pattern(r"(?<![\w.])[A-Za-z_]\w*+")
_TEXT = Pattern(r"""#.*+|(?<!f)"[^"\n]{0,300}+"|(?<!f)'[^'\n]{0,300}+'|(?<=[(,])\s{0,40}+\w++=(?!=)""")
_ASSIGNED = Pattern(r"(?:for )?([\w, ()]{1,200}?)(?: in |=(?!=))")
_METHOD = Pattern(r"def \w++\(\s*+(?:self|cls|ctx)\b")
_MAIN_GUARD = Pattern(r"if __name__ ?==")
_JUMPS = ("return", "raise", "break", "continue", "pass")
_OPENED_BY = {
    "else": ("if", "elif", "for", "while", "except"),
    "elif": ("if", "elif"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}
_LOOKAHEAD = 60
_MAX_DEPTH = 20


@dataclass(slots=True)
class _Line:
    """One statement, with the comments and blank lines above it."""

    above: list[str]
    rows: list[str]
    opens_block: bool
    indent: int
    keyword: str
    words: set[str]

    @property
    def text(self) -> str:
        return self.rows[0].lstrip()

    @property
    def after_gap(self) -> bool:
        return any(not row.strip() for row in self.above)


@dataclass(slots=True)
class _Block:
    header: _Line
    indent: int
    """Of its first statement, as pasted."""
    lost: bool
    names: set[str] = field(default_factory=set)
    """Its parameters, and what was first assigned inside it."""
    finished: bool = False
    has_method: bool = False


def restore_indentation(source: str) -> str:
    lines, tail = _statements(source.expandtabs(4).split("\n"))
    rows: list[str] = []
    stack: list[_Block] = []
    module_names: set[str] = set()
    previous: _Line | None = None
    for index, line in enumerate(lines):
        if previous and previous.opens_block and len(stack) < _MAX_DEPTH:
            stack.append(
                _Block(previous, line.indent, lost=line.indent <= previous.indent, names=_parameters(previous))
            )
        elif not (previous and previous.keyword == "@"):
            _close_blocks(stack, lines[index : index + _LOOKAHEAD])
        _note(line, stack, module_names)
        margin = "    " * len(stack)
        rows += [margin + row.lstrip() if row.strip() else "" for row in line.above]
        rows += _shifted(line, margin)
        previous = line
    return "\n".join(rows + tail)


def _statements(rows: list[str]) -> tuple[list[_Line], list[str]]:
    lines: list[_Line] = []
    start = index = 0
    while index < len(rows):
        text = rows[index].strip()
        if not text or text[0] == "#":
            index += 1
            continue
        end, statement = statement_end(rows, index)
        words = _WORD().findall(_TEXT().sub("", "\n".join(rows[index:end])))
        keyword = "@" if text[0] == "@" else words[0] if words and text.startswith(words[0]) else ""
        lines.append(
            _Line(
                rows[start:index], rows[index:end], statement.opens_block, indent_of(rows[index]), keyword, set(words)
            )
        )
        start = index = end
    return lines, rows[start:]


def _shifted(line: _Line, margin: str) -> list[str]:
    if any('"""' in row or "'''" in row for row in line.rows):
        return [margin + line.text, *line.rows[1:]]  # White space inside a string is data.
    return [margin + row[min(line.indent, indent_of(row)) :] for row in line.rows]


def _parameters(header: _Line) -> set[str]:
    if header.keyword != "def":
        return _assigned(header) if header.keyword == "for" else set()
    inside = " ".join(header.rows).partition("(")[2]
    return {words[0] for part in inside.split(",") if (words := _WORD().findall(part))}


def _assigned(line: _Line) -> set[str]:
    if line.keyword in ("def", "class"):
        return set(_WORD().findall(line.text)[1:2])
    targets = _ASSIGNED().match(line.text)
    return set(_WORD().findall(targets[1])) if targets and "(" not in targets[1][1:] else set()


def _note(line: _Line, stack: list[_Block], module_names: set[str]) -> None:
    new = {name for name in _assigned(line) - module_names if not any(name in block.names for block in stack)}
    for block in reversed(stack):
        block.names |= new
        if block.header.keyword in ("def", "class"):
            break
    else:
        module_names |= new if line.keyword != "for" else set()
    if stack:
        stack[-1].finished = line.keyword in _JUMPS
        stack[-1].has_method |= line.keyword == "def"


def _close_blocks(stack: list[_Block], ahead: list[_Line]) -> None:
    line = ahead[0]
    while stack:
        block = stack[-1]
        if line.keyword in _OPENED_BY and (block.lost or line.indent < block.indent):
            stack.pop()
            if block.header.keyword in _OPENED_BY[line.keyword] and (block.lost or block.header.indent <= line.indent):
                return
        elif _has_left(block, line) or (block.lost and line.indent == block.indent and _ends_here(stack, ahead)):
            stack.pop()
        else:
            return


def _has_left(block: _Block, line: _Line) -> bool:
    return line.indent < block.indent and (block.lost or line.indent <= block.header.indent)


def _ends_here(stack: list[_Block], ahead: list[_Line]) -> bool:
    """Whether the innermost block, whose indentation is lost, ends before `ahead`."""
    block, line = stack[-1], ahead[0]
    kind = block.header.keyword
    defined = next((following for following in ahead if following.keyword != "@"), line)
    is_method = bool(_METHOD().match(" ".join(defined.rows).lstrip())) or line.text.startswith("@staticmethod")
    if block.finished or _MAIN_GUARD().match(line.text):
        return True
    if kind == "class":
        is_field = line.keyword not in ("@", "def", "class") and not (block.has_method or line.after_gap)
        return not (is_method or is_field)
    if kind == "def":
        return is_method or _leaves_function(stack, ahead)
    if kind == "try" or _MAIN_GUARD().match(block.header.text) or _has_clause(block, ahead):
        return False
    if defined.keyword in ("def", "class", "import", "from", "return") or _uses_owner(line, stack):
        return True
    if kind == "for":
        return _leaves_loop(block, ahead)
    return line.after_gap or line.keyword == kind or (kind == "with" and ".gradient(" in line.text)


def _has_clause(block: _Block, ahead: list[_Line]) -> bool:
    """Whether an `else` is still to come for this `if`."""
    following = next((line for line in ahead if line.opens_block), None)
    return block.header.keyword in ("if", "elif") and following is not None and following.keyword in ("else", "elif")


def _leaves_loop(block: _Block, ahead: list[_Line]) -> bool:
    line = ahead[0]
    paragraph = [line, *takewhile(lambda following: not following.after_gap, ahead[1:])]
    if _reads(paragraph, _assigned(block.header) - {"_"}):
        return False
    return line.after_gap or not _reads([line], block.names)


def _leaves_function(stack: list[_Block], ahead: list[_Line]) -> bool:
    block, line = stack[-1], ahead[0]
    if _return_is_to_come(ahead):
        return False
    if line.keyword in ("@", "def", "class") or _uses_owner(line, stack):
        return True
    if not line.after_gap:
        return False
    # These lines are the function's unless they prepare for what follows it.
    rest = list(takewhile(lambda following: not _is_outside(following, stack), ahead))
    after = ahead[len(rest) :]
    if _reads(rest, block.names):
        return False
    if not after or _reads(after, {name for following in rest for name in _assigned(following)}):
        return True
    return not any(following.after_gap for following in (*rest[1:], after[0]))


def _is_outside(line: _Line, stack: list[_Block]) -> bool:
    return line.keyword in ("@", "def", "class") or bool(_MAIN_GUARD().match(line.text)) or _uses_owner(line, stack)


def _uses_owner(line: _Line, stack: list[_Block]) -> bool:
    """Whether the line names a function or class that is still open. Few repros are recursive."""
    owners = (block.header for block in stack if block.header.keyword in ("def", "class"))
    return "super" not in line.words and any(line.words & _assigned(owner) for owner in owners)


def _reads(lines: Iterable[_Line], names: set[str]) -> bool:
    """Whether one of the names is read before it is assigned anew."""
    assigned: set[str] = set()
    for line in lines:
        assigned |= _parameters(line) | (_assigned(line) - set(_WORD().findall(line.text.partition("=")[2])))
        if (line.words & names) - assigned:
            return True
    return False


def _return_is_to_come(ahead: list[_Line]) -> bool:
    """Whether a `return` follows that no later function accounts for."""
    open_functions = 0
    for line in ahead:
        if line.keyword == "class" or _METHOD().match(line.text) or _MAIN_GUARD().match(line.text):
            return False
        open_functions += line.keyword == "def"
        if line.keyword in ("return", "yield"):
            if not open_functions:
                return True
            open_functions -= 1
    return False
