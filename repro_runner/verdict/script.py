"""What a script's own text says about how to read its run. Nothing here runs it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

_REFERENCES = {"numpy", "scipy", "math", "cmath", "mpmath", "torch", "tensorflow"}
_TRANSFORMS = {"jit", "vmap", "pmap", "compile", "checkpoint", "remat", "shard_map", "function"}
_PLUMBING = {"float", "int", "round", "repr", "str", "list", "array", "asarray", "tolist", "item", "ravel", "numpy"}
_PLUMBING |= {"block_until_ready", "device_get", "tensor", "flatten", "lower"} | _TRANSFORMS
_TRUSTED_WORDS = {"expected", "expect", "reference", "ref", "want", "exact", "true", "correct", "truth", "analytic"}
_TRUSTED_WORDS |= {"numpy", "np", "onp", "scipy", "sp", "osp", "torch", "pytorch", "eager", "nojit", "unjitted", "cpu"}
_TRUSTED_WORDS |= {"python", "manual", "loop", "numerical", "finite", "mpmath", "without", "no", "non", "plain"}
_TESTED_WORDS = {"actual", "got", "jax", "jnp", "jit", "jitted", "compiled", "gpu", "cuda", "vmap", "vmapped"}
_TESTED_WORDS |= {"result", "computed", "autodiff", "observed", "scan", "batched", "sharded"}
_CHECKS = {"allclose", "array_equal", "isclose", "array_equiv", "equal"}
_ABOUT_THE_SET_UP = re.compile(r"__version__|\.version\b|devices\(|default_backend|device_count|time\(|perf_counter")
_DEEPEST = 3


@dataclass(frozen=True)
class Shown:
    """One expression that the script prints."""

    calls: frozenset[str]
    """The functions that computed it."""
    ways: frozenset[str]
    """The libraries and transformations that those were reached through."""
    label: int
    """1 where its label or name marks it as the reference, -1 as the value under test."""
    is_check: bool
    is_difference: bool

    @property
    def trust(self) -> tuple[int, bool, bool]:
        return self.label, "jax" not in self.ways, not self.ways & _TRANSFORMS

    def is_twin_of(self, other: "Shown") -> bool:
        """The same thing, computed in two ways."""
        if self.is_check or other.is_check or self.is_difference or other.is_difference:
            return False
        if self.label * other.label < 0:
            return True
        same_work = bool(self.calls) and self.calls == other.calls
        return same_work and (self.ways != other.ways or self.label != other.label)


@dataclass(frozen=True)
class Print:
    shown: tuple[Shown, ...]


@dataclass(frozen=True)
class Handler:
    """An `except` that does not raise again, and so may hide a failure."""

    catches: frozenset[str]
    says: tuple[str, ...]
    """The fixed text that it prints."""

    @property
    def is_broad(self) -> bool:
        return not self.catches or bool(self.catches & {"Exception", "BaseException"})


@dataclass(frozen=True)
class Script:
    prints: tuple[Print, ...] = ()
    """Those that print a computed value, in the order of the text."""
    handlers: tuple[Handler, ...] = ()
    has_asserts: bool = False
    """It checks values by itself. Checks of a shape or a length do not count."""


@lru_cache(maxsize=16)
def read_script(code: str) -> Script:
    try:
        tree = ast.parse(code)
        nodes = sorted((n for n in ast.walk(tree) if isinstance(n, ast.stmt | ast.expr | ast.ExceptHandler)), key=_at)
        names = _Names(nodes)
        prints = (Print(tuple(names.shown(node))) for node in nodes if isinstance(node, ast.Call) and _is_print(node))
        return Script(
            prints=tuple(line for line in prints if line.shown),
            handlers=tuple(_handler(node) for node in nodes if isinstance(node, ast.ExceptHandler) and _hides(node)),
            has_asserts=any(_is_value_check(node) for node in nodes),
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Script()


class _Names:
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

    def shown(self, call: ast.Call) -> Iterator[Shown]:
        label = ""
        for part in _parts(call):
            if isinstance(part, str):
                label += part
            elif not _ABOUT_THE_SET_UP.search(ast.unparse(part)):
                yield self._describe(part, label)
                label = ""

    def _describe(self, node: ast.expr, label: str) -> Shown:
        calls: set[str] = set()
        ways: set[str] = set()
        core = self._trace(node, calls, ways, _DEEPEST)
        names = " ".join(each.id for each in ast.walk(node) if isinstance(each, ast.Name) and _is_result(each, node))
        text = ast.unparse(core)
        is_comparison = any(
            isinstance(each, ast.Compare) and isinstance(each.ops[0], ast.Eq) for each in ast.walk(core)
        )
        return Shown(
            calls=frozenset(calls - _PLUMBING),
            ways=frozenset(ways),
            label=_side(label) or _side(names),
            is_check=bool(calls & _CHECKS) or (is_comparison and "where" not in calls),
            is_difference=bool(re.search(r"\b(?:abs|norm)\([^\n]{1,200} - ", text)) and calls <= _DIFFERENCE_CALLS,
        )

    def _trace(self, node: ast.expr, calls: set[str], ways: set[str], depth: int) -> ast.expr:
        """Notes the outermost work that gave this value, and returns the expression that did it."""
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            earlier = [each for each in self._assigned.get(node.id, []) if each.lineno < node.lineno]
            return self._trace(earlier[-1].value, calls, ways, depth - 1) if earlier and depth else node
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
        elif name not in _PLUMBING and module in _REFERENCES | {"jax"}:
            ways.add(module)
        elif name not in _PLUMBING and isinstance(node, ast.Attribute) and not module:
            self._trace(node.value, calls, ways, depth)
        return name

    def _module_of(self, node: ast.expr) -> str:
        while isinstance(node, ast.Attribute):
            node = node.value
        return self._modules.get(node.id, "") if isinstance(node, ast.Name) else ""


_DIFFERENCE_CALLS = _PLUMBING | {"abs", "max", "norm", "mean", "sum", "amax", ""}


def _at(node: ast.stmt | ast.expr | ast.ExceptHandler) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _is_print(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "print"


def _parts(call: ast.Call) -> Iterator[str | ast.expr]:
    for argument in call.args:
        for part in argument.values if isinstance(argument, ast.JoinedStr) else [argument]:
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                yield part.value + " "
            elif isinstance(part, ast.BinOp) and isinstance(part.left, ast.Constant) and isinstance(part.op, ast.Mult):
                continue  # A rule such as "-" * 40.
            else:
                yield part.value if isinstance(part, ast.FormattedValue) else part


def _is_result(name: ast.Name, printed: ast.expr) -> bool:
    """Not a module or a function, and not an argument of the work itself."""
    while isinstance(printed, ast.Attribute | ast.Subscript | ast.Call):
        if not isinstance(printed, ast.Call):
            printed = printed.value
        elif isinstance(printed.func, ast.Name) and printed.func.id in _PLUMBING - _TRANSFORMS and printed.args:
            printed = printed.args[0]
        else:
            printed = printed.func
    return printed is name and name.id not in ("jax", "jnp", "np", "onp", "scipy", "sp", "torch", "jit")


def _side(label: str) -> int:
    words = set(re.findall(r"[a-z]+", label.lower())) if "(" not in label.partition("=")[0][-200:].strip("():") else ()
    return 1 if _TRUSTED_WORDS.intersection(words) else -1 if _TESTED_WORDS.intersection(words) else 0


def _hides(handler: ast.ExceptHandler) -> bool:
    return not any(isinstance(node, ast.Raise) for node in ast.walk(handler))


def _handler(handler: ast.ExceptHandler) -> Handler:
    types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type] if handler.type else []
    prints = (node for node in ast.walk(handler) if isinstance(node, ast.Call) and _is_print(node))
    texts = (part.strip() for call in prints for part in _parts(call) if isinstance(part, str))
    return Handler(
        catches=frozenset(ast.unparse(each).rpartition(".")[2] for each in types),
        says=tuple(text for text in texts if len(text) >= 4),
    )


def _is_value_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return not re.search(r"\blen\(|isinstance\(|\.ndim\b|devices|is not None", ast.unparse(node.test))
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2].startswith(
        ("assert", "check_grads")
    )
