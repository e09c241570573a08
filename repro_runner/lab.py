"""The one interface between deciding what to run and running it."""

import errno
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Literal, Protocol

from classifiers.errors import TriageError
from repro_runner.job import Device, Job, Limits

DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EACCES)
_MACHINE_ERRORS = (*DISK_ERRORS, errno.EPERM, errno.ENOENT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)

Progress = Callable[[str], None]
"""Told of each step before it starts. It may raise to cancel the job."""
Checkout = Callable[[], Path]
"""Gives the project's git repository, fetching it if need be. Raises SourceError."""


class Milestone(str):
    """A step that says how far a search has come, and so is worth showing to whoever waits."""


class MachineError(TriageError):
    """The disk, the index, the GPU or the sandbox has failed, which says nothing about the issue.

    The message is for the operator, and is never published.
    """


@contextmanager
def machine_faults() -> Iterator[None]:
    """Raises MachineError for those of the system's errors that no issue can bring about, as by a long file name."""
    try:
        yield
    except OSError as error:
        if error.errno not in _MACHINE_ERRORS:
            raise
        raise MachineError(f"{error.strerror} ({error.filename or 'the cache'}). Run `triage doctor`.") from error


class NoSandboxError(MachineError):
    """This machine cannot isolate a script. The message says how to mend that."""


class NoIndexError(TriageError):
    """There is no package index in reach, and installed environments are to do."""


class BuildError(TriageError):
    """An environment cannot be built, or failed its smoke test."""


class SourceError(BuildError):
    """The project's repository cannot be had or read. The message may be published."""


class NoBuildError(BuildError):
    """The commit holds no Python project."""


@dataclass(frozen=True)
class Gpu:
    name: str
    driver: str
    compute_capability: str
    memory_mb: int


@dataclass(frozen=True)
class Release:
    version: str
    released: date
    requires_python: str | None = None
    yanked: bool = False


@dataclass(frozen=True)
class EnvironmentSpec:
    """An environment to build. Names and versions come from a stranger, so the lab checks each one."""

    modules: tuple[str, ...]
    """What the script imports. The lab maps these to allowed packages."""
    pins: Mapping[str, str] = field(default_factory=dict)
    """Versions for those packages and their dependencies; other names are ignored. Empty means the latest of all."""
    python: str | None = None
    """The wanted interpreter. Without one, the usual one of the pins' day or of `as_of`, or else the newest."""
    cuda: str | None = None
    """`cuda12` or `cuda13` for a GPU build, `any` for whichever fits this machine, or None for a CPU build."""
    as_of: date | None = None
    """Nothing later is installed. Unpinned packages date from the newest pin; with no pin of the package most
    likely at fault or of its framework, from this day."""
    overrides: Mapping[str, str] = field(default_factory=dict)
    """Versions forced on packages that are installed anyway, to plant a fault. Ours, never a stranger's."""
    package: str | None = None
    """The project's own distribution. It is installed whatever the script imports, and is the one at fault."""
    helpers: tuple[str, ...] = ()
    """Modules that a package was seen to need and not to declare."""
    script: str = field(default="", compare=False)
    """Not run. The submodules that it imports are compiled, so that each run need not do that again."""
    commit: str | None = None
    """The project's own package is built from this commit of its repository."""
    ref: str | None = None
    """What that commit is called, unless it is a release's tag."""
    development_version: str | None = None
    """The reporter's, as they wrote it. It is built if it names a commit of the repository."""
    is_nightly: bool = False
    """What the operator has named as the project's main."""
    beside: "BuiltEnvironment | None" = None
    """What a commit is compared with, and so shares every other package with if it can."""
    holds_the_rest: bool = False
    """It must share them, less the `overrides`."""
    is_of_its_day: bool = False
    """A commit's dependencies are rather those of its day than the latest."""
    is_checked: bool = True
    """False spares a smoke test to what may be run only once: a commit, or a release that has yet to be installed."""


@dataclass(frozen=True)
class Runtime:
    """What a sandbox must show of the host for one interpreter to work."""

    python: Path
    """As the script sees it."""
    mounts: Mapping[Path, Path]
    """A path in the sandbox to the host's path that appears there, read-only."""
    package_folders: tuple[Path, ...] = ()
    python_path: tuple[Path, ...] = ()
    gpu_only: tuple[str, ...] = ()
    """Patterns under the package folders that a CPU run must not see."""
    host_cuda: bool = False
    """Whether it may lean on the host's CUDA toolkit, as a ready-made environment may."""
    bytecode: Path | None = None
    """The mount that keeps its bytecode, where that is not beside the sources."""
    lease: object = field(default=None, compare=False, repr=False)
    """Keeps the environment from eviction for as long as it is referred to."""
    imported: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """The modules that its smoke test imported."""
    beneath: "Runtime | None" = field(default=None, compare=False, repr=False)
    """The same without the commit that was laid over it."""

    @property
    def interpreter(self) -> Path:
        """The real program on the host, which knows nothing of a virtual environment."""
        shown = (host / self.python.relative_to(at) for at, host in self.mounts.items() if at in self.python.parents)
        return next(shown, self.python).resolve()

    def with_mount(self, inside: Path, host: Path) -> "Runtime":
        return replace(self, mounts={**self.mounts, inside: host})


