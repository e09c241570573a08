"""Reads from the queue where the work on one script stands."""

from sqlalchemy import Connection, select

from bot.database.tables import run_jobs
from bot.triage.standing import standing_result
from bot.triage.status import TASK_NAMES, RunStatus
from repro_runner.job import Task
from repro_runner.result import Result

# Nobody waits for these, so they are not worth an edit of the comment.
_UNASKED = ("experiment", "watch")


def read_status(connection: Connection, issue_key: str, digest: str) -> RunStatus:
    job = run_jobs.c
    rows = connection.execute(
        select(job.task, job.state, job.need, job.stranded, job.milestone, job.result)
        .where(job.subject == issue_key, job.digest == digest, job.state != "cancelled")
        .order_by(job.id)
    ).all()
    ended: dict[Task, list[Result]] = {}
    for row in (row for state in ("abandoned", "done") for row in rows if row.state == state):
        ended.setdefault(row.task, []).append(Result.model_validate_json(row.result))
    pending = [row for task in TASK_NAMES for row in rows if row.task == task and row.state in ("queued", "running")]
    return RunStatus(
        results={task: standing_result(results) for task, results in ended.items()},
        queued=tuple(row.task for row in pending if row.state == "queued"),
        running=tuple(row.task for row in pending if row.state == "running"),
        sentence=" ".join(
            _sentence(row.task, row.state, row.need, row.stranded, row.milestone)
            for row in pending
            if row.task not in _UNASKED
        ),
    )


def _sentence(task: Task, state: str, need: str, stranded: bool, milestone: str | None) -> str:
    if state == "running":
        return f"{TASK_NAMES[task]} is under way." + (f" {milestone.rstrip('.')}." if milestone else "")
    if stranded and "+" in need:
        return f"{TASK_NAMES[task]} is queued, but no runner that is online can do it: one may need an upgrade."
    if stranded:
        return f"{TASK_NAMES[task]} is queued, but no runner {'' if need == 'any' else 'with a GPU '}is online."
    return f"{TASK_NAMES[task]} is queued."
