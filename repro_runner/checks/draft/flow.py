"""What a statement of a draft depends on. It goes by names, and errs towards depending."""

import ast
import builtins
from collections.abc import Collection, Iterable, Iterator

from classifiers.drafts.screening import imported_names

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_TELLING_LETTERS = 5
_COMPARISONS = ("assert", "allclose", "isclose", "array_equal", "array_equiv", "equals", "identical")


class Flow:
    def __init__(self, tree: ast.Module, project: Collection[str], reached: Collection[int]) -> None:
        """`project` holds its top-level modules, and `reached` the lines that a run came to."""
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self._reached = set(reached)
        self._statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        self._imported = imported_names(tree)
        self._ours = {name for name, path in self._imported.items() if path.partition(".")[0] in project}
        self._sources: dict[str, list[ast.AST]] = {}
        for statement in self._statements:
            # A flag that was not set tells of the condition that kept it from being set.
            inputs = self._inputs(statement) if self.is_reached(statement) else self._conditions(statement)
            for name in self._changed_by(statement) if inputs else ():
                self._sources.setdefault(name, []).extend(inputs)
        if "*" in self._ours:
            self._ours |= _names([tree]) - self._sources.keys() - self._imported.keys() - set(dir(builtins))

    def statement_at(self, line: int) -> ast.stmt | None:
        """The innermost."""
        found = [each for each in self._statements if each.lineno <= line <= (each.end_lineno or 0)]
        return found[-1] if found else None

    def is_reached(self, statement: ast.stmt) -> bool:
        return not self._reached.isdisjoint(range(statement.lineno, (statement.end_lineno or 0) + 1))

    def decider(self, statement: ast.stmt) -> ast.stmt:
        """The statement itself. For one that fails whenever it is reached, the `if` or `try` that let it be."""
        if not isinstance(statement, ast.Raise) and self.uses_project([statement]):
            return statement
        siblings = ast.iter_child_nodes(self._parents[statement])
        earlier = [
            it for it in siblings if isinstance(it, ast.stmt) and it.lineno < statement.lineno and _may_leave(it)
        ]
        found = (each for each in (*self._around(statement), *earlier[::-1]) if isinstance(each, ast.If | ast.Try))
        return next((each for each in found if self.uses_project(deciding(each))), statement)

    def is_a_lone_call(self, statement: ast.stmt) -> bool:
        """Of the project, so that an error with no frames beneath it cannot be Python's own, over a result."""
        call = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
        if isinstance(call, ast.Call) and _is_a_print(statement) and len(call.args) == 1:
            call = call.args[0]
        return isinstance(call, ast.Call) and self.uses_project([call.func])

    def is_an_import_fallback(self, statement: ast.stmt) -> bool:
        tried = self._parents[statement]
        blocks = [tried.body, *(each.body for each in tried.handlers)] if isinstance(tried, ast.Try) else [[statement]]
        is_import = all(isinstance(each, ast.Import | ast.ImportFrom) for block in blocks for each in block)
        return isinstance(tried, ast.Try) and is_import

    def behind(self, nodes: Iterable[ast.AST]) -> list[ast.AST]:
        """Every node of these, and of the code that gave their names a value."""
        found, done = list(nodes), set[str]()
        while new := _names(found) - done:
            done |= new
            found += [source for name in new for source in self._sources.get(name, ())]
        return [each for node in dict.fromkeys(found) for each in ast.walk(node)]

    def uses_project(self, nodes: Iterable[ast.AST]) -> bool:
        return not self._ours.isdisjoint(_names(self.behind(nodes)))

    def calls_project(self, nodes: Iterable[ast.AST]) -> bool:
        behind = self.behind(nodes)
        called = [node.func for node in behind if isinstance(node, ast.Call)]
        called += [each for node in behind if isinstance(node, _DEFINITIONS) for each in node.decorator_list]
        return self.uses_project(called)

    def terms(self, nodes: Iterable[ast.AST]) -> set[str]:
        """The attributes, keywords, imports and options behind them. The draft's own names could be anything."""
        return self._terms_in(self.behind(nodes))

    def props(self, nodes: Collection[ast.AST], wanted: Collection[str]) -> tuple[ast.stmt, ...]:
        """The bare calls behind them that use a wanted term, unless other code does too."""
        behind = self.behind(nodes)
        bare = [each for each in self._statements if isinstance(each, ast.Expr) and each.value in behind]
        bare = [each for each in bare if each.value not in nodes]
        rest = set(behind).difference(*map(ast.walk, bare))
        if not self._terms_in(rest).isdisjoint(wanted):
            return ()
        return tuple(each for each in bare if not self._terms_in(ast.walk(each)).isdisjoint(wanted))

    def _terms_in(self, nodes: Iterable[ast.AST]) -> set[str]:
        found: set[str] = set()
        for node in nodes:
            match node:
                case ast.Attribute(attr=name) | ast.keyword(arg=str(name)):
                    found.add(name)
                case ast.Name(id=name) if name in self._ours:
                    found.update(self._imported.get(name, name).split(".")[1:] or [name])
                case ast.Constant(value=str(option)) if " " not in option:
                    found.update(option.split("."))
        # Prose has "draggable" for `set_draggable`. Parts as short as `set` are in every script.
        found |= {part for name in found for part in name.split("_") if len(part) >= _TELLING_LETTERS}
        return {name.lower() for name in found}

    def _inputs(self, statement: ast.stmt) -> list[ast.AST]:
        is_whole = isinstance(statement, (*_DEFINITIONS, ast.With))
        # An argument comes from whoever calls the function.
        callers = [it for it in self._statements if _is_simple(it) and _calls_or_passes(it, statement)]
        return [*([statement] if is_whole else deciding(statement)), *self._conditions(statement), *callers]

    def _conditions(self, statement: ast.stmt) -> list[ast.AST]:
        return [part for each in self._around(statement) if self.is_reached(each) for part in deciding(each)]

    def _changed_by(self, statement: ast.stmt) -> set[str]:
        if isinstance(statement, _DEFINITIONS):
            return {statement.name, *(node.arg for node in ast.walk(statement) if isinstance(node, ast.arg))}
        if isinstance(statement, ast.Try):
            return {each.name for each in statement.handlers if each.name}
        if isinstance(statement, ast.Assert | ast.If | ast.While) or _is_a_print(statement):
            return set()
        nodes = [node for part in _head(statement) for node in ast.walk(part)]
        stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        # A call that is made for its effect may change whatever it is given.
        changed = _names([statement] if isinstance(statement, ast.Expr) else stored) - set(dir(builtins))
        return changed - (self._imported.keys() - self._ours)

    def _around(self, node: ast.AST) -> Iterator[ast.stmt]:
        while isinstance(node := self._parents[node], ast.stmt | ast.ExceptHandler):
            if isinstance(node, ast.If | ast.Try | ast.For | ast.While):
                yield node


