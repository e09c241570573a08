"""One job's view of a lab that many share: its runs wait for a core, and the machine's faults are noted.

A replay turns such a fault into a sentence, after which it cannot be told from an answer.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from subprocess import SubprocessError

from classifiers.errors import TriageError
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
    NoIndexError,
    NoSandboxError,
    Progress,
    Release,
    RunRequest,
    WarmRun,
)

_NO_INDEX = "No package index is in reach."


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
        with self._watching():
            return self.lab.releases(package, as_of)

    def build(self, wanted: EnvironmentSpec, progress: Progress) -> BuiltEnvironment:
        with self._watching():
            built = self.lab.build(wanted, progress)
        if _NO_INDEX in built.notes:
            self.faults.append(_NO_INDEX)
        return built

    def run(self, built: BuiltEnvironment, request: RunRequest) -> Execution:
        # The wait is outside the sandbox, so it does not count against the run's time limit.
        with self.cores, self._watching():
            execution = self.lab.run(built, request)
        if execution.limit == "memory" and not (execution.stdout or execution.stderr):
            # This is also how the host's out-of-memory killer looks.
            self.faults.append("A run was killed for memory, which others may have taken.")
        return execution

    def warm(self, built: BuiltEnvironment, request: RunRequest) -> AbstractContextManager[WarmRun]:
        return self.lab.warm(built, request)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except TriageError as error:
            if _is_a_fault(error):
                self.faults.append(str(error))
            raise


def _is_a_fault(error: BaseException | None) -> bool:
    """Versions that conflict, or a package that is not allowed, would be the same on another day."""
    if error is None or isinstance(error, ConflictError):
        return False
    if isinstance(error, SmokeError):
        return str(error).endswith(" limit.")
    return isinstance(error, NoIndexError | NoSandboxError | UvError | OSError | SubprocessError) or _is_a_fault(
        error.__context__
    )
