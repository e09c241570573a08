"""Describes each value that a script prints, to recognise two ways of computing one thing."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from classifiers.projects.project import Project
from classifiers.projects.registry import main_project, project_named, references_for

_TRANSFORMS = {"jit", "vmap", "pmap", "compile", "checkpoint", "remat", "shard_map", "function"}
_PLUMBING = {"float", "int", "round", "repr", "str", "list", "array", "asarray", "tolist", "item", "ravel", "numpy"}
_PLUMBING |= {"block_until_ready", "device_get", "tensor", "flatten", "lower"} | _TRANSFORMS
_TRUSTED_WORDS = {"expected", "expect", "reference", "ref", "want", "exact", "true", "correct", "truth", "analytic"}
_TRUSTED_WORDS |= {"python", "manual", "loop", "numerical", "finite", "without", "no", "non", "plain"}
_TRUSTED_WORDS |= {"eager", "nojit", "unjitted", "cpu"}
_TESTED_WORDS = {"actual", "got", "jit", "jitted", "compiled", "gpu", "cuda", "vmap", "vmapped"}
_TESTED_WORDS |= {"result", "computed", "autodiff", "observed", "scan", "batched", "sharded"}
_SUBJECT = "subject"
_DIFFERENCE_CALLS = _PLUMBING | {"abs", "max", "norm", "mean", "sum", "amax", ""}
_CHECKS = {"allclose", "array_equal", "isclose", "array_equiv", "equal"}
_ABOUT_THE_SET_UP = re.compile(r"__version__|\.version\b|devices\(|default_backend|device_count|time\(|perf_counter")
_DEEPEST, _MOST_NODES = 3, 40


@dataclass(frozen=True)
class Shown:
    """One expression that the script prints."""

    calls: frozenset[str]
    """The functions that computed it."""
    ways: frozenset[str]
    """The transformations and reference libraries that those were reached through, and `_SUBJECT`."""
    inputs: frozenset[float]
    """The numbers that its arguments were made from."""
    label: int
    """1 where its label or name marks it as the reference, -1 as the value under test."""
    is_check: bool
    is_difference: bool

    @property
    def trust(self) -> tuple[int, bool, bool]:
        return self.label, _SUBJECT not in self.ways, not self.ways & _TRANSFORMS

    @property
    def is_reference(self) -> bool:
        """It is there to show what is right, by its label or because only another library computed it."""
        return self.label > 0 or (not self.label and bool(self.ways) and self.ways.isdisjoint({_SUBJECT, *_TRANSFORMS}))

    def is_twin_of(self, other: "Shown") -> bool:
        """The same thing, computed in two ways."""
        if self.is_check or other.is_check or self.is_difference or other.is_difference:
            return False
        if self.label * other.label < 0:
            return True
        same_work = bool(self.calls) and (self.calls, self.inputs) == (other.calls, other.inputs)
        return same_work and (self.ways != other.ways or self.label != other.label)


class Sides:
    """Tells the library under test from those that are there to show what is right."""

    def __init__(self, subject: Project | None) -> None:
        ours, theirs = [subject, project_named(subject.framework)] if subject else [], references_for(subject)
        self.ways = {module: module for module in ("math", "cmath", *(name for it in theirs for name in it.modules))}
        self.ways |= {module: _SUBJECT for project in ours for module in project.modules}
        self._trusted = _TRUSTED_WORDS.union(*(project.words for project in theirs))
        self._tested = _TESTED_WORDS.union(*(project.words for project in ours))

    def of_label(self, label: str) -> int:
        """1 where the words mark a value as the reference, -1 as the value under test."""
        is_code = "(" in label.partition("=")[0][-200:].strip("():")
        words = () if is_code else re.findall(r"[a-z]+", label.lower())
        return 1 if self._trusted.intersection(words) else -1 if self._tested.intersection(words) else 0


class Names:
    """Follows names back to imports and assignments."""

    def __init__(self, nodes: list[ast.stmt | ast.expr | ast.ExceptHandler]) -> None:
        self._modules: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        self._assigned: dict[str, list[ast.Assign]] = {}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    name = alias.asname or alias.name.split(".")[0]
                    self._modules[name] = (getattr(node, "module", None) or alias.name).split(".")[0]
                    self._originals[name] = alias.name.split(".")[-1]
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self._assigned.setdefault(node.targets[0].id, []).append(node)
        self.sides = Sides(main_project(self._modules.values()))

    def shown(self, call: ast.Call) -> Iterator[Shown]:
        label = ""
        for part in parts(call):
            if isinstance(part, str):
                label += part
            elif not _ABOUT_THE_SET_UP.search(ast.unparse(part)):
                yield from (self._describe(each, label) for each in _members(part))
                label = ""

    def _describe(self, node: ast.expr, label: str) -> Shown:
        calls: set[str] = set()
        ways: set[str] = set()
        core = self._trace(node, calls, ways, _DEEPEST)
        name = _result_name(node)
        text = ast.unparse(core)
        is_distance = bool(re.search(r"\b(?:abs|norm)\([^\n]{1,200} - ", text))
        tests = [type(each.ops[0]) for each in ast.walk(core) if isinstance(each, ast.Compare)]
        is_comparison = ast.Eq in tests or (is_distance and ast.Lt in tests)
        return Shown(
            calls=frozenset(calls - _PLUMBING),
            ways=frozenset(ways),
            inputs=frozenset(self._numbers(core.args if isinstance(core, ast.Call) else [], _DEEPEST)),
            label=self.sides.of_label(label) or self.sides.of_label("" if name in self._modules else name),
            is_check=bool(calls & _CHECKS) or (is_comparison and "where" not in calls),
            is_difference=is_distance and not tests and calls <= _DIFFERENCE_CALLS,
        )

    def _numbers(self, nodes: Sequence[ast.expr], depth: int) -> Iterator[float]:
        for node in islice((each for root in nodes for each in ast.walk(root)), _MOST_NODES):
            if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
                yield node.value
            elif isinstance(node, ast.Name) and depth and (value := self._value_of(node)):
                yield from self._numbers([value], depth - 1)

    def _value_of(self, name: ast.Name) -> ast.expr | None:
        return next(
            (each.value for each in reversed(self._assigned.get(name.id, [])) if each.lineno < name.lineno), None
        )

    def _trace(self, node: ast.expr, calls: set[str], ways: set[str], depth: int) -> ast.expr:
        """Notes the outermost work that gave this value, and returns the expression that did it."""
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            value = self._value_of(node) if depth else None
            return self._trace(value, calls, ways, depth - 1) if value else node
        if not isinstance(node, ast.Call):
            return node
        name = self._callee(node.func, calls, ways, depth)
        if name in _PLUMBING - _TRANSFORMS:
            is_method = isinstance(node.func, ast.Attribute) and not self._module_of(node.func)
            inner = node.func if is_method else node.args[0] if node.args else None
            return self._trace(inner, calls, ways, depth) if inner else node
        if name in _TRANSFORMS | {"grad"} and node.args:
            self._callee(node.args[0], calls, ways, depth)
        return node

    def _callee(self, node: ast.expr, calls: set[str], ways: set[str], depth: int) -> str:
        is_made = isinstance(node, ast.Call) or (isinstance(node, ast.Name) and node.id in self._assigned)
        if is_made and isinstance(self._trace(node, calls, ways, depth), ast.Call):
            return ""
        name = node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
        name = self._originals.get(name, name) if isinstance(node, ast.Name) else name
        module = self._module_of(node)
        calls.add(name)
        if name in _TRANSFORMS:
            ways.add(name)
        elif name not in _PLUMBING and module in self.sides.ways:
            ways.add(self.sides.ways[module])
        elif name not in _PLUMBING and isinstance(node, ast.Attribute) and not module:
            self._trace(node.value, calls, ways, depth)
        return name

    def _module_of(self, node: ast.expr) -> str:
        while isinstance(node, ast.Attribute):
            node = node.value
        return self._modules.get(node.id, "") if isinstance(node, ast.Name) else ""


def is_print(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "print"


def parts(call: ast.Call) -> Iterator[str | ast.expr]:
    for argument in call.args:
        for part in argument.values if isinstance(argument, ast.JoinedStr) else [argument]:
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                yield part.value + " "
            elif isinstance(part, ast.BinOp) and isinstance(part.left, ast.Constant) and isinstance(part.op, ast.Mult):
                continue  # A rule such as "-" * 40.
            else:
                yield part.value if isinstance(part, ast.FormattedValue) else part


def _members(node: ast.expr) -> list[ast.expr]:
    """A prompt echoes `a, b` as one tuple."""
    inner = node.args[0] if isinstance(node, ast.Call) and ast.unparse(node.func) == "repr" and node.args else node
    return inner.elts[:8] if isinstance(inner, ast.Tuple) and inner.elts else [node]


def _result_name(printed: ast.expr) -> str:
    """The name that a printed value comes from, as `ref` in `float(ref.sum())`."""
    while isinstance(printed, ast.Attribute | ast.Subscript | ast.Call):
        if not isinstance(printed, ast.Call):
            printed = printed.value
        elif isinstance(printed.func, ast.Name) and printed.func.id in _PLUMBING - _TRANSFORMS and printed.args:
            printed = printed.args[0]
        else:
            printed = printed.func
    return printed.id if isinstance(printed, ast.Name) else ""
