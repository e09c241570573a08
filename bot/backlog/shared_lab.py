"""One job's view of a lab that many share: its runs wait for a core, and what may not hold on another day is noted."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import date

from repro_runner.environments.smoke import SmokeError
from repro_runner.environments.uv import ConflictError, UvError
from repro_runner.job import Job
from repro_runner.lab import (
    BuiltEnvironment,
    Checkout,
    EnvironmentSpec,
    Execution,
    Gpu,
    Lab,
    Progress,
    Release,
    RunRequest,
    WarmRun,
)


@dataclass(frozen=True)
class SharedLab:
    lab: Lab
    cores: threading.Semaphore
    faults: list[str] = field(default_factory=list)

    def gpus(self) -> Sequence[Gpu]:
        return self.lab.gpus()

    def with_source(self, job: Job, checkout: Checkout) -> "SharedLab":
        return replace(self, lab=self.lab.with_source(job, checkout))

    def has_nightly(self, package: str) -> bool:
        return self.lab.has_nightly(package)

    def packages_for(self, modules: Sequence[str]) -> tuple[str, ...]:
        return self.lab.packages_for(modules)

    def releases(self, package: str, as_of: date | None) -> Sequence[Release]:
        return self.lab.releases(package, as_of)

    def build(self, wanted: EnvironmentSpec, progress: Progress) -> BuiltEnvironment:
        try:
            return self.lab.build(wanted, progress)
        except (SmokeError, UvError) as error:
            # Versions that conflict, or a package that fails by itself, would be the same on another day.
            if error.limit if isinstance(error, SmokeError) else not isinstance(error, ConflictError):
                self.faults.append(str(error))
            raise

    def run(self, built: BuiltEnvironment, request: RunRequest) -> Execution:
        # The wait is outside the sandbox, so it does not count against the run's time limit.
        with self.cores:
            execution = self.lab.run(built, request)
        if execution.limit == "memory" and not (execution.stdout or execution.stderr):
            # This is also how the host's out-of-memory killer looks.
            self.faults.append("A run was killed for memory, which others may have taken.")
        return execution

    def warm(self, built: BuiltEnvironment, request: RunRequest) -> AbstractContextManager[WarmRun]:
        return self.lab.warm(built, request)
