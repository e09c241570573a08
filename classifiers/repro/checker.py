"""pyflakes, which is slow to import, and so has a module of its own."""

import ast

from pyflakes import checker


class Checker(checker.Checker):
    """Binds only the builtins that the code names. Binding them all takes longer than checking a usual script."""

    def __init__(self, tree: ast.Module, named: set[str]) -> None:
        self._named = named
        self._builtins = set(getattr(checker.Checker, "builtIns", ()))
        super().__init__(tree, withDoctest=False)

    @property
    def builtIns(self) -> set[str]:  # noqa: N802
        return self._named & self._builtins

    @builtIns.setter
    def builtIns(self, names: set[str]) -> None:  # noqa: N802
        self._builtins = names
