"""A library that an issue may be about. Each field is a key of its profile, `profiles/<name>.toml`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False, repr=False)
class Project:
    name: str
    """The normalised name of its distribution, and of its profile."""
    modules: Sequence[str]
    """What it is imported as. By default its name, with underscores."""

    # How issues speak of it.
    title: str = ""
    """Its name in a sentence, where that is not the distribution's."""
    spellings: Sequence[str] = ()
    """Other ways to write its name before a version: in lower case, with `-` for `_`, and two words at most."""
    aliases: Sequence[str] = ()
    """Short names that scripts give it, and that reporters then use for it."""
    version_pattern: str = ""
    """How a real version starts. It rejects typos, and numbers that belong to something else."""
    marks: Sequence[str] = ()
    """Text that shows an issue to be about it. A version with no name goes to the library with the most marks."""
    mark_weight: float = 1
    form: str = ""
    """Text from its own issue form or environment report, which counts for many marks."""
    report_command: str = ""
    """What a reporter runs to print their environment."""
    report_covers: Sequence[str] = ()
    """What that command tells besides its own version: names in `Environment.versions`, or `gpu`."""
    imports: Mapping[str, Any] = field(default_factory=dict)
    """The imports that its users leave out, in the form that `repro/standard_imports.toml` explains."""

    pure_calls: Sequence[str] = ()
    """How calls start that always give a value, so that a prompt would show it."""
    effect_calls: Sequence[str] = ()
    """How calls start that are made for their effect."""
    traceback_notes: Sequence[str] = ()
    """Exception types that it adds to a traceback only to explain it."""
    validates_in: str = ""
    """The method in which it now makes the checks that its constructors once made."""

    # Its place among libraries.
    level: int = 100
    """Its height in the stack. Of the libraries that a script imports, the highest is taken to be at fault."""
    built_on: str = ""
    """The framework that it extends, whose version dates a report about it, and whose switches apply to it."""
    companions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Packages released in step with it, with their spellings. Unless pinned, each is the newest not ahead of it."""
    is_foundation: bool = False
    """Scripts lean on it whether or not they import it, so bisection holds it still."""
    is_reference: bool = False
    """Reports about other libraries take its results to be right."""
    repository: str = ""
    """On GitHub, as `owner/name`."""
    tag: str = "v{}"
    """A release's tag, with `{}` for the version."""
    upstream: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For a companion that is compiled from another project: that one's `title` and `repository`, and the `files` of
    this one in which a `pattern` finds its commit."""

    # How it is installed.
    is_allowed: bool = True
    """Whether it is installed for any script that imports it."""
    needs: Sequence[str] = ()
    """Other packages that are installed and smoke-tested with it, besides its framework."""
    undeclared: Sequence[str] = ()
    """What some of its releases need and do not ask for, since `python -m venv` used to bring it."""
    oldest: str = "0"
    """The first release that works with wheels from the index."""
    smoke: str = ""
    """Code that any healthy release passes, too plain to meet a real bug. By default, an import."""
    smoke_gpu: str = ""
    """Code that must make it use the GPU."""
    warm: Sequence[str] = ()
    """More modules to compile, where the release has them."""
    gpu_only: Sequence[str] = ()
    """Paths under site-packages that a CPU run must not see."""
    cuda: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each flavour of CUDA wheels: the releases `since` and `before` which it has them, less any that are `broken`;
    the `extra` that brings them, unless they come unasked; and its `plugins`."""

    # How a run of it is varied.
    eager_variables: Mapping[str, str] = field(default_factory=dict)
    """The variables that turn compilation off."""
    precise_variables: Mapping[str, str] = field(default_factory=dict)
    """The variables that raise matmul precision on a GPU. The first is the one to tell a reporter of."""
    appended_variables: Sequence[str] = ()
    """Variables that hold a list of flags, so that ours are added to the reporter's."""
    device_variables: Sequence[str] = ()
    """Variables that choose its device."""
    cpu_devices: Mapping[str, str] = field(default_factory=dict)
    """The variables that split the CPU into `{}` devices."""
    finish: str = ""
    """An expression that waits for the work that it has queued, so that a timing holds all of it."""
    device_peak: str = ""
    """An expression for the most bytes that it has held on the GPU."""
    screen_repairs: Sequence[Mapping[str, str]] = ()
    """What stands in for a screen: a `name`, words that the `script` and perhaps the `log` hold, and an `opening` or an
    `ending` for the script. Without `log`, it is tried where a reported error did not show."""
    workarounds: Sequence[Mapping[str, Any]] = ()
    """Experiments on a failure that showed. The keys are those of `Change` in `repro_runner/search`."""
    faults: Sequence[Mapping[str, Any]] = ()
    """Experiments on a script that passed."""

    def __repr__(self) -> str:
        return f"Project({self.name!r})"

    @property
    def framework(self) -> str:
        """The name of the framework that it is built on, or else its own."""
        return self.built_on or self.name

    @property
    def words(self) -> tuple[str, ...]:
        """Every way in which an issue names it, in lower case."""
        return tuple(dict.fromkeys(map(str.lower, (self.name, *self.modules, *self.spellings, *self.aliases))))
