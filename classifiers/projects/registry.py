"""Finds projects by name, module and spelling. A package with no profile gets a default project."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from classifiers.data_files import load_data
from classifiers.projects.project import Project


def normalise(name: str) -> str:
    """A distribution's name as the index spells it. `packaging.utils` does the same, but takes 10 ms to import."""
    return re.sub(r"[-_.]+", "-", name).lower()


def is_package_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,98}[A-Za-z0-9])?", name) is not None


@cache
def all_projects() -> tuple[Project, ...]:
    """Every profile and every utility, the highest in the stack first."""
    names = [path.stem for path in Path(__file__).with_name("profiles").glob("*.toml")]
    profiles = {name: {"level": 0} for name in load_data(__file__, "utilities")["names"]}
    profiles |= {name: load_data(__file__, f"profiles/{name}") for name in names}
    projects = (_make(name, **profile) for name, profile in profiles.items())
    return tuple(sorted(projects, key=lambda project: (-project.level, project.name)))


def project_named(name: str) -> Project:
    """The project of this distribution or companion. With no profile, a default one that is not on the allow-list."""
    name = normalise(name)
    return _by_name().get(name) or _make(name, is_allowed=False)


def project_of_module(module: str) -> Project:
    """The project that provides a module or its submodule. With no profile, a default one of the module's name."""
    top = module.partition(".")[0]
    return _by_module().get(top) or _make(normalise(top), modules=(top,), is_allowed=False)


def project_spelled(word: str) -> Project | None:
    """The known project that an issue means by a word: a name, a module, another spelling or a usual alias."""
    return _by_word().get(normalise(word))


def main_project(modules: Iterable[str]) -> Project | None:
    """The project most likely at fault in a script with these imports, or None for the standard library alone."""
    projects = [project_of_module(name) for name in modules if name.partition(".")[0] not in sys.stdlib_module_names]
    return max(projects, key=lambda project: project.level, default=None)


def frameworks() -> list[Project]:
    """The projects that others are built on."""
    names = {project.built_on for project in all_projects()}
    return [project for project in all_projects() if project.name in names]


def foundations() -> list[Project]:
    """The projects that a script leans on whether or not it imports them."""
    return [project for project in all_projects() if project.is_foundation]


def references_for(subject: Project | None) -> list[Project]:
    """The projects whose results count as right in a report about `subject`."""
    own = (subject.name, subject.framework) if subject else ()
    return [project for project in all_projects() if project.is_reference and project.name not in own]


def projects_among(names: Iterable[str]) -> list[Project]:
    """The known projects among these distributions, such as those of an environment, the highest first."""
    present = set(names)
    return [project for project in all_projects() if project.name in present]


@cache
def gathered(field: str) -> tuple[str, ...]:
    """One list field of every profile, joined."""
    return tuple(item for project in all_projects() for item in getattr(project, field))


def _make(name: str, **profile: Any) -> Project:
    return Project(name, **{"modules": (name.replace("-", "_"),), **profile})


@cache
def _by_name() -> dict[str, Project]:
    return {name: project for project in all_projects() for name in (project.name, *project.companions)}


@cache
def _by_module() -> dict[str, Project]:
    return {module: project for project in all_projects() for module in project.modules}


@cache
def _by_word() -> dict[str, Project]:
    return {normalise(word): project for project in all_projects() for word in project.words}
