"""What reading an issue yields. Every string here may hold a stranger's text, unless it says otherwise."""

from typing import Literal

from classifiers.model import Model

Kind = Literal["bug", "feature", "question", "info"]
ReproStatus = Literal["runnable", "repaired", "fragment", "external", "absent"]
UNDEFINED = "the definition"


class Environment(Model):
    versions: dict[str, str] = {}
    """The failing environment: a normalised package name, `python`, `driver`, `cudnn` or `cuda` to a public version."""
    sources: dict[str, str] = {}
    """The text that each of `versions` was read from."""
    working: dict[str, tuple[str, ...]] = {}
    """Versions that the reporter says work."""
    built_against: dict[str, str] = {}
    unreleased: dict[str, str] = {}
    """Packages from a nightly or a source build, with the version as it was written."""
    device: Literal["cpu", "gpu", "tpu", "other"] | None = None
    """Where the failure was seen. `gpu` means NVIDIA; ROCm, Metal and the like are `other`."""
    gpu: str | None = None
    device_count: int | None = None
    cuda_wheels: Literal["cuda11", "cuda12", "cuda13"] | None = None
    platform: Literal["linux", "macos", "windows"] | None = None
    machine: Literal["x86_64", "aarch64"] | None = None
    variables: dict[str, str] = {}
    cuda_libraries: Literal["pip", "local"] | None = None
    """Whether CUDA and cuDNN come from pip's wheels or from the machine."""
    library: str | None = None
    """The named package, or else the framework that the issue is mostly about, such as `jax` or `torch`."""
    uncertain: tuple[str, ...] = ()
    """Names in `versions`, or `gpu`, `platform` or `cuda_wheels`, that rest on weak or conflicting evidence."""


class Signature(Model):
    id: str
    evidence: str
    """A short passage of the issue, verbatim."""
    strength: Literal["message", "described", "mentioned"] = "message"
    """A program's own message, the reporter's description of the failure, or a failure that is only talked about."""
    advice: str = ""
    """The next step, in our own words."""
    needs: tuple[str, ...] = ()
    """What a diagnosis needs to know: names in `Environment.versions`, `gpu` or `repro`."""


class Repro(Model):
    status: ReproStatus = "absent"
    code: str | None = None
    repairs: tuple[str, ...] = ()
    """Each change that was made to the reporter's code, as a plain phrase."""
    missing: tuple[str, ...] = ()
    """Why a fragment cannot run, each as a plain noun phrase: "a call to f, with inputs"."""
    modules: tuple[str, ...] = ()
    """Top-level modules that the code imports, without the standard library's."""
    variables: dict[str, str] = {}
    """Allow-listed environment variables from the reporter's command line."""
    links: tuple[str, ...] = ()
    """Where the script is said to be, when it is not in the issue."""
    echoed: tuple[str, ...] = ()
    """The output lines that were removed from the chosen code (prompt results, pasted prints), in order. No errors."""

    origin: Literal["reporter", "maintainer", "model"] = "reporter"
    """Who wrote the script."""
    quote: str | None = None
    """The words of the issue that a model's script was held to."""

    @property
    def can_run(self) -> bool:
        return self.status in ("runnable", "repaired")

    @property
    def lacks_only_names(self) -> bool:
        """The installed project may have them."""
        return len(self.missing) == 1 and self.missing[0].startswith(UNDEFINED)


class Conflict(Model):
    """Two parts of the reported environment that cannot work together. Written in our own words."""

    id: str
    problem: str
    fix: str
    command: str | None = None


class Ask(Model):
    """Something that the reporter has not given yet. Written in our own words."""

    topic: Literal["versions", "repro"]
    request: str
    command: str | None = None
