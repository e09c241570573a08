"""Takes the model's own words out of its script: comments, docstrings, and the text of messages and prints.

They would be posted with it, and a symptom that the script only spells out would look like one that it shows.
"""

import ast
import io
import re
import tokenize
from collections.abc import Iterator

from classifiers.text.python import parse
from classifiers.text.spans import Edit, edited, end_of, start_of

_MESSAGE_KEYWORDS = ("msg", "err_msg", "message")
_LOGS = re.compile(r"(?i)\w*log\w*\.(?:debug|info|warning|error|critical|exception)")
_ASSERTS_OF_ONE = ("assertTrue", "assertFalse", "assertIsNone", "assertIsNotNone")
_ASSERTS_OF_TWO = re.compile(r"assert(?:\w*Equal|Is|IsNot|In|NotIn|Greater|Less|IsInstance)")


def silenced(script: str) -> str:
    """`script` must compile."""
    script = _without_comments(script)
    # The second round takes out the texts that only a message used.
    for _ in range(2):
        if not (tree := parse(script)):
            break
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        script = edited(script, [edit for node in ast.walk(tree) for edit in _edits(node, used)])
        script = re.sub(r"(?m)^[ \t]*\0[ \t]*$\n?", "", script).replace("\0", "pass")
    return script.strip("\n") + "\n"


def _without_comments(script: str) -> str:
    lines = script.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(script).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip() or "\0"
    return "\n".join(line for line in lines if line != "\0")


def _edits(node: ast.AST, used: set[str]) -> Iterator[Edit]:
    for body in (getattr(node, name, None) for name in ("body", "orelse", "finalbody")):
        if isinstance(body, list):
            idle = [each for each in body if _is_only_words(each) or _is_an_unused_text(each, used)]
            # NUL marks a line to drop. A block keeps one statement.
            for each in idle:
                yield start_of(each), end_of(each), "pass" if idle == body and each is body[0] else "\0"
    if isinstance(node, ast.Assert) and node.msg:
        yield start_of(node), end_of(node), ast.unparse(ast.Assert(node.test))
    elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call) and _name(node.exc) != "SystemExit":
        kept = [each for each in node.exc.args if _values(each) == [each]]
        quiet_error = ast.Call(node.exc.func, kept, []) if kept else node.exc.func
        yield start_of(node.exc), end_of(node.exc), ast.unparse(quiet_error)
    elif isinstance(node, ast.Call) and (quiet := _quiet_call(node)):
        yield start_of(node), end_of(node), ast.unparse(quiet)


def _quiet_call(call: ast.Call) -> ast.Call | None:
    name, values = _name(call), [value for each in call.args for value in _values(each)]
    if name in ("exit", "SystemExit", "fail") and values != call.args:
        return ast.Call(call.func, [] if name == "fail" else [ast.Constant(1)], [])
    if _prints(call) and values != call.args:
        return ast.Call(ast.Name("print"), values, [])
    keywords = [each for each in call.keywords if each.arg not in _MESSAGE_KEYWORDS]
    arguments = call.args[:1] if name in _ASSERTS_OF_ONE else call.args
    if _ASSERTS_OF_TWO.fullmatch(name):
        arguments = [*call.args[:2], *(each for each in call.args[2:] if _values(each) == [each])]
    is_changed = name.startswith("assert") and (arguments, keywords) != (call.args, call.keywords)
    return ast.Call(call.func, arguments, keywords) if is_changed else None


def _is_an_unused_text(statement: ast.AST, used: set[str]) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name not in used:
            return _values(value) != [value] and all(isinstance(each, ast.Name) for each in _values(value))
    return False


def _is_only_words(statement: ast.AST) -> bool:
    if not isinstance(statement, ast.Expr):
        return False
    value = statement.value
    said = value.args if isinstance(value, ast.Call) and _prints(value) else [value]
    return not any(map(_values, said))


def _values(node: ast.expr) -> list[ast.expr]:
    """What a piece of text is filled in with. Anything else is its own value."""
    nodes = list(ast.walk(node))
    has_text = any(isinstance(each, ast.Constant) and isinstance(each.value, str) for each in nodes)
    if has_text and not any(isinstance(each, ast.Name) for each in nodes):
        return []
    match node:
        case ast.JoinedStr(values=parts):
            return [each.value for each in parts if isinstance(each, ast.FormattedValue)]
        case ast.BinOp(left=left, right=right, op=ast.Add() | ast.Mod()) if _values(left) != [left]:
            return _values(left) + _values(right)
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str()), attr="format")):
            return [*node.args, *(each.value for each in node.keywords)]
        case ast.IfExp(test=test, body=body, orelse=other) if not _values(body) + _values(other):
            return [test]
    return [node]


def _prints(call: ast.Call) -> bool:
    name = ast.unparse(call.func)
    return name in ("print", "sys.stdout.write", "sys.stderr.write") or bool(_LOGS.fullmatch(name))


def _name(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]
