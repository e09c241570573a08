"""Which runners there are, and which jobs each may take.

A GPU runner takes any job. A CPU runner takes a GPU report only once no GPU runner has been online for a while:
a failure on the CPU is still a reproduction, and a pass there is called inconclusive.
"""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, insert, select, update

from bot.database.tables import runners
from bot.remote.protocol import Machine
from bot.runs.settings import QueueSettings
from repro_runner.job import Job
from repro_runner.verdict.wanted import wants_gpu

Need = Literal["any", "prefers-gpu", "gpu"]


def need_of(job: Job) -> Need:
    if job.device == "gpu":
        return "gpu"
    return "prefers-gpu" if wants_gpu(job) else "any"


@dataclass(frozen=True)
class Runner:
    name: str
    host: str
    version: str
    gpus: tuple[str, ...]
    seen_at: float
    online: bool


@dataclass(frozen=True)
class Fleet:
    runners: tuple[Runner, ...]
    expects_gpu: bool
    """A GPU runner is online, or was so lately that it is worth waiting for."""

    def needs_met_by(self, gpus: tuple[str, ...]) -> tuple[Need, ...]:
        if gpus:
            return ("any", "prefers-gpu", "gpu")
        return ("any",) if self.expects_gpu else ("any", "prefers-gpu")

    @property
    def needs_met(self) -> set[Need]:
        return {need for runner in self.runners if runner.online for need in self.needs_met_by(runner.gpus)}


def read_fleet(connection: Connection, settings: QueueSettings, now: float) -> Fleet:
    online_since = now - settings.lease_seconds
    known = tuple(
        Runner(row.name, row.host, row.version, tuple(row.gpus), row.seen_at, online=row.seen_at >= online_since)
        for row in connection.execute(select(runners).order_by(runners.c.name, runners.c.host))
    )
    expected_since = online_since - settings.gpu_wait_minutes * 60
    return Fleet(known, expects_gpu=any(runner.gpus and runner.seen_at >= expected_since for runner in known))


def record_runner(connection: Connection, name: str, machine: Machine, now: float) -> None:
    facts = {"version": machine.version, "gpus": list(machine.gpus), "seen_at": now}
    known = update(runners).where(runners.c.name == name, runners.c.host == machine.host)
    if not connection.execute(known.values(facts)).rowcount:
        connection.execute(insert(runners).values(name=name, host=machine.host, **facts))


def touch_runner(connection: Connection, name: str, host: str, now: float) -> None:
    connection.execute(update(runners).where(runners.c.name == name, runners.c.host == host).values(seen_at=now))
