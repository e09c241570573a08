"""Says what a script lacks: a call, a name, a file, an argument or the reporter's own module."""

import ast
import sys
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from classifiers.data_files import load_data
from classifiers.facts import UNDEFINED
from classifiers.repro.echo import is_probe
from classifiers.repro.imports import known_modules
from classifiers.repro.names import Names, called_name, dotted_name
from classifiers.text.lazy_regex import Pattern

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_PLACEHOLDER_MODULE = Pattern(r"\.|(?:my|your|our)_?(?:mod|lib|pack|pkg|proj|code|util|data|net)|(?:my|your)_")
_TEST_NAME = Pattern(r"test|repro|main$|(?:\w{1,40}_)?(?:bug|issue|example|demo|mwe)")
_MAX_CHECKED, _MAX_TESTS, _MAX_NAMES = 50, 5, 6
_PATH_ARGUMENTS = ("file", "fname", "filename", "filepath", "path", "model_path", "f", "directory", "saved_model_dir")


def does_something(body: Sequence[ast.stmt]) -> bool:
    """Whether the top level goes beyond imports, definitions, constants and questions about versions."""
    return any(_acts(node) for node in body)


def shows_something(body: Sequence[ast.stmt]) -> bool:
    """Whether the top level does more than assign."""
    return any(_acts(node) for node in body if not isinstance(node, ast.Assign | ast.AnnAssign))


def _acts(node: ast.stmt) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom | _Definition):
        return False
    if isinstance(node, ast.Expr) and (is_probe(node.value) or _prepares(node)):
        return False
    if isinstance(getattr(node, "value", None), ast.Call):
        return True
    return any(isinstance(part, ast.Call | ast.Assert | ast.Raise) for part in ast.walk(node)) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Attribute | ast.Subscript | ast.BinOp | ast.Compare)
    )


def missing_call(body: Sequence[ast.stmt], names: Names) -> str | None:
    """Names the function that nobody calls, if the script does nothing but prepare for it."""
    unused = [node for node in body if isinstance(node, _Definition) and node.name not in names.used]
    unused = [node for node in unused if node.name != "_" and not _is_registered(node)]
    if not unused or any(dotted_name(call.func).endswith(("test.main", "run_tests")) for call in names.calls):
        return None
    last = unused[-1]
    defined = {node.name for node in body if isinstance(node, _Definition)}
    if shows_something([node for node in body if node.lineno > last.lineno]):
        return None
    if any(_acts(node) and not defined.isdisjoint(_names_in(node)) for node in body):
        return None
    if isinstance(last, ast.ClassDef):
        return f"code that uses {short(last.name)}"
    return f"a call to {short(last.name)}" + (", with inputs" if last.args.args or last.args.posonlyargs else "")


def lone_calls(body: Sequence[ast.stmt], names: Names) -> list[str]:
    """Calls of the tests that the script only defines, where they take no arguments."""
    functions = (node for node in body if isinstance(node, ast.FunctionDef) and node.name not in names.used)
    tests = [node for node in functions if _TEST_NAME().match(node.name) and not ast.unparse(node.args)]
    return [f"{node.name}()" for node in tests[:_MAX_TESTS]] if tests and missing_call(body, names) else []


def _is_registered(node: _Definition) -> bool:
    """`@f.defjvp` and its kin hand the function to a library, which calls it."""
    decorators = (item.func if isinstance(item, ast.Call) else item for item in node.decorator_list)
    return any(dotted_name(item).rpartition(".")[2].startswith(("def", "register")) for item in decorators)


