"""Which package a repository publishes, by its own metadata."""

import re
import time
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bot.github.client import GitHub
from bot.github.errors import FinalError
from classifiers.projects.registry import all_projects, is_package_name, normalise

_FRESH_SECONDS = 3600
_MOST_REMEMBERED = 1000
_NAME_IN = {
    "setup.cfg": re.compile(r"(?m)^name ?[=:] ?([\w.-]+)"),
    "setup.py": re.compile(r"""(?mi)(?:^[ \t]*|setup\()(?:project_|package_|dist_?)?name ?= ?["']([\w.-]+)["']"""),
}
_remembered: dict[tuple[str, str], tuple[float, str | None]] = {}


def published_package(github: GitHub, repo: str) -> str | None:
    if known := next((each for each in all_projects() if each.repository.lower() == repo.lower()), None):
        return known.name
    key = (github.transport.api_url, repo)
    if key not in _remembered or _remembered[key][0] < time.monotonic():
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[key] = (time.monotonic() + _FRESH_SECONDS, package_in(partial(github.read_file, repo)))
    return _remembered[key][1]


def package_in(read_file: Callable[[str], str | None]) -> str | None:
    name = _read_name(read_file)
    return normalise(name) if is_package_name(name) else None


def _read_name(read_file: Callable[[str], str | None]) -> str:
    # The files are the repository's own business, so one that cannot be read names no package.
    with suppress(FinalError, tomllib.TOMLDecodeError, AttributeError):
        tables = tomllib.loads(read_file("pyproject.toml") or "")
        if name := (tables.get("project") or tables.get("tool", {}).get("poetry", {})).get("name"):
            return str(name)
        for path, pattern in _NAME_IN.items():
            if found := pattern.search(read_file(path) or ""):
                return found[1]
    return ""
