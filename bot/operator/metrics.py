"""Prometheus metrics. They are read from the database at each scrape, so every server gives the same figures.

They hold counts only, and no name of a repository or a runner, which is why they need no token.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from bot.database.tables import deliveries, failures, issues, repositories, run_jobs, runners, servers
from bot.run_queue.queue import RunQueue
from repro_runner.result import Verdict

COUNTS = {
    "repositories": select(func.count()).select_from(repositories),
    "issues": select(func.count()).where(issues.c.engaged),
    "issues_due": select(func.count()).where(issues.c.due_at.is_not(None)),
    "issues_postponed": select(func.count()).where(issues.c.due_at.is_not(None), issues.c.waiting),
    "runners_with_fault": select(func.count()).where(runners.c.fault.is_not(None)),
    "recent_deliveries": select(func.count()).select_from(deliveries),
    "recent_failures": select(func.count()).select_from(failures),
    "servers": select(func.count()).where(servers.c.seen_at > 0),
}
STATES = ("queued", "running", "done", "abandoned", "cancelled")


@dataclass(frozen=True)
class Figures(Collector):
    queue: RunQueue

    def collect(self) -> Iterator[Metric]:
        with self.queue.engine.connect() as connection:
            yield from _job_figures(connection, self.queue.clock())
            for name, query in COUNTS.items():
                description = name.replace("_", " ").capitalize() + "."
                yield GaugeMetricFamily(f"triage_{name}", description, value=connection.scalar(query) or 0)
        online = GaugeMetricFamily("triage_runners_online", "Runners that are online.", labels=["device"])
        devices = ["gpu" if runner.gpus else "cpu" for runner in self.queue.fleet().runners if runner.online]
        for device in ("cpu", "gpu"):
            online.add_metric([device], devices.count(device))
        yield online


def _job_figures(connection: Connection, now: float) -> Iterator[Metric]:
    yield _tally(connection, "triage_run_jobs", "Jobs that are kept, by state.", "state", STATES)
    yield _tally(connection, "triage_run_verdicts", "Results that are kept, by verdict.", "verdict", get_args(Verdict))
    queued = select(func.min(run_jobs.c.created_at), func.count().filter(run_jobs.c.stranded))
    oldest, stranded = connection.execute(queued.where(run_jobs.c.state == "queued")).one()
    yield GaugeMetricFamily("triage_run_jobs_without_runner", "Queued jobs that no runner online fits.", value=stranded)
    waited = 0 if oldest is None else now - oldest
    yield GaugeMetricFamily("triage_run_oldest_queued_seconds", "The age of the oldest queued job.", value=waited)


def _tally(connection: Connection, name: str, description: str, column: str, values: tuple[str, ...]) -> Metric:
    query = select(run_jobs.c[column], func.count()).group_by(run_jobs.c[column])
    counted = dict(connection.execute(query).all())
    family = GaugeMetricFamily(name, description, labels=[column])
    for value in values:
        family.add_metric([value], counted.get(value, 0))
    return family