@dataclass(frozen=True)
class BuiltEnvironment:
    """An environment that has passed its smoke test, unless its spec spared it that."""

    python: Path
    versions: Mapping[str, str]
    """`python` and every installed package."""
    packages: tuple[str, ...]
    """The packages that the script imports, the one most likely at fault first."""
    notes: tuple[str, ...] = ()
    """Each way in which it differs from what was wanted, as a sentence."""
    exact: bool = True
    """False where a package that the script imports is not at the wanted version."""
    runtime: Runtime | None = field(default=None, compare=False, repr=False)
    """For the lab that built it."""
    own_modules: tuple[str, ...] = ()
    """What the first of `packages` is imported as."""
    dependent_modules: tuple[str, ...] = ()
    """Those of the script's imports whose packages depend on that one, and so may call it."""
    commit: str | None = None
    ref: str | None = None
    """What it is called, if it is not a release."""

    @property
    def name(self) -> str:
        """As in "jax 0.10.2" or "jax at main"."""
        which = f"at {self.ref}" if self.commit and self.ref else self.version
        return f"{self.packages[0] if self.packages else 'Python'} {which}"

    @property
    def version(self) -> str:
        return self.versions[self.packages[0] if self.packages else "python"]


@dataclass(frozen=True)
class RunRequest:
    script: str
    device: Device
    limits: Limits
    variables: Mapping[str, str] = field(default_factory=dict)
    masked_libraries: tuple[str, ...] = ()
    """File name patterns, such as `libnvrtc.so*`, to hide from the script."""
    collect: str | None = None
    """A pattern under the scratch folder, whose text files come back up to a cap."""
    gpus: int = 1
    """How many a GPU run gets, as far as the lab has them."""
    is_timed: bool = False
    library_folders: tuple[str, ...] = ()
    """Patterns under the package folders, such as `nvidia/*/lib`, to put on the loader's path."""
    traces_libraries: bool = False


@dataclass(frozen=True)
class Execution:
    """What the sandbox saw. The script controls `stdout`, `stderr` and `files`, and can write none of the rest."""

    exit_code: int | None
    signal: str | None
    """The signal that ended the script, such as `SIGSEGV`. Never one that we sent."""
    limit: Literal["time", "memory", "disk", "processes", "output"] | None
    """The limit of ours that the run hit."""
    stdout: str
    stderr: str
    device: Device
    """The device that was really used."""
    seconds: float
    files: Mapping[str, str] = field(default_factory=dict)
    last_output_at: float = 0.0
    """Seconds from its start."""
    loader_log: str = ""
    """If libraries were traced, the lines of glibc's loader that name a search or a load. The script can forge it."""

    @property
    def was_cut(self) -> bool:
        """Some of the output was left out, and the bug may have been in it."""
        return " bytes left out ...]\n" in self.stdout + self.stderr


WarmRun = Callable[[str, float], Execution]
"""Runs a script for at most so many seconds."""


class Lab(Protocol):
    """Safe to call from several threads. Any call may raise MachineError."""

    def gpus(self) -> Sequence[Gpu]: ...

    def with_source(self, job: Job, checkout: Checkout) -> "Lab":
        """The same lab, able to build the commits of the job's package."""

    def has_nightly(self, package: str) -> bool: ...

    def packages_for(self, modules: Sequence[str]) -> tuple[str, ...]:
        """The allowed packages that provide these modules. Raises BuildError, naming any that none provides."""

    def releases(self, package: str, as_of: date | None) -> Sequence[Release]:
        """Final releases that have wheels, in version order. Raises NoIndexError."""

    def build(self, wanted: EnvironmentSpec, progress: Progress) -> BuiltEnvironment:
        """Raises BuildError. With no index, the closest installed environment, with a note."""

    def run(self, built: BuiltEnvironment, request: RunRequest) -> Execution:
        """Runs the script once, in the sandbox."""

    def warm(self, built: BuiltEnvironment, request: RunRequest) -> AbstractContextManager[WarmRun]:
        """Runs variants of the request's script, each forked from an interpreter that has made the script's imports.

        A variant may lean on an import that it no longer makes, so confirm the last one with `run`.
        """
