"""Notices new releases of the packages behind open, reproduced issues. The visit that follows starts the run."""

import logging
from collections.abc import Iterable, Mapping
from functools import cache

from packaging.version import InvalidVersion, Version
from sqlalchemy import select, update

from bot.service.desk import Desk
from bot.service.memory import Memory
from bot.service.tables import issues
from bot.settings import load_settings
from repro_runner.lab import BuildError
from repro_runner.local_lab import open_lab
from repro_runner.result import Result
from repro_runner.settings import RunnerSettings

log = logging.getLogger(__name__)


def newest_tried(result: Result) -> dict[str, str]:
    """The newest release that was run, of the package at fault and of jax, whose releases move the others."""
    tried = {name: _newest(run.versions.get(name, "") for run in result.runs) for name in (result.package or "", "jax")}
    return {name: str(version) for name, version in tried.items() if version}


def look_for_releases(desk: Desk) -> None:
    lab = open_lab(desk.settings.home, load_settings(RunnerSettings))

    @cache
    def latest(package: str) -> Version | None:
        try:
            return _newest(it.version for it in lab.releases(package, desk.settings.as_of) if not it.yanked)
        except BuildError:  # A runner allows a package that this server does not know.
            log.warning("package not watched", extra={"what": package[:100]})
            return None

    def news(tried: Mapping[str, str]) -> str:
        return ", ".join(f"{name} {new}" for name in tried if (new := latest(name)) and new > Version(tried[name]))

    watched = select(issues.c.subject, issues.c.memory, issues.c.new_release)
    with desk.engine.connect() as connection:
        rows = connection.execute(watched.where(issues.c.is_open, issues.c.verdict == "reproduced")).all()
    for row in rows:
        if (found := news(Memory.load(row.memory).watching)) and found != row.new_release:
            with desk.engine.begin() as connection:
                connection.execute(update(issues).where(issues.c.subject == row.subject).values(new_release=found))
                desk.inbox.prompt(connection, row.subject)


def _newest(versions: Iterable[str]) -> Version | None:
    """These may be a runner's words."""
    valid = []
    for version in versions:
        try:
            valid.append(Version(version[:100]))
        except InvalidVersion:
            continue
    return max(valid, default=None)
