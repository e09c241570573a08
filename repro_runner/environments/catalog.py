"""The allow-list: `packages.toml`, and whatever the operator adds."""

import sys
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name

from repro_runner.lab import BuildError


@dataclass(frozen=True)
class Package:
    name: str
    modules: Sequence[str]
    needs: Sequence[str] = ()
    companions: Sequence[str] = ()
    oldest: str = "0"
    smoke: str = ""
    smoke_gpu: str = ""
    warm: Sequence[str] = ()
    gpu_only: Sequence[str] = ()
    cuda: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Selection:
    """The packages behind one script."""

    imported: tuple[str, ...]
    """The one most likely at fault first."""
    packages: tuple[Package, ...]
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
        data = tomllib.loads(Path(__file__).with_name("packages.toml").read_text())
        self.drivers: dict[str, int] = data["drivers"]
        listed = {name: {"modules": [name.replace("-", "_")], **entry} for name, entry in data["packages"].items()}
        # The operator's own come first: they are what the repository is about.
        added: dict[str, Package] = {}
        for module, spelling in extra.items():
            name = canonicalize_name(spelling)
            if name in listed:
                listed[name]["modules"].append(module)
            else:
                added[name] = Package(name, [*(added[name].modules if name in added else ()), module])
        self._packages = added | {name: Package(name, **entry) for name, entry in listed.items()}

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
        needed = {name for package in imported for name in (package.name, *package.needs)}
        packages = tuple(package for package in self._packages.values() if package.name in needed)
        return Selection(tuple(package.name for package in imported), packages)
