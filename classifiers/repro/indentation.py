"""Restores indentation that was lost in pasting. Only the white space at the start of lines changes.

Where a block's end left no trace it is inferred: from a `return`, a blank line, the next definition, or a line that
uses none of the function's own names.
"""

from dataclasses import dataclass, field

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
            _close_blocks(stack, lines[index : index + _LOOKAHEAD], module_names)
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
        return set()
    inside = " ".join(header.rows).partition("(")[2]
    return {words[0] for part in inside.split(",") if (words := _WORD().findall(part))}


def _assigned(line: _Line) -> set[str]:
    if line.keyword in ("def", "class"):
        return set(_WORD().findall(line.text)[1:2])
    targets = _ASSIGNED().match(line.text)
    return set(_WORD().findall(targets[1])) if targets and "(" not in targets[1][1:] else set()


def _note(line: _Line, stack: list[_Block], module_names: set[str]) -> None:
    owner = next((block for block in reversed(stack) if block.header.keyword in ("def", "class")), None)
    (owner.names if owner else module_names).update(_assigned(line))
    if stack:
        stack[-1].finished = line.keyword in _JUMPS
        stack[-1].has_method |= line.keyword == "def"


def _close_blocks(stack: list[_Block], ahead: list[_Line], module_names: set[str]) -> None:
    line = ahead[0]
    while stack:
        block = stack[-1]
        if line.keyword in _OPENED_BY and (block.lost or line.indent < block.indent):
            stack.pop()
            if block.header.keyword in _OPENED_BY[line.keyword] and (block.lost or block.header.indent <= line.indent):
                return
        elif line.indent < block.indent and (block.lost or line.indent <= block.header.indent):
            stack.pop()
        elif block.lost and line.indent == block.indent and _ends_here(stack, ahead, module_names):
            stack.pop()
        else:
            return


def _ends_here(stack: list[_Block], ahead: list[_Line], module_names: set[str]) -> bool:
    """Whether the innermost block, whose indentation is lost, ends before `ahead`."""
    block, line = stack[-1], ahead[0]
    defined = next((following for following in ahead if following.keyword != "@"), line)
    is_method = bool(_METHOD().match(" ".join(defined.rows).lstrip())) or line.text.startswith("@staticmethod")
    if block.finished or _MAIN_GUARD().match(line.text):
        return True
    if block.header.keyword == "class":
        is_field = line.keyword not in ("@", "def", "class") and not (block.has_method or line.after_gap)
        return not (is_method or is_field)
    if block.header.keyword == "def":
        return is_method or _leaves_function(stack, ahead, module_names)
    if block.header.keyword == "try" or _MAIN_GUARD().match(block.header.text) or _has_clause(block, ahead):
        return False
    if block.header.keyword == "with":
        return defined.keyword in ("def", "class") or (line.after_gap and len(stack) > 1)
    in_loop = block.header.keyword in ("for", "while")
    return line.after_gap or defined.keyword in ("def", "class") or (in_loop and line.keyword == "return")


def _has_clause(block: _Block, ahead: list[_Line]) -> bool:
    """Whether an `else` is still to come for this `if`."""
    following = next((line for line in ahead if line.opens_block), None)
    return block.header.keyword in ("if", "elif") and following is not None and following.keyword in ("else", "elif")


def _leaves_function(stack: list[_Block], ahead: list[_Line], module_names: set[str]) -> bool:
    block, line = stack[-1], ahead[0]
    if _return_is_to_come(ahead):
        return False
    if line.keyword in ("@", "def", "class"):
        return True
    owners = {name for outer in stack for name in _assigned(outer.header) if outer.header.keyword in ("def", "class")}
    if line.words & owners and "super" not in line.words:
        return True
    own = (line.words - _assigned(line)) & (block.names - module_names)
    return line.after_gap and not own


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
