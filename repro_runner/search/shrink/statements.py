"""Smaller scripts with whole statements gone. None of these changes a value that is left."""

import ast
from collections import Counter
from collections.abc import Iterator

from repro_runner.search.shrink.tree import Slot, names_bound, names_read, render, replacing, slots

_READABLE_WIDTH = 100
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)


def drop_unused(tree: ast.Module) -> Iterator[str]:
    """Everything that no effect depends on, at once."""
    effects = {index for index, statement in enumerate(tree.body) if not _only_defines(statement)}
    yield _keeping(tree, _with_needs(tree.body, effects or {len(tree.body) - 1}))


def drop_chunks(tree: ast.Module) -> Iterator[str]:
    """Halves, then quarters, down to single statements, each with what would be left dangling."""
    body = tree.body
    read = names_read(tree)
    roots = [i for i, statement in enumerate(body) if not (_only_defines(statement) and names_bound(statement) & read)]
    size = len(roots)
    while size > 1:
        size = (size + 1) // 2
        for start in range(0, len(roots), size):
            yield _keeping(tree, _with_needs(body, set(roots) - set(roots[start : start + size])))


def drop_each(tree: ast.Module) -> Iterator[str]:
    """One statement or imported name at a time, at any depth."""
    for slot in slots(tree):
        several_names = isinstance(slot.node, ast.alias) and len(getattr(slot.parent, slot.field)) > 1
        if several_names or (isinstance(slot.node, ast.stmt) and not isinstance(slot.node, ast.Pass)):
            yield render(tree, replacing(slot))


def unwrap_blocks(tree: ast.Module) -> Iterator[str]:
    """A block's body in place of the block."""
    for slot in slots(tree):
        match slot.node:
            case ast.If() | ast.For() | ast.While() | ast.Try():
                for body in filter(None, (slot.node.body, slot.node.orelse)):
                    yield render(tree, replacing(slot, *body))
            case ast.With():
                yield render(tree, replacing(slot, *slot.node.body))


def inline_single_uses(tree: ast.Module) -> Iterator[str]:
    """A value in place of the name that is set once and read once, while the line stays readable."""
    uses = {slot.node.id: slot for slot in slots(tree) if isinstance(slot.node, ast.Name) and _is_read(slot.node)}
    counts = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    widest = max(_READABLE_WIDTH, *map(len, render(tree).splitlines()))
    for slot in slots(tree):
        name, value = _named_value(slot)
        mentions = 1 if isinstance(slot.node, ast.FunctionDef) else 2
        if value is not None and name in uses and counts[name] == mentions:
            script = render(tree, replacing(uses[name], value), replacing(slot))
            if max(map(len, script.splitlines())) <= widest:
                yield script


def _is_read(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Load)


def _named_value(slot: Slot) -> tuple[str, ast.expr | None]:
    match slot.node:
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name not in names_read(value):
            return name, value
        case ast.FunctionDef(name=name, args=args, body=[ast.Return(value=ast.expr() as value)], decorator_list=[]):
            annotated = any(isinstance(node, ast.arg) and node.annotation for node in ast.walk(args))
            if not annotated and name not in names_read(slot.node):
                return name, ast.Lambda(args, value)
    return "", None


def _only_defines(statement: ast.stmt) -> bool:
    return isinstance(statement, _DEFINITIONS) and bool(names_bound(statement) - {"*"})


def _with_needs(body: list[ast.stmt], kept: set[int]) -> set[int]:
    """These statements, and every statement that binds a name which they read."""
    binders: dict[str, list[int]] = {}
    for index, statement in enumerate(body):
        for name in names_bound(statement):
            binders.setdefault(name, []).append(index)
    kept, pending = set(kept), list(kept)
    while pending:
        needed = {index for name in names_read(body[pending.pop()]) for index in binders.get(name, ())} - kept
        kept |= needed
        pending += needed
    return kept


def _keeping(tree: ast.Module, kept: set[int]) -> str:
    return render(tree, (tree, "body", [statement for index, statement in enumerate(tree.body) if index in kept]))
