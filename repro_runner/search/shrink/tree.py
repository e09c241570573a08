"""Small tools for editing a syntax tree and seeing the result as text."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_SCRIPT_GLOBALS = frozenset({*dir(builtins), "__file__"})


@dataclass(frozen=True, slots=True)
class Slot:
    """A node's place in its parent."""

    parent: ast.AST
    field: str
    index: int | None
    node: ast.AST


Change = tuple[ast.AST, str, Any]
"""A node, one of its fields, and the field's new value."""


def slots(tree: ast.AST) -> Iterator[Slot]:
    """Every node below the root, outermost first."""
    for parent in ast.walk(tree):
        for field, value in ast.iter_fields(parent):
            if isinstance(value, ast.AST):
                yield Slot(parent, field, None, value)
            elif isinstance(value, list):
                yield from (Slot(parent, field, i, item) for i, item in enumerate(value) if isinstance(item, ast.AST))


def replacing(slot: Slot, *nodes: ast.AST) -> Change:
    """Puts these nodes, or none, in the slot's place."""
    if slot.index is None:
        return slot.parent, slot.field, nodes[0] if nodes else None
    siblings = getattr(slot.parent, slot.field)
    items = [*siblings[: slot.index], *nodes, *siblings[slot.index + 1 :]]
    needs_statement = slot.field == "body" and not isinstance(slot.parent, ast.Module)
    return slot.parent, slot.field, items or ([ast.Pass()] if needs_statement else [])


def render(tree: ast.AST, *changes: Change) -> str:
    """The script with these changes. The tree is left as it was."""
    before = [(node, field, getattr(node, field)) for node, field, _ in changes]
    try:
        for node, field, value in changes:
            setattr(node, field, value)
        return ast.unparse(tree) + "\n"
    finally:
        for node, field, value in reversed(before):
            setattr(node, field, value)


def names_read(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)}


def names_bound(node: ast.AST, *, nested: bool = False) -> set[str]:
    """The names that a statement binds in its own scope, or with `nested` in any."""
    match node:
        case ast.Name(ctx=ast.Store()):
            return {node.id}
        case ast.alias():
            return {(node.asname or node.name).partition(".")[0]}
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if not nested:
            return {node.name}
    own = {name for field in ("name", "arg", "rest") if isinstance(name := getattr(node, field, None), str)}
    if isinstance(node, ast.keyword):
        own = set()
    return own.union(*(names_bound(child, nested=nested) for child in ast.iter_child_nodes(node)))


def unbound_names(tree: ast.AST) -> set[str]:
    return names_read(tree) - names_bound(tree, nested=True) - _SCRIPT_GLOBALS
