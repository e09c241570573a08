"""Refuses, before any run, a draft whose result could come from something other than the project's behaviour."""

import ast
import re
import sys
from collections.abc import Iterator

from classifiers.data_files import load_data

_VERSION = re.compile(r"(?<![a-z])version|Version|VERSION")
_PROBES = ("hasattr", "getattr", "dir", "vars")


def objection_to(tree: ast.Module) -> str | None:
    """Completes "it ..."."""
    imported = imported_names(tree)
    switches = {node.targets[0] for node in ast.walk(tree) if isinstance(node, ast.Assign) and _is_a_switch(node)}
    return next((why for node in ast.walk(tree) for why in _objections(node, imported, switches)), None)


def imported_names(tree: ast.Module) -> dict[str, str]:
    """Each name that an import binds, with the dotted path that it stands for. A star is bound as `*`."""
    names = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                names[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            names |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    return names


def _is_a_switch(assignment: ast.Assign) -> bool:
    """Such as `torch.backends.cudnn.benchmark = True`."""
    return isinstance(assignment.value, ast.Constant) and isinstance(assignment.value.value, bool)


def _objections(node: ast.AST, imported: dict[str, str], switches: set[ast.expr]) -> Iterator[str]:
    rules = load_data(__file__, "screening")
    for path in _paths(node, imported):
        top, name, *_ = [*path.split("."), ""]
        if top in sys.stdlib_module_names and top not in rules["modules"]:
            yield f"imports `{top}`, which a draft may not use"
        if name and name not in rules["parts"].get(top, [name]) and not _VERSION.search(name):
            yield f"uses `{top}.{name}`, which a draft may not use"
    for name in _names(node):
        if _VERSION.search(name):
            yield "reads a version number"
        for rule in rules["refused"]:
            if name in rule["names"] or (isinstance(node, ast.Name) and name in rule["builtins"]):
                yield f"{rule['why']}, with `{name}`"
    if isinstance(node, ast.Attribute) and _root(node) in imported:
        if not (isinstance(node.ctx, ast.Load) or node in switches):
            yield f"changes the code that it should test, at `{ast.unparse(node)[:80]}`"
        if node.attr in rules["parts"]:
            yield f"reaches `{node.attr}` through another module"
    if isinstance(node, ast.Call) and _is_a_probe(node, imported):
        yield "asks which names exist, which only tells one release from another"


def _paths(node: ast.AST, imported: dict[str, str]) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in imported:
        return [f"{imported[node.value.id]}.{node.attr}"]
    return []


def _names(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Load()) | ast.Attribute(attr=name):
            return [name]
        case ast.alias(name=path) | ast.ImportFrom(module=str(path)):
            return path.split(".")
        case ast.Constant(value=str(text)):
            return re.findall(r"__\w+__", text)
    return []


def _is_a_probe(call: ast.Call, imported: dict[str, str]) -> bool:
    if not (isinstance(call.func, ast.Name) and call.func.id in _PROBES and call.args):
        return False
    subject, *name = call.args[:2]
    return _root(subject) in imported or not all(isinstance(each, ast.Constant) for each in name)


def _root(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
