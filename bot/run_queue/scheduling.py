"""Which queued job goes next. Installations take turns, so that a long queue of one never holds up another."""

from sqlalchemy import ColumnElement, Connection, func, select

from bot.database.tables import run_jobs
from repro_runner.job import Job

_BACKGROUND = 2
_REMEMBERED_SECONDS = 3600

column = run_jobs.c


def priority_of(job: Job, background: bool) -> int:
    """Within an installation, verdicts go before searches. Background work waits for everyone's other jobs."""
    return _BACKGROUND * background + (job.task not in ("replay", "verify"))


def owner_of(issue_key: str) -> str:
    return issue_key.partition("/")[0]


def next_job(connection: Connection, fitting: ColumnElement[bool], now: float) -> int | None:
    """That of the owner who has the fewest runners now, and has had the least of their time lately."""
    ready = (column.state == "queued") & (column.ready_at <= now) & fitting
    firsts = select(column.owner, func.min(column.priority), func.min(column.id)).where(ready).group_by(column.owner)
    is_running = column.state == "running"
    seconds = func.sum(func.coalesce(column.finished_at, now) - column.started_at)
    recent = is_running | (column.finished_at > now - _REMEMBERED_SECONDS) & (column.state == "done")
    use = select(column.owner, func.count().filter(is_running), seconds, func.count()).where(recent)
    used = {owner: tuple(rest) for owner, *rest in connection.execute(use.group_by(column.owner))}
    turns = [
        (priority >= _BACKGROUND, used.get(owner, ()), priority, oldest, owner)
        for owner, priority, oldest in connection.execute(firsts)
    ]
    if not turns:
        return None
    theirs = select(column.id).where(ready, column.owner == min(turns)[-1]).order_by(column.priority, column.id)
    return int(connection.execute(theirs.limit(1)).scalar_one())