def deciding(statement: ast.stmt) -> list[ast.AST]:
    """The parts that decide how it goes on."""
    if isinstance(statement, ast.Try | ast.With):
        return [*_head(statement), *statement.body]
    return _head(statement)


def compared_in(node: ast.AST) -> Iterator[ast.expr]:
    """The values that the assertions and conditions in it look at."""
    for each in ast.walk(node):
        if isinstance(each, ast.Assert | ast.If):
            yield from _operands(each.test)
        elif isinstance(each, ast.Expr) and is_a_comparison(each.value):
            yield from _operands(each.value)


def is_a_comparison(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2].lstrip("_").startswith(_COMPARISONS)


def _operands(test: ast.expr) -> Iterator[ast.expr]:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=inner) | ast.Call(func=ast.Attribute(value=ast.Compare() as inner)):
            yield from _operands(inner)
        case ast.Call(args=[ast.Compare() as inner]):
            yield from _operands(inner)
        case ast.BoolOp(values=parts):
            yield from (each for part in parts for each in _operands(part))
        case ast.Compare(left=left, comparators=others):
            yield from (left, *others)
        case ast.Call(args=arguments) if is_a_comparison(test):
            yield from (each for each in arguments[:2] if not isinstance(each, ast.Starred | ast.GeneratorExp))
        case _:
            yield test


def _head(statement: ast.stmt) -> list[ast.AST]:
    """All of it but the statements that it holds."""
    inner = (ast.stmt, ast.ExceptHandler)
    return [each for each in ast.iter_child_nodes(statement) if not isinstance(each, inner)]


def _is_simple(statement: ast.stmt) -> bool:
    return not hasattr(statement, "body")


def _may_leave(statement: ast.stmt) -> bool:
    return any(
        isinstance(each, ast.Return) or ast.unparse(each) in ("exit", "sys.exit", "SystemExit")
        for each in ast.walk(statement)
        if isinstance(each, ast.Return | ast.Name | ast.Attribute)
    )


def _is_a_print(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and ast.unparse(statement).startswith("print(")


def _calls_or_passes(statement: ast.stmt, definition: ast.stmt) -> bool:
    return isinstance(definition, _DEFINITIONS) and definition.name in _names([statement])


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}
