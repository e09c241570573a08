"""What the wheels of an environment say of themselves. Their files are only read, never imported."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from classifiers.projects.registry import normalise
from repro_runner.source.tree import is_plain


class Contents:
    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = [str(folder) for folder in folders]

    def modules_of(self, package: str) -> tuple[str, ...]:
        """Its top-level modules: the one of its own name first, then the largest."""
        installed = self._installed.get(package)
        record = (installed.read_text("RECORD") if installed else None) or ""
        paths = (line.partition(",")[0] for line in record.splitlines())
        tops = [path.partition("/")[0].partition(".")[0] for path in paths if path.endswith((".py", ".so"))]
        names = {name for name in set(tops) if name.isidentifier()}
        return tuple(sorted(names, key=lambda name: (normalise(name) != package, -tops.count(name), name)))

    def files_of(self, package: str, suffix: str = "") -> Iterator[tuple[str, bytes]]:
        """Each file that it put beside its modules. The list is the package's own word, and may name any path."""
        installed = self._installed.get(package)
        for file in (installed.files if installed else None) or ():
            if file.name.endswith(suffix) and is_plain(str(file)) and (path := Path(file.locate())).is_file():
                yield str(file), path.read_bytes()

    def provider(self, module: str) -> str | None:
        likeliest_first = sorted(self._installed, key=lambda package: package != normalise(module))
        return next((package for package in likeliest_first if module in self.modules_of(package)), None)

    def depends_on(self, package: str, dependency: str) -> bool:
        reached = [package]
        for name in reached:
            reached += {found for found, is_optional in self._requirements(name) if not is_optional} - set(reached)
        return dependency in reached

    def lists(self, packages: Iterable[str], module: str) -> bool:
        """Whether one of these packages has a dependency of the module's name, even an optional one."""
        return any(name == normalise(module) for package in packages for name, _ in self._requirements(package))

    def imports(self, package: str, module: str) -> bool:
        """Whether the package's own source imports the module."""
        statement = re.compile(rf"^\s*(?:import|from) {re.escape(module)}\b".encode(), re.MULTILINE)
        return any(statement.search(content) for _, content in self.files_of(package, ".py"))

    @cached_property
    def _installed(self) -> dict[str, Distribution]:
        """The first folder's copy of a package hides any other."""
        return {normalise(each.name): each for each in distributions(path=self._folders[::-1]) if each.name}

    def _requirements(self, package: str) -> Iterator[tuple[str, bool]]:
        installed = self._installed.get(package)
        for line in (installed.requires if installed else None) or ():
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            yield normalise(requirement.name), "extra" in str(requirement.marker)
