"""The names that a piece of code defines, uses and lacks."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

_DECLARATIONS = (ast.Global, ast.Nonlocal)


@dataclass(slots=True)
class Names:
    defined: set[str] = field(default_factory=set)
    """At the top level, imports included."""
    imported: dict[str, str] = field(default_factory=dict)
    """Each imported name's statement."""
    undefined: dict[str, int] = field(default_factory=dict)
    """The line on which each is first used."""
    used: set[str] = field(default_factory=set)
    attributes: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """`jnp.ones` puts `ones` under `jnp`."""
    modules: set[str] = field(default_factory=set)
    """Top-level modules. A relative import keeps its dot."""
    calls: list[ast.Call] = field(default_factory=list)
    has_star_import: bool = False

    @property
    def created(self) -> set[str]:
        """The top-level names that are not imports."""
        return self.defined - self.imported.keys()


def read_names(tree: ast.Module) -> Names | None:
    """None for code that is nested too deeply to follow."""
    from pyflakes import checker, messages

    from classifiers.repro.checker import Checker

    names = Names()
    written, declared = set(), set()
    for node in _nodes(tree):
        if isinstance(node, ast.Name):
            written.add((node.id, node.lineno))
            if isinstance(node.ctx, ast.Load):
                names.used.add(node.id)
        elif isinstance(node, _DECLARATIONS):
            declared.update(node.names)
        else:
            _note(node, names)
    try:
        checked = Checker(tree, declared.union(name for name, _ in written))
    except RecursionError:
        return None
    for name, binding in checked.deadScopes[-1].items():
        if not isinstance(binding, checker.Builtin):
            names.defined.add(name)
            if isinstance(binding, checker.Importation):
                names.imported[name] = binding.source_statement
    for message in sorted(checked.messages, key=lambda message: message.lineno):
        is_undefined = isinstance(message, messages.UndefinedName | messages.ImportStarUsage)
        if is_undefined and (message.message_args[0], message.lineno) in written:
            names.undefined.setdefault(message.message_args[0], message.lineno)
    checked.close()
    return names


def _nodes(tree: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, but faster, by not opening names and constants."""
    nodes = [tree]
    for node in nodes:
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            for name in node._fields:
                value = getattr(node, name)
                if type(value) is list:
                    nodes += [item for item in value if isinstance(item, ast.AST)]
                elif isinstance(value, ast.AST):
                    nodes.append(value)
    return nodes


def _note(node: ast.AST, names: Names) -> None:
    if isinstance(node, ast.Attribute):
        if isinstance(node.value, ast.Name):
            names.attributes[node.value.id].add(node.attr)
    elif isinstance(node, ast.Call):
        names.calls.append(node)
    elif isinstance(node, ast.Import):
        names.modules.update(alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        names.modules.add("." * node.level + (node.module or "").partition(".")[0])
        names.has_star_import |= node.names[0].name == "*"


def dotted_name(node: ast.expr) -> str:
    """`a.b.c` for that expression. A call or a subscript on the way leaves its part empty: `.c`."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id if isinstance(node, ast.Name) else "", *reversed(parts)])


def called_name(call: ast.Call) -> str:
    """The last part of the name that is called."""
    return call.func.attr if isinstance(call.func, ast.Attribute) else dotted_name(call.func)
