"""Makes a script print what a prompt or a notebook would have shown."""

import ast
from collections.abc import Collection, Iterator

from classifiers.data_files import load_data
from classifiers.projects.registry import gathered
from classifiers.repro.names import called_name, dotted_name

Answers = dict[int, bool | None]
"""By a statement's last line: whether a prompt echoed it, or None where output follows that is not clearly its own."""


def procedures(tree: ast.Module) -> set[str]:
    """The functions and methods here that return nothing, and other names for the well-known ones."""
    aliases = (alias for node in tree.body if isinstance(node, ast.ImportFrom) for alias in node.names)
    renamed = {alias.asname for alias in aliases if alias.asname and _is_effect_name(alias.name)}
    members = (member for node in tree.body for member in (node.body if isinstance(node, ast.ClassDef) else [node]))
    return renamed | {node.name for node in members if isinstance(node, ast.FunctionDef) and not _returns(node)}


def _returns(function: ast.FunctionDef) -> bool:
    pending: list[ast.AST] = list(function.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Return) and node.value:
            return True
        if not isinstance(node, ast.FunctionDef | ast.expr):
            pending.extend(ast.iter_child_nodes(node))
    return False


def with_echoes(code: str, tree: ast.Module, answers: Answers, quiet: Collection[str]) -> tuple[str, int]:
    """The code with `print(repr(...))` around each echoed expression, and how many there are."""
    lines = [line.encode() for line in code.split("\n")]
    echoed = list(_echoed(lines, tree, answers, quiet))
    for node in echoed:
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        start, end = node.col_offset, node.end_col_offset
        opening, closing = (b"(", b")") if isinstance(node.value, ast.Tuple) else (b"", b"")
        lines[last] = lines[last][:end] + closing + b"))" + lines[last][end:]
        lines[first] = lines[first][:start] + b"print(repr(" + opening + lines[first][start:]
    return b"\n".join(lines).decode(), len(echoed)


def _echoed(lines: list[bytes], tree: ast.Module, answers: Answers, quiet: Collection[str]) -> Iterator[ast.Expr]:
    """From the last statement to the first."""
    at_end = True
    for node in reversed(tree.body):
        if not isinstance(node, ast.Expr):
            at_end = False
            continue
        last = node.end_lineno or node.lineno
        rest = lines[last - 1][node.end_col_offset :].strip()
        if rest.startswith(b";") or _prints_nothing(node.value, quiet) or is_probe(node.value):
            continue
        if answers.get(last) is not None:
            shown = answers[last] and not (isinstance(node.value, ast.Call) and _prints_itself(node.value))
        elif isinstance(node.value, ast.Call):
            commented = rest.startswith(b"#") or b"".join(lines[last : last + 1]).startswith(b"#")
            shown = (at_end or commented or last in answers) and not _is_effect(node.value)
        else:
            shown = True
        if shown:
            yield node


def _prints_nothing(value: ast.expr, quiet: Collection[str]) -> bool:
    if isinstance(value, ast.Call):
        return called_name(value) in quiet
    return isinstance(value, ast.Constant | ast.Await | ast.Starred | ast.Yield | ast.YieldFrom)


def _prints_itself(call: ast.Call) -> bool:
    name = called_name(call)
    return name.startswith(("print", "show", "visualize_", "assert")) or name in ("pprint", "summary", "help")


def _is_effect(call: ast.Call) -> bool:
    name, dotted = called_name(call), dotted_name(call.func)
    if dotted.startswith(gathered("pure_calls")):
        return name.startswith(("set_print", "save"))
    if dotted.startswith(".") and name in ("add", "compile"):
        return False  # `x.at[0].add(1)` and `jit(f).lower(x).compile()` give values.
    return _is_effect_name(name) or dotted.startswith((*gathered("effect_calls"), "logging.", "logger."))


def _is_effect_name(name: str) -> bool:
    rules = load_data(__file__, "calls")
    in_place = name.endswith("_") and not name.endswith("__")
    return in_place or name in rules["effects"] or name.startswith(tuple(rules["effect_prefixes"]))


def is_probe(node: ast.AST) -> bool:
    """Whether it only asks for a version, whose answer differs between releases that behave the same."""
    probes = load_data(__file__, "calls")["probes"]
    if isinstance(node, ast.Call) and called_name(node) == "print":
        return any(isinstance(part, ast.Attribute) and part.attr in probes for part in ast.walk(node))
    asked = node.func if isinstance(node, ast.Call) else node
    return isinstance(asked, ast.Attribute | ast.Name) and any(part in probes for part in dotted_name(asked).split("."))
