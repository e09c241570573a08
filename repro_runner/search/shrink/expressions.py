"""Smaller scripts with fewer arguments, simpler expressions and smaller arrays. These change values."""

import ast
from collections.abc import Iterator

from repro_runner.search.shrink.tree import Change, names_read, render, replacing, slots

_SMALL_SIZES = (1, 2)
# Past this length, dropping a literal's items one at a time costs more runs than it is worth.
_SHORT_LIST = 8


def hoist_operands(tree: ast.Module) -> Iterator[str]:
    """An operand in place of the call or the operation around it."""
    for slot in slots(tree):
        for operand in _operands(slot.node):
            yield render(tree, replacing(slot, operand))


def drop_arguments(tree: ast.Module) -> Iterator[str]:
    """Without a decorator, an annotation, a keyword, a call's last argument, or the name given to a result."""
    for slot in slots(tree):
        is_last_argument = isinstance(slot.parent, ast.Call) and slot.node in slot.parent.args[-1:]
        if is_last_argument or slot.field in ("decorator_list", "keywords", "returns"):
            yield render(tree, replacing(slot))
        elif slot.field == "annotation" and isinstance(slot.parent, ast.arg):
            yield render(tree, (slot.parent, "annotation", None))
        elif isinstance(slot.node, ast.Assign):
            yield render(tree, replacing(slot, ast.Expr(slot.node.value)))


def drop_parameters(tree: ast.Module) -> Iterator[str]:
    """Without a parameter that its function never reads, and without the argument at each call."""
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef) and not function.args.defaults:
            calls = [call for call in ast.walk(tree) if isinstance(call, ast.Call) and _calls(call, function.name)]
            for index, parameter in enumerate(parameters := function.args.args):
                if parameter.arg not in names_read(function):
                    changes: list[Change] = [(function.args, "args", parameters[:index] + parameters[index + 1 :])]
                    for call in calls:
                        changes.append((call, "args", call.args[:index] + call.args[index + 1 :]))
                        changes.append(
                            (call, "keywords", [word for word in call.keywords if word.arg != parameter.arg])
                        )
                    yield render(tree, *changes)


def drop_items(tree: ast.Module) -> Iterator[str]:
    """Shorter shapes and literals."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Tuple | ast.List) and isinstance(node.ctx, ast.Load) and len(items := node.elts) > 1:
            shorter = [items[:1], items[: len(items) // 2], items[len(items) // 2 :]]
            if len(items) <= _SHORT_LIST:
                shorter += [items[:index] + items[index + 1 :] for index in range(len(items))]
            yield from (render(tree, (node, "elts", kept)) for kept in shorter)


def lower_sizes(tree: ast.Module) -> Iterator[str]:
    """Smaller whole numbers. Equal ones move together first, since shapes have to agree."""
    groups: dict[int, list[ast.Constant]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int and node.value > _SMALL_SIZES[-1]:
            groups.setdefault(node.value, []).append(node)
    for value, nodes in sorted(groups.items(), reverse=True):
        for group in [nodes, *([node] for node in nodes)] if 1 < len(nodes) <= _SHORT_LIST else [nodes]:
            for smaller in sorted({*_SMALL_SIZES, max(value // 16, 1), value // 2}):
                yield render(tree, *((node, "value", smaller) for node in group))


def _calls(call: ast.Call, name: str) -> bool:
    """`name(...)`, or `transform(name)(...)`."""
    return name in names_read(call.func) and not isinstance(call.func, ast.Attribute)


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(func=ast.Attribute(value=receiver)) if not isinstance(receiver, ast.Name | ast.Attribute):
            return [receiver]
        case ast.Call(func=ast.Attribute(value=ast.Name() as receiver), args=[]):
            return [receiver]
        case ast.Call():
            return [argument for argument in node.args if not isinstance(argument, ast.Starred | ast.Constant)]
        case ast.BinOp():
            return [node.left, node.right]
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.UnaryOp():
            return [node.operand]
        case ast.Subscript(ctx=ast.Load()):
            return [node.value]
    return []
