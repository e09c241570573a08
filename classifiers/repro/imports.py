"""Supplies the imports that everyone knows, from standard_imports.toml and the projects' profiles."""

import ast
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from classifiers.data_files import load_data
from classifiers.projects.registry import all_projects, frameworks, project_named
from classifiers.repro.names import Names
from classifiers.text.lazy_regex import Pattern
from classifiers.text.python import parse

_FULL_NAME = Pattern(r"(?<![\w./])((?:[a-z][a-z0-9_]{0,40}+\.){1,6}+)([A-Za-z]\w{2,60}+)(?!\.\w)")


@cache
def import_tables() -> list[Mapping[str, Any]]:
    """The imports that hold in any script."""
    return [load_data(__file__, "standard_imports"), *(each.imports for each in all_projects() if each.imports)]


@cache
def known_modules() -> frozenset[str]:
    """The modules that a script may use without importing them."""
    allowed = (module for project in all_projects() if project.is_allowed for module in project.modules)
    return frozenset({*import_tables()[0]["modules"], *allowed})


def framework_of(names: Collection[str], text: str) -> str | None:
    """The framework that the script uses, or else the one that the issue names."""
    candidates = [each for each in dict.fromkeys((*frameworks(), *all_projects())) if "in_context" in each.imports]
    used = (each.name for each in candidates if any(sign in names for sign in each.imports["in_context"]["signs"]))
    return next(used, None) or next((each.name for each in candidates if each.name in text.lower()), None)


def obvious_import(name: str, attributes: Collection[str], framework: str | None) -> str | None:
    """The statement that defines `name`, of which the script takes these attributes."""
    tables = [project_named(framework).imports["in_context"] if framework else {}, *import_tables()]
    for table in tables:
        homonym = table.get("homonyms", {}).get(name)
        if homonym and attributes and set(attributes) <= set(homonym["attributes"]):
            return str(homonym["statement"])
    for table in tables:
        if statement := table.get("aliases" if attributes else "names", {}).get(name):
            return str(statement)
        for module, members in table.get("members", {}).items():
            if name in members:
                return f"from {module} import {name}"
    return f"import {name}" if attributes and name in known_modules() else None


def spelled_out_imports(names: Collection[str], text: str) -> dict[str, str]:
    """Imports for the names that the issue also gives in full, as in "`jax.lax.while_loop` hangs"."""
    # A plain word such as `model` or `loss` is more likely the reporter's own.
    distinct = {name for name in names if ("_" in name or not name[1:].islower()) and f".{name}" in text}
    homes: dict[str, set[str]] = {}
    for path, name in _FULL_NAME().findall(text) if distinct else ():
        if name in distinct and path.partition(".")[0] in known_modules():
            homes.setdefault(name, set()).add(path.removesuffix("."))
    return {name: f"from {modules.pop()} import {name}" for name, modules in homes.items() if len(modules) == 1}


def with_imports(code: str, tree: ast.Module, names: Names, statements: Mapping[str, str]) -> str:
    """Adds each name's statement as late as the opening lines allow, since some variables are read on import."""
    lines = code.split("\n")
    body_start = next((_first_line(node) for node in tree.body if not _is_preamble(node)), len(lines) + 1)
    added: dict[int, list[str]] = {}
    for name, statement in statements.items():
        first_use = names.undefined.get(name, body_start)
        place = max((start for node in tree.body if (start := _first_line(node)) <= first_use), default=1)
        added.setdefault(_after_code(lines, tree, min(place, body_start)), []).append(statement)
    for index in sorted(added, reverse=True):
        gap = [""] if index < len(lines) and lines[index].strip() and not lines[index].startswith("import ") else []
        lines[index:index] = [*sorted(set(added[index]), key=lambda text: (text.startswith("from"), text)), *gap]
    return "\n".join(lines)


def with_opening(code: str, lines: str) -> str:
    """Puts lines first, but for `from __future__`, which Python allows nowhere else."""
    body = tree.body if (tree := parse(code)) else []
    futures = (node for node in body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    place = max((node.end_lineno or 0 for node in futures), default=0)
    rows = code.split("\n")
    return "\n".join([*rows[:place], lines, *rows[place:]])


def _first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def _after_code(lines: list[str], tree: ast.Module, line: int) -> int:
    """The index after the last statement above `line`, so that a comment stays with the code that it describes."""
    ends = [node.end_lineno for node in tree.body if node.end_lineno and node.end_lineno < line]
    header_ends = [index + 1 for index, text in enumerate(lines[: line - 1]) if text.startswith(("#!", "# ///"))]
    return max(ends or header_ends or [0])


def _is_preamble(node: ast.stmt) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return True
        case ast.Assign(targets=[ast.Subscript(value=ast.Attribute(attr="environ"))]):
            return True
    return False
