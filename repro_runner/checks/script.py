"""What a script's own text says about how to read its run. Nothing here runs it."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache

from repro_runner.checks.values.prints import Names, Shown, Sides, is_print, parts

_MOST_PRINTS = 60
_EXITS_EITHER_WAY = re.compile(r"(?s)exit\(0\).*exit\(1\)|exit\(1\).*exit\(0\)|(?i:exit)\([01] if ")
_SURROUNDINGS = re.compile(
    r"environ(?:\.get\(|\[[^\]\n]{1,80}\](?! *\+?=[^=]))|\bgetenv\(|\bargv\b|argparse|\b(?:absl|click|typer|fire)\b"
    r"|\bstdin\b|\binput\(|terminal_size|isatty|\bcurses\b|subprocess|os\.(?:system|popen|getlogin)|shutil\.which"
)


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
    sides: Sides
    prints: tuple[Print, ...] = ()
    """Those that print a computed value, in the order of the text."""
    handlers: tuple[Handler, ...] = ()
    has_asserts: bool = False
    """It checks values by itself. Checks of a type or a length do not count."""
    is_a_test: bool = False
    """It ends by asserting that two things agree, so that running to the end means right values."""
    exits_either_way: bool = False
    """It ends by choosing between two exit codes."""
    only_imports: bool = False
    """It imports whole packages and no more, which fails only where an installation is broken."""
    leans_on_surroundings: bool = False
    """It reads a variable, an argument, its input or the terminal, or starts a program."""
    texts: tuple[str, ...] = ()
    """Its string literals."""


@lru_cache(maxsize=16)
def read_script(code: str) -> Script:
    try:
        walked = ast.walk(ast.parse(code))
        nodes = sorted((node for node in walked if isinstance(node, ast.stmt | ast.expr | ast.ExceptHandler)), key=_at)
        names = Names(nodes)
        calls = [node for node in nodes if isinstance(node, ast.Call) and is_print(node)][:_MOST_PRINTS]
        prints = {_at(call): shown for call in calls if (shown := tuple(names.shown(call)))}
        checks = [node for node in nodes if _is_value_check(node)]
        return Script(
            sides=names.sides,
            prints=tuple(map(Print, prints.values())),
            handlers=tuple(_handler(node) for node in nodes if isinstance(node, ast.ExceptHandler) and _hides(node)),
            has_asserts=bool(checks),
            is_a_test=bool(checks) and _at(checks[-1]) > max(prints, default=(0, 0)) and _asserts_agreement(checks[-1]),
            exits_either_way=bool(_EXITS_EITHER_WAY.search(code[-300:])),
            only_imports=all(isinstance(node, ast.Import) for node in nodes),
            leans_on_surroundings=bool(_SURROUNDINGS.search(code)),
            texts=tuple(it.value for it in nodes if isinstance(it, ast.Constant) and isinstance(it.value, str)),
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Script(Sides(None))


def _at(node: ast.stmt | ast.expr | ast.ExceptHandler) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _hides(handler: ast.ExceptHandler) -> bool:
    return not any(isinstance(node, ast.Raise) for node in ast.walk(handler))


def _handler(handler: ast.ExceptHandler) -> Handler:
    types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type] if handler.type else []
    prints = (node for node in ast.walk(handler) if isinstance(node, ast.Call) and is_print(node))
    texts = (part.strip() for call in prints for part in parts(call) if isinstance(part, str))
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


def _asserts_agreement(check: ast.AST) -> bool:
    """`assert a != b` and `assert isnan(x)` may be there to show the fault, and then pass because of it."""
    text = ast.unparse(check.test if isinstance(check, ast.Assert) else check)
    return not re.search(r"^not |!=|^[\w.]{0,20}isnan|assert_raises", text) or bool(
        re.match(r"not [\w.(]{0,40}isnan", text)
    )
