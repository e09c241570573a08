"""The allow-list: the projects that have a profile, whatever the operator adds, and a repository's own package."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from classifiers.projects.project import Project
from classifiers.projects.registry import all_projects, is_package_name, normalise, project_named
from repro_runner.lab import BuildError


@dataclass(frozen=True)
class Selection:
    """The packages behind one script."""

    imported: tuple[str, ...]
    """The one most likely at fault first."""
    packages: tuple[Project, ...]
    """Those, and what they need."""
    unlisted: tuple[str, ...] = ()
    """Modules that must turn out to come with the project's own package, or with one of its optional dependencies."""

    def with_packages(self, added: Iterable[Project]) -> "Selection":
        return replace(self, packages=(*self.packages, *added))

    @property
    def essential(self) -> tuple[str, ...]:
        """The packages whose versions a verdict is about."""
        return tuple(name for package in self.packages for name in (package.name, *package.companions))

    def leaders(self, moved: Collection[str]) -> list[str]:
        """Without the companions that only followed their package, and so need no mention of their own."""
        followers = {name for package in self.packages if package.name in moved for name in package.companions}
        return [name for name in moved if name not in followers]


class Catalog:
    def __init__(self, extra: Mapping[str, str], *, any_package: bool = False) -> None:
        """`extra` gives the operator's own packages by module. They come first, as the likeliest subject."""
        listed = {project.name: project for project in all_projects() if project.is_allowed}
        added: dict[str, Project] = {}
        for module, spelling in extra.items():
            name = normalise(spelling)
            table = listed if name in listed else added
            project = table.get(name) or Project(name, ())
            table[name] = replace(project, modules=(*project.modules, module))
        self._packages = added | listed
        self._any_package = any_package

    @property
    def gpu_only(self) -> tuple[str, ...]:
        return tuple(pattern for package in self._packages.values() for pattern in package.gpu_only)

    def oldest(self, name: str) -> str | None:
        """The first release that can be built, or None for a package that is not allowed."""
        owners = (package for package in self._packages.values() if name in (package.name, *package.companions))
        return next((package.oldest for package in owners), "0" if self._admits(name) else None)

    def provider(self, module: str) -> Project | None:
        return next((package for package in self._packages.values() if module in package.modules), None)

    def select(self, modules: Iterable[str], own: str | None = None, helpers: Iterable[str] = ()) -> Selection:
        wanted = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
        first = [self._own(project_named(own).name)] if own else []
        listed = [package for package in self._packages.values() if wanted.intersection(package.modules)]
        imported = list(dict.fromkeys((*first, *listed)))
        unlisted = sorted(module for module in {*wanted, *helpers} if not self.provider(module))
        if unlisted and not (own and self._any_package):
            raise not_allowed(unlisted)
        needed = {name for package in imported for name in (package.name, package.framework, *package.needs)}
        others = (it for it in self._packages.values() if it.name in needed or not set(helpers).isdisjoint(it.modules))
        packages = tuple(dict.fromkeys((*first, *others)))
        return Selection(tuple(package.name for package in imported), packages, tuple(unlisted))

    def _own(self, name: str) -> Project:
        if name not in self._packages and not self._admits(name):
            raise BuildError(f"{name[:40]!r} is not on this runner's allow-list, and it installs no other package.")
        return self._packages.get(name) or project_named(name)

    def _admits(self, name: str) -> bool:
        return self._any_package and is_package_name(name)


def not_allowed(modules: Sequence[str]) -> BuildError:
    names = ", ".join(name[:40] if name.isidentifier() else "an invalid name" for name in modules[:5])
    return BuildError(f"The script imports {names}, which no package on this runner's allow-list provides.")
