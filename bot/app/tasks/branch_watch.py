"""Notices that the default branch has moved under open, reproduced issues. The visit that follows starts the run."""

import logging
from functools import cache

from sqlalchemy import select, update

from bot.app.services import Services
from bot.database.tables import ISSUES_WITH_NAMES, issues, repositories
from bot.github.errors import GitHubError, RateLimitedError
from bot.triage.commands import fingerprint
from bot.triage.state import IssueState

log = logging.getLogger(__name__)


def look_for_commits(services: Services) -> None:
    @cache
    def newest(installation: int, repo: str, with_tags: bool) -> str | None:
        if services.pacer.paused_for(installation) or not services.settings.serves(repo):
            return None
        try:
            with services.app.installation(installation) as github:
                commit = github.default_commit(repo)
                # A release may be no more than a tag on a commit that was already run.
                return f"{commit} {fingerprint(*github.tag_names(repo))}" if with_tags else commit
        except GitHubError as error:
            if isinstance(error, RateLimitedError):
                services.pacer.pause(installation, error.retry_after)
            log.warning("branch not watched", extra={"repository": repo, "error": str(error)})
            return None

    facts = select(*issues.c["subject", "installation", "memory", "new_commit"], repositories.c.name)
    watched = facts.select_from(ISSUES_WITH_NAMES).where(issues.c.is_open, issues.c.verdict == "reproduced")
    with services.engine.connect() as connection:
        rows = connection.execute(watched).all()
    for row in rows:
        state = IssueState.load(row.memory)
        found = newest(row.installation, row.name, state.watches_tags) if state.watches_main else None
        if found not in (None, state.main_commit, row.new_commit):
            with services.engine.begin() as connection:
                connection.execute(update(issues).where(issues.c.subject == row.subject).values(new_commit=found))
                services.turns.schedule_visit(connection, row.subject)
