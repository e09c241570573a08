"""Restores indentation that was lost in pasting. Only the white space at the start of lines changes."""

from dataclasses import dataclass

from classifiers.text.python import indent_of, statement_end

_JUMPS = ("return", "raise", "break", "continue", "pass")
_CLAUSES = ("else:", "elif ", "except", "finally:")
_DEFINITIONS = ("def ", "class ", "@", "if __name__")
_MAX_DEPTH = 20


@dataclass(frozen=True, slots=True)
class _Block:
    header: str
    """As pasted."""
    indent: int
    """Of its first statement, as pasted."""

    @property
    def is_lost(self) -> bool:
        return self.indent <= indent_of(self.header)


def restore_indentation(source: str) -> str:
    """A block whose end left no trace ends after a jump such as `return`, at a blank line, or at a definition."""
    rows = source.expandtabs(4).split("\n")
    stack: list[_Block] = []
    previous, opens_block, start, index = "", False, 0, 0
    while index < len(rows):
        row = rows[index]
        if not row.strip() or row.lstrip().startswith("#"):
            index += 1
            continue
        above = [each.strip() for each in rows[start:index]]
        if opens_block and len(stack) < _MAX_DEPTH:
            stack.append(_Block(previous, indent_of(row)))
        elif not previous.lstrip().startswith("@"):
            _close_blocks(stack, row, after_jump=previous.strip().partition(" ")[0] in _JUMPS, after_gap="" in above)
        end, statement = statement_end(rows, index)
        margin = "    " * len(stack)
        rows[start:end] = [each and margin + each for each in above] + _shifted(rows[index:end], margin)
        previous, opens_block, start, index = row, statement.opens_block, end, end
    return "\n".join(rows)


def _shifted(statement: list[str], margin: str) -> list[str]:
    if any('"""' in row or "'''" in row for row in statement):
        return [margin + statement[0].lstrip(), *statement[1:]]  # White space inside a string is data.
    return [margin + row[min(indent_of(statement[0]), indent_of(row)) :] for row in statement]


def _close_blocks(stack: list[_Block], row: str, *, after_jump: bool, after_gap: bool) -> None:
    text, indent = row.lstrip(), indent_of(row)
    while stack and indent < stack[-1].indent and (stack[-1].is_lost or indent <= indent_of(stack[-1].header)):
        stack.pop()
        after_jump = False
    ends_loop = bool(stack) and stack[-1].header.lstrip().startswith(("for ", "while ")) and text.startswith("return")
    if stack and stack[-1].is_lost and (after_jump or ends_loop or text.startswith(_CLAUSES)):
        stack.pop()
    if (after_gap and not text.startswith(_CLAUSES)) or text.startswith(_DEFINITIONS):
        is_method = text.startswith("def ") and "(self" in text
        while stack and stack[-1].is_lost and not (is_method and stack[-1].header.lstrip().startswith("class ")):
            stack.pop()
