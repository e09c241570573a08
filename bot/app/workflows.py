"""The task queue, on DBOS. It runs each task at least once, and never two with one key at a time on any server."""

import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, error
from sqlalchemy import Connection, Engine

Lane = Literal["issues", "index", "chores", "history", "drafts"]

_APPLICATION = "gpu-triage"
# DBOS's default changes with every edit and every upgrade of DBOS, which would strand whatever is queued.
_VERSION = "1"
_POLL_SECONDS: dict[Lane, float] = {"issues": 0.25, "index": 1, "chores": 1, "history": 1, "drafts": 1}
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_DELETE_BATCH = 200
_STOP_SECONDS = 5
_ATTEMPTS = 10  # DBOS doubles the pause from a second, so these span about nine minutes.
_SLOT_FREE_SECONDS = 0.02


class TryAgainError(Exception):
    """Has the task done again, after a pause that doubles each time."""


class Workflows:
    def __init__(self, engine: Engine) -> None:
        self.server_id = uuid.uuid4().hex
        """New for each process, since two that shared one would both run its work."""
        self._engine = engine
        self._client = DBOSClient(
            system_database_engine=engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            lazy=True,
        )

    def start(self, perform: Callable[[str, str], None], workers: int) -> None:
        """`perform(task, key)` is the one step of every workflow. It is called again if it raises."""
        DBOS(
            config={
                "name": _APPLICATION,
                "application_version": _VERSION,
                "executor_id": self.server_id,
                "system_database_engine": self._engine,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "scheduler_polling_interval_sec": 5,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name="task")
        def workflow(task: str, key: str) -> None:
            DBOS.run_step({"name": "perform", "retries_allowed": True, "max_attempts": _ATTEMPTS}, perform, task, key)
            # DBOS fills a free slot only at its next poll, which would cap a backlog at a few tasks a second.
            threading.Timer(_SLOT_FREE_SECONDS, self.wake, ["index" if task == "index" else "issues"]).start()

        @DBOS.workflow(name="scheduled")
        def scheduled(when: datetime, task: str) -> None:
            DBOS.run_step({"name": "enqueue"}, self._enqueue_chore, task)

        self._scheduled = scheduled

        DBOS.launch()
        widths: dict[Lane, int] = {"issues": workers, "index": 1, "chores": 2, "history": 1, "drafts": 2}
        for lane, width in widths.items():
            DBOS.register_queue(
                lane, worker_concurrency=width, partition_concurrency=1, polling_interval_sec=_POLL_SECONDS[lane]
            )

    def repeat(self, periods: Mapping[str, float]) -> None:
        """Has each task done now, and then once in its number of seconds by one of the servers. 0 is never."""
        for task, seconds in periods.items():
            if not seconds:
                DBOS.delete_schedule(task)
                continue
            DBOS.apply_schedules(
                [{"schedule_name": task, "workflow_fn": self._scheduled, "schedule": _cron(seconds), "context": task}]
            )
            self._enqueue_chore(task)

    def _enqueue_chore(self, task: str) -> None:
        with self._engine.begin() as connection:
            self.enqueue(connection, "chores", task, task)

    def stop(self) -> None:
        DBOS.destroy(workflow_completion_timeout_sec=_STOP_SECONDS)

    def enqueue(self, connection: Connection, lane: Lane, task: str, key: str) -> None:
        """Takes effect when the connection's transaction commits."""
        options: EnqueueOptions = {
            "workflow_name": "task",
            # Inside a step, DBOS would otherwise derive one id for every call.
            "workflow_id": uuid.uuid4().hex,
            "queue_name": lane,
            "queue_partition_key": key,
            "app_version": _VERSION,
        }
        self._client.enqueue_in_transaction(connection, options, task, key)

    def wake(self, lane: Lane) -> None:
        """Saves the wait for the next poll."""
        with suppress(error.DBOSException):  # The server is stopping.
            DBOS.wake_queue(lane)

    def take_over(self, server_id: str) -> int:
        return len(DBOS.recover_workflows([server_id]))

    def delete_finished(self, before: float) -> None:
        end = datetime.fromtimestamp(before, UTC).isoformat()
        while found := self._client.list_workflows(
            status=_FINISHED, end_time=end, limit=_DELETE_BATCH, load_input=False, load_output=False
        ):
            self._client.delete_workflows([workflow.workflow_id for workflow in found])


def _cron(seconds: float) -> str:
    """Cron counts in whole units, so the period is rounded down to one."""
    for place, unit in ((3, 86_400), (2, 3600), (1, 60)):
        if seconds >= unit:
            return " ".join(["0"] * place + [f"*/{int(seconds // unit)}"] + ["*"] * (5 - place))
    return f"*/{max(1, int(seconds))} * * * * *"
