"""Picks, from all that a fragment lacks, what only its reporter can supply."""

import ast
import math
import random
import re

from classifiers.facts import UNDEFINED, Repro
from classifiers.repro.gaps import short, undefined_gap
from classifiers.repro.names import read_names
from classifiers.text.blocks import Document
from classifiers.text.lazy_regex import Pattern
from classifiers.text.python import parse

_MOST_NAMES = 50
_class_name = Pattern(r"[A-Z][A-Za-z0-9]*[a-z]")
# A size, a count or a place, for which any value will do.
_setting_name = Pattern(r"self$|[A-Z]+_[A-Z_]+$|(?:n|num|max|min)_|\w*_(?:name|path|dir|size)$")
# Inputs that a comment gives the shape of were left out on purpose: any of that shape will do.
_described_shape = Pattern(r"(?m)^\s*#[^\n]{0,60}\bshape\W{1,4}\d+, ?\d")
_call_gap = Pattern(r"a call to (\w+)")
# Python prints the source line of a frame or a warning beneath it.
_frame_or_warning = Pattern(r'File "[^\n]{1,300}", line \d|\wWarning: ')


def owed_gaps(repro: Repro, document: Document) -> tuple[str, ...]:
    """`repro.missing`, less what may be the library's own, what the issue holds, and what any value will do for."""
    tree = parse(repro.code or "")
    names = read_names(tree) if tree else None
    if not tree or not names:
        return repro.missing
    lines = document.text.split("\n")
    unowed = _decorators(tree) | _settings(tree) | _only_looked_at(tree)
    if _described_shape().search(repro.code or ""):
        unowed |= set(names.undefined)
    owed = [
        name
        for name in list(names.undefined)[:_MOST_NAMES]
        if short(name) == name and name not in unowed and not _may_be_a_librarys(name) and not _is_held(name, lines)
    ]
    others = [gap for gap in repro.missing if not gap.startswith(UNDEFINED)]
    if any(_needs_no_caller(gap, tree, document.title) for gap in others):
        return ()
    lacks_names = owed and len(others) < len(repro.missing)
    return (*others, undefined_gap(owed)) if lacks_names else tuple(others)


def _may_be_a_librarys(name: str) -> bool:
    """Only a run can tell, by asking the installed project."""
    return bool(_class_name().match(name)) or hasattr(math, name) or hasattr(random, name) or name in ("rand", "randn")


def _decorators(tree: ast.Module) -> set[str]:
    decorators = (each for node in ast.walk(tree) for each in getattr(node, "decorator_list", ()))
    return {re.split(r"[.(]", ast.unparse(each))[0] for each in decorators}


def _settings(tree: ast.Module) -> set[str]:
    """By their names, or by being only passed on as `dtype=dtype`."""
    nodes = list(ast.walk(tree))
    passed = {node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == ast.unparse(node.value)}
    uses = [node for node in nodes if isinstance(node, ast.Name)]
    data = {node.id for node in uses if node not in passed and not _setting_name().match(node.id)}
    return {node.id for node in uses} - data


def _only_looked_at(tree: ast.Module) -> set[str]:
    """Names that are only printed or counted, and so never reach the library."""
    nodes = list(ast.walk(tree))
    calls = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) in ("print", "len"))
    shown = {argument for call in calls for argument in call.args}
    uses = [node for node in nodes if isinstance(node, ast.Name)]
    return {node.id for node in uses} - {node.id for node in uses if node not in shown}


def _is_held(name: str, lines: list[str]) -> bool:
    """The issue defines it, if only in a comment, or has it only in source lines that Python printed."""
    word, definition = re.compile(rf"\b{name}\b"), re.compile(rf"[\s#>]*(?:def {name}\(|{name} = .*[^,\s]\s*$)")
    places = [number for number, line in enumerate(lines) if name in line and word.search(line)]
    is_printed = all(number and _frame_or_warning().search(lines[number - 1]) for number in places)
    return is_printed or any(definition.match(lines[number]) for number in places)


def _needs_no_caller(gap: str, tree: ast.Module, title: str) -> bool:
    """The function is an excerpt of a class, a test that lists its own inputs, or one that the title names."""
    called = _call_gap().match(gap)
    functions = (node for node in tree.body if called and isinstance(node, ast.FunctionDef) and node.name == called[1])
    return any(
        ast.unparse(node.args).startswith("self")
        or ("_" in node.name and node.name in title)
        or any("parametrize" in ast.unparse(it) for it in node.decorator_list)
        for node in functions
    )
