"""Reads the database for the operator's pages."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Engine, func, select

from bot.database.tables import ISSUES_WITH_NAMES, failures, issues, repositories, run_jobs
from bot.run_queue.job_table import PENDING, JobRow
from bot.triage.state import IssueState
from repro_runner.job import Job
from repro_runner.result import Result

MAX_ROWS = 50

column = run_jobs.c


@dataclass(frozen=True)
class Overview:
    pending: Sequence[JobRow]
    """The running jobs, then the queued ones, the most urgent first."""
    pending_count: int
    finished: Sequence[JobRow]
    abandoned: Sequence[JobRow]
    of_issues: Sequence[JobRow]
    failures: Sequence[JobRow]


@dataclass(frozen=True)
class RecentIssue:
    subject: str
    name: str
    """`owner/repo#12`."""
    verdict: str
    updated_at: float
    state: IssueState


@dataclass(frozen=True)
class StoredJob:
    row: JobRow
    job: Job | None
    result: Result | None


def recent_issues(engine: Engine) -> list[RecentIssue]:
    query = select(issues, repositories.c.name).select_from(ISSUES_WITH_NAMES).where(issues.c.engaged)
    with engine.connect() as connection:
        rows = connection.execute(query.order_by(issues.c.updated_at.desc()).limit(MAX_ROWS)).all()
    return [
        RecentIssue(
            it.subject, f"{it.name}#{it.number}", it.verdict or "not-run", it.updated_at, IssueState.load(it.memory)
        )
        for it in rows
    ]


def read_overview(engine: Engine, subjects: Sequence[str]) -> Overview:
    brief = select(*(each for each in column if each.name not in ("job", "result", "lease_hash")))
    in_turn = brief.where(PENDING).order_by(column.state == "queued", column.priority, column.id).limit(MAX_ROWS)
    newest = brief.where(column.finished_at.is_not(None)).order_by(column.finished_at.desc()).limit(MAX_ROWS)
    with engine.connect() as connection:
        return Overview(
            pending=connection.execute(in_turn).all(),
            pending_count=connection.execute(select(func.count()).where(PENDING)).scalar_one(),
            finished=connection.execute(newest).all(),
            abandoned=connection.execute(newest.where(column.state == "abandoned")).all(),
            of_issues=connection.execute(brief.where(column.subject.in_(subjects)).order_by(column.id)).all(),
            failures=connection.execute(select(failures).order_by(failures.c.failed_at.desc()).limit(MAX_ROWS)).all(),
        )


def read_job(engine: Engine, number: int) -> StoredJob | None:
    with engine.connect() as connection:
        row = connection.execute(select(run_jobs).where(column.id == number)).first()
    if row is None:
        return None
    job = Job.model_validate_json(row.job) if row.job else None
    return StoredJob(row, job, Result.model_validate_json(row.result) if row.result else None)
