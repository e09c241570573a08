"""The service's part of the operator's page and of /metrics."""

from sqlalchemy import Engine, func, select

from bot.runs.pages import RecentFailure, RecentIssue
from bot.service.memory import Memory
from bot.service.store import ISSUES_WITH_NAMES
from bot.service.tables import deliveries, failures, issues, repositories, servers

_SHOWN = 50


def recent_issues(engine: Engine) -> list[RecentIssue]:
    wanted = (issues.c.subject, issues.c.number, issues.c.verdict, issues.c.memory, issues.c.updated_at)
    query = select(*wanted, repositories.c.name).select_from(ISSUES_WITH_NAMES).where(issues.c.engaged)
    with engine.connect() as connection:
        rows = connection.execute(query.order_by(issues.c.updated_at.desc()).limit(_SHOWN)).all()
    return [
        RecentIssue(
            subject=row.subject,
            name=f"{row.name}#{row.number}",
            title=memory.title,
            url=memory.url,
            verdict=row.verdict or "not-run",
            applied_labels=memory.applied_labels,
            suggested_labels=memory.suggested_labels,
            updated_at=row.updated_at,
        )
        for row, memory in ((row, Memory.load(row.memory)) for row in rows)
    ]


def recent_failures(engine: Engine) -> list[RecentFailure]:
    with engine.connect() as connection:
        rows = connection.execute(select(failures).order_by(failures.c.failed_at.desc()).limit(_SHOWN)).all()
    return [RecentFailure(name=row.name, error=row.error, failed_at=row.failed_at) for row in rows]


def counts(engine: Engine) -> dict[str, float]:
    queries = {
        "repositories": select(func.count()).select_from(repositories),
        "issues": select(func.count()).where(issues.c.engaged),
        "issues_due": select(func.count()).where(issues.c.due_at.is_not(None)),
        "issues_postponed": select(func.count()).where(issues.c.due_at.is_not(None), issues.c.waiting),
        "recent_deliveries": select(func.count()).select_from(deliveries),
        "recent_failures": select(func.count()).select_from(failures),
        "servers": select(func.count()).where(servers.c.seen_at > 0),
    }
    with engine.connect() as connection:
        return {name: connection.scalar(query) or 0 for name, query in queries.items()}
