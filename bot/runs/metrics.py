"""Prometheus metrics. They are read from the database at each scrape, so every server gives the same figures.

They hold counts only, and no name of a repository or a runner, which is why they need no token.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from bot.database.tables import run_jobs
from bot.runs.queue import RunQueue
from repro_runner.result import Verdict

Counts = Callable[[], Mapping[str, float]]
"""More figures, each published as `triage_<name>`: a counter where the name ends in `_total`, else a gauge."""

STATES = ("queued", "running", "done", "abandoned", "cancelled")


@dataclass(frozen=True)
class Figures(Collector):
    queue: RunQueue
    counts: Counts

    def collect(self) -> Iterator[Metric]:
        with self.queue.engine.connect() as connection:
            yield from _job_figures(connection, self.queue.clock())
        online = GaugeMetricFamily("triage_runners_online", "Runners that are online.", labels=["device"])
        devices = ["gpu" if runner.gpus else "cpu" for runner in self.queue.fleet().runners if runner.online]
        for device in ("cpu", "gpu"):
            online.add_metric([device], devices.count(device))
        yield online
        for name, value in self.counts().items():
            family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            yield family(f"triage_{name}", name.replace("_", " ").capitalize() + ".", value=value)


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
