"""Which runners there are, and which jobs each may take.

A GPU runner takes any job. A CPU runner takes a GPU report only once no GPU runner has been online for a while:
a failure on the CPU is still a reproduction, and a pass there is called inconclusive.
Likewise a report about several GPUs waits for a runner with that many, or else with as many as any has.
No runner gets a job that calls for a feature which it has not named.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select, update

from bot.database.settings import DatabaseSettings
from bot.database.tables import run_jobs, runners, upsert
from bot.runner.protocol import Machine
from repro_runner.devices import gpus_wanted, wants_gpu
from repro_runner.job import Job


def need_of(job: Job) -> str:
    """As in `prefers-gpu:4+refs`: the device, how many if not one, and the features."""
    device = "gpu" if job.device == "gpu" else "prefers-gpu" if wants_gpu(job) else "any"
    count = f":{gpus_wanted(job)}" if wants_gpu(job) and gpus_wanted(job) > 1 else ""
    return "+".join([device + count, *sorted(job.features)])


def queued_needs(connection: Connection, ready_by: float = math.inf) -> Sequence[str]:
    job = run_jobs.c
    return connection.scalars(select(job.need).where(job.state == "queued", job.ready_at <= ready_by).distinct()).all()


@dataclass(frozen=True)
class Runner:
    name: str
    host: str
    version: str
    gpus: Sequence[str]
    features: Sequence[str]
    seen_at: float
    online: bool
    fault: str | None = None
    """Why it handed its last job back. It is forgotten when the runner next gives a result."""


@dataclass(frozen=True)
class Fleet:
    runners: tuple[Runner, ...]
    expected_gpus: int
    """The most that one run can get on a runner that is online, or was so lately that it is worth waiting for."""

    def fits(self, runner: Runner | Machine, need: str) -> bool:
        devices, *features = need.split("+")
        device, _, count = devices.partition(":")
        least = 0 if device == "any" else max(min(int(count or 1), self.expected_gpus), device == "gpu")
        return _gpus_for_a_run(runner) >= least and set(features) <= set(runner.features)

    def serves(self, need: str) -> bool:
        return any(runner.online and self.fits(runner, need) for runner in self.runners)


def read_fleet(connection: Connection, settings: DatabaseSettings, now: float) -> Fleet:
    online_since = now - settings.lease_seconds
    known = tuple(
        Runner(
            it.name, it.host, it.version, it.gpus, it.features or (), it.seen_at, it.seen_at >= online_since, it.fault
        )
        for it in connection.execute(select(runners).order_by(runners.c.name, runners.c.host))
    )
    expected_since = online_since - settings.gpu_wait_minutes * 60
    expected = (_gpus_for_a_run(runner) for runner in known if runner.seen_at >= expected_since)
    return Fleet(known, expected_gpus=max(expected, default=0))


def _gpus_for_a_run(runner: Runner | Machine) -> int:
    return len(runner.gpus if "several-gpus" in runner.features else runner.gpus[:1])


def record_runner(connection: Connection, name: str, machine: Machine, now: float) -> None:
    facts = {"version": machine.version, "gpus": machine.gpus, "features": machine.features, "seen_at": now}
    upsert(connection, runners, {"name": name, "host": machine.host, **facts}, facts)


def touch_runner(connection: Connection, name: str, host: str, now: float) -> None:
    connection.execute(update(runners).where(runners.c.name == name, runners.c.host == host).values(seen_at=now))


def note_fault(connection: Connection, name: str, host: str, fault: str | None) -> None:
    connection.execute(update(runners).where(runners.c.name == name, runners.c.host == host).values(fault=fault))
