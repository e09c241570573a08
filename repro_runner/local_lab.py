"""The lab on this machine: environments built with uv, scripts run under bubblewrap."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date
from pathlib import Path

from packaging.utils import canonicalize_name

from repro_runner.environments.builder import Builder
from repro_runner.lab import (
    BuildError,
    BuiltEnvironment,
    EnvironmentSpec,
    Execution,
    Gpu,
    Progress,
    Release,
    RunRequest,
    Runtime,
    WarmRun,
)
from repro_runner.sandbox.sandbox import Sandbox
from repro_runner.settings import RunnerSettings

CHECKOUT = Path(__file__).resolve().parent.parent


class LocalLab:
    def __init__(self, home: Path, settings: RunnerSettings) -> None:
        home = home.resolve()
        private = [home, Path.home(), *([CHECKOUT] if (CHECKOUT / "pyproject.toml").exists() else [])]
        self.home = home
        self.settings = settings
        self.sandbox = Sandbox(private)
        self.builder = Builder(home / "cache", settings, self.sandbox, private)

    def gpus(self) -> Sequence[Gpu]:
        return [card.gpu for card in self.sandbox.cards]

    def packages_for(self, modules: Sequence[str]) -> tuple[str, ...]:
        return self.builder.catalog.select(modules).imported

    def releases(self, package: str, as_of: date | None) -> Sequence[Release]:
        name = canonicalize_name(package)
        if not (oldest := self.builder.catalog.oldest(name)):
            raise BuildError(f"{package[:40]!r} is not on this runner's allow-list.")
        return [wheels.as_release() for wheels in self.builder.index.wheels(name, as_of, oldest)]

    def build(self, wanted: EnvironmentSpec, progress: Progress) -> BuiltEnvironment:
        try:
            return self.builder.build(wanted, progress)
        except OSError as error:
            if error.errno is None:  # Not the system's: `progress` may raise anything.
                raise
            raise BuildError(f"The environment cannot be stored: {error.strerror}. Run `triage doctor`.") from error

    def run(self, built: BuiltEnvironment, request: RunRequest) -> Execution:
        return self.sandbox.run(_runtime(built), self._capped(request))

    def warm(self, built: BuiltEnvironment, request: RunRequest) -> AbstractContextManager[WarmRun]:
        return self.sandbox.warm(_runtime(built), self._capped(request))

    def _capped(self, request: RunRequest) -> RunRequest:
        return replace(request, limits=request.limits.tightened(self.settings.limits))


def _runtime(built: BuiltEnvironment) -> Runtime:
    if built.runtime is None:
        raise ValueError("This environment did not come from a local lab.")
    return built.runtime


def open_lab(home: Path, settings: RunnerSettings | None = None) -> LocalLab:
    """Touches neither the disk nor the network until it is used."""
    return LocalLab(home, settings or RunnerSettings())
