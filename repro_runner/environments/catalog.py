"""The allow-list: the projects that have a profile, and whatever the operator adds."""

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from classifiers.projects.project import Project
from classifiers.projects.registry import all_projects, normalise
from repro_runner.lab import BuildError


@dataclass(frozen=True)
class Selection:
    """The packages behind one script."""

    imported: tuple[str, ...]
    """The one most likely at fault first."""
    packages: tuple[Project, ...]
    """Those, and what they need."""

    @property
    def essential(self) -> tuple[str, ...]:
        """The packages whose versions a verdict is about."""
        return tuple(name for package in self.packages for name in (package.name, *package.companions))

    def leaders(self, moved: Collection[str]) -> list[str]:
        """Without the companions that only followed their package, and so need no mention of their own."""
        followers = {name for package in self.packages if package.name in moved for name in package.companions}
        return [name for name in moved if name not in followers]


class Catalog:
    def __init__(self, extra: Mapping[str, str]) -> None:
        """`extra` gives the operator's own packages by module. They come first, as the likeliest subject."""
        listed = {project.name: project for project in all_projects() if project.is_allowed}
        added: dict[str, Project] = {}
        for module, spelling in extra.items():
            name = normalise(spelling)
            table = listed if name in listed else added
            project = table.get(name) or Project(name, ())
            table[name] = replace(project, modules=(*project.modules, module))
        self._packages = added | listed

    @property
    def gpu_only(self) -> tuple[str, ...]:
        return tuple(pattern for package in self._packages.values() for pattern in package.gpu_only)

    def oldest(self, name: str) -> str | None:
        """The first release that can be built, or None for a package that is not allowed."""
        owners = (package for package in self._packages.values() if name in (package.name, *package.companions))
        return next((package.oldest for package in owners), None)

    def select(self, modules: Iterable[str]) -> Selection:
        wanted = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
        imported = [package for package in self._packages.values() if wanted.intersection(package.modules)]
        if unknown := sorted(wanted.difference(*(package.modules for package in imported))):
            names = ", ".join(name[:40] if name.isidentifier() else "an invalid name" for name in unknown[:5])
            raise BuildError(f"The script imports {names}, which no package on this runner's allow-list provides.")
        needed = {name for package in imported for name in (package.name, package.framework, *package.needs)}
        packages = tuple(package for package in self._packages.values() if package.name in needed)
        return Selection(tuple(package.name for package in imported), packages)
