"""Notices new releases of the packages behind open, reproduced issues. The visit that follows starts the run."""

import logging
from collections.abc import Mapping
from functools import cache

from packaging.version import Version
from sqlalchemy import select, update

from bot.app.services import Services
from bot.database.tables import issues
from bot.settings import load_settings
from bot.triage.state import IssueState
from bot.triage.tried import newest_version
from repro_runner.lab import BuildError
from repro_runner.local_lab import open_lab
from repro_runner.settings import RunnerSettings

log = logging.getLogger(__name__)


def look_for_releases(services: Services) -> None:
    lab = open_lab(services.settings.home, load_settings(RunnerSettings))

    @cache
    def latest(package: str) -> Version | None:
        try:
            return newest_version(it.version for it in lab.releases(package, services.settings.as_of) if not it.yanked)
        except BuildError:  # A runner allows a package that this server does not know.
            log.warning("package not watched", extra={"what": package[:100]})
            return None

    def news(tried: Mapping[str, str]) -> str:
        return ", ".join(f"{name} {new}" for name in tried if (new := latest(name)) and new > Version(tried[name]))

    watched = select(issues.c.subject, issues.c.memory, issues.c.new_release)
    with services.engine.connect() as connection:
        rows = connection.execute(watched.where(issues.c.is_open, issues.c.verdict == "reproduced")).all()
    for row in rows:
        if (found := news(IssueState.load(row.memory).watching)) and found != row.new_release:
            with services.engine.begin() as connection:
                connection.execute(update(issues).where(issues.c.subject == row.subject).values(new_release=found))
                services.turns.schedule_visit(connection, row.subject)
