"""pyflakes, which is slow to import, and so has a module of its own."""

import ast

from pyflakes import checker

_LEAVES = (ast.Constant, ast.expr_context, ast.operator, ast.unaryop, ast.cmpop)


class Checker(checker.Checker):
    """Binds only the builtins that the code names. Binding them all takes longer than checking a usual script."""

    def __init__(self, tree: ast.Module, named: set[str]) -> None:
        self._named = named
        self._builtins = set(getattr(checker.Checker, "builtIns", ()))
        super().__init__(tree, withDoctest=False)

    @property
    def builtIns(self) -> set[str]:
        return self._named & self._builtins

    @builtIns.setter
    def builtIns(self, names: set[str]) -> None:
        self._builtins = names

    def handleNode(self, node: ast.AST | None, parent: ast.AST | None) -> None:
        if not isinstance(node, _LEAVES):
            super().handleNode(node, parent)

    # Its own handlers only look for types and formats in strings.
    CALL = SUBSCRIPT = BINOP = checker.Checker.handleChildren  # type: ignore[assignment]

    def close(self) -> None:
        """Breaks its reference cycles, which would keep every tree in memory until the next collection."""
        for scope in self.deadScopes:
            scope.clear()
        vars(self).clear()