def _prepares(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        name = called_name(node.value)
        return name in load_data(__file__, "calls")["setup"] or name.startswith(("defvjp", "defjvp", "def_"))
    return False


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def missing_inputs(
    tree: ast.Module, names: Names, code: str, issue_text: str, pasted: Collection[str]
) -> Iterator[str]:
    for module in sorted(names.modules)[:_MAX_CHECKED]:
        if _is_local(module, issue_text):
            yield f"the code that it imports from {short(module)}"
    for path in _files_read(tree, names.calls):
        if path not in pasted:
            yield f"generated data in place of {'the download' if '://' in path else 'the file'} {short(path)}"
    if ("sys.argv[1]" in code and "len(sys.argv)" not in code) or any(map(_is_required_argument, names.calls)):
        yield "fixed values in place of the command-line arguments"
    if "input" not in names.defined and "input" in names.used and any(map(_asks_for_input, names.calls)):
        yield "fixed values in place of `input()`"
    if "..." in code and any(map(_is_elided, ast.walk(tree))):
        yield "the code that `...` stands for"


def _asks_for_input(call: ast.Call) -> bool:
    return dotted_name(call.func) == "input"


def _is_local(module: str, issue_text: str) -> bool:
    if module in load_data(__file__, "calls")["local_modules"] or _PLACEHOLDER_MODULE().match(module):
        return True
    if module in sys.stdlib_module_names or module in known_modules():
        return False
    return any(f"{before}{module}.py{after}" in issue_text + "\n" for before in " `*\n" for after in " `*:\n")


def _files_read(tree: ast.Module, calls: Sequence[ast.Call]) -> list[str]:
    readers = dict.fromkeys(call for call in calls if _reads_file(call))
    if not readers:
        return []
    constants = _constants(tree)
    read = dict.fromkeys(path for call in readers if (path := _path_given(call, constants)))
    # Any other call that is given the path, or a folder above it, may be the one that writes it.
    others = (call for call in calls if call not in readers and called_name(call) not in ("print", "exists", "join"))
    given = (_text_of(value, constants) for call in others for value in _arguments(call))
    written = ("/proc/", "/dev/", "/sys/", *(text.removeprefix("./") for text in given if text and len(text) > 2))
    return [path for path in islice(read, _MAX_CHECKED) if not path.removeprefix("./").startswith(written)]


def _reads_file(call: ast.Call) -> bool:
    rules = load_data(__file__, "calls")
    name = called_name(call)
    if name == "load":
        return dotted_name(call.func).endswith(tuple(rules["loaders"]))
    return name in rules["readers"] and not _opens_to_write(call)


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _constants(tree: ast.Module) -> dict[str, str]:
    return {
        node.targets[0].id: node.value.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    }


def _path_given(call: ast.Call, constants: dict[str, str]) -> str | None:
    given = call.args[:1] or [keyword.value for keyword in call.keywords if keyword.arg in _PATH_ARGUMENTS]
    return _text_of(given[0], constants) if given else None


def _text_of(node: ast.expr, constants: dict[str, str]) -> str | None:
    if isinstance(node, ast.Name):
        return constants.get(node.id)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _opens_to_write(call: ast.Call) -> bool:
    modes = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    return any((_text_of(mode, {}) or "").startswith(("w", "a", "x")) for mode in modes)


def _is_required_argument(call: ast.Call) -> bool:
    if called_name(call) != "add_argument" or not call.args:
        return False
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    if (_text_of(call.args[0], {}) or "-").startswith("-"):
        return getattr(options.get("required"), "value", False) is True
    return "nargs" not in options


def _is_elided(node: ast.AST) -> bool:
    values: list[ast.expr] = []
    if isinstance(node, ast.Assign):
        values = [node.value]
    elif isinstance(node, ast.Call) and "einsum" not in called_name(node):
        values = _arguments(node)
    elif isinstance(node, ast.List):
        values = node.elts
    return any(isinstance(value, ast.Constant) and value.value is ... for value in values)


def undefined_gap(names: Sequence[str]) -> str:
    listed = ", ".join(map(short, names[:_MAX_NAMES]))
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    return f"{UNDEFINED}{'s' if len(names) > 1 else ''} of {listed}{more}"


def short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 80 else text[:77] + "..."
