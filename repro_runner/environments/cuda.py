"""Which flavours of CUDA wheels suit this machine's GPUs, and which of them a release has."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from classifiers.compatibility.requirements import Number, load_requirements
from classifiers.projects.project import Project
from repro_runner.lab import BuildError, Gpu

# The newest first.
_MAJORS = (13, 12)


@dataclass(frozen=True)
class CudaChoice:
    flavours: tuple[str, ...] = ()
    """The best first. None for a CPU build."""
    caps: tuple[str, ...] = ()
    """Requirements that hold NVIDIA's wheels to releases which still know these GPUs."""

    def fall_backs(self) -> list["CudaChoice"]:
        """This choice, and then what is left of it as each flavour fails."""
        return [CudaChoice(self.flavours[start:], self.caps) for start in range(len(self.flavours))] or [self]

    def flavour_of(self, project: Project, version: str) -> str | None:
        return next((flavour for flavour in self.flavours if _has(project, flavour, version)), None)

    def requirements(self, project: Project, flavour: str) -> list[str]:
        wheels = project.cuda[flavour]
        if "extra" in wheels:
            return [f"{project.name}[{wheels['extra']}]>={wheels['since']}", *self.caps]
        return [f"{project.name}<{wheels['before']}"] if "before" in wheels else []


def choose_cuda(gpus: Sequence[Gpu], wanted: str | None) -> CudaChoice:
    """What runs on every one of these GPUs, the `wanted` flavour first."""
    if not wanted:
        return CudaChoice()
    requirements = load_requirements()
    fitting = [
        f"cuda{major}"
        for major in _MAJORS
        for needs in [requirements.cuda[major]]
        if not any(
            _is_below(gpu.driver, needs.driver) or _is_below(gpu.compute_capability, needs.capability) for gpu in gpus
        )
    ]
    if not fitting:
        found = f"{gpus[0].name}, driver {gpus[0].driver}"
        raise BuildError(f"This runner's GPU or driver ({found}) is too old for any CUDA wheels on the index.")
    is_old = any(_is_below(gpu.compute_capability, requirements.cudnn.capability) for gpu in gpus)
    flavours = sorted(fitting, key=lambda flavour: flavour != wanted)
    return CudaChoice(tuple(flavours), (requirements.cudnn.cap,) if is_old else ())


def _is_below(stated: str, least: str) -> bool:
    number = Number.parse(stated)
    return bool(number and number.is_before(least))


def _has(project: Project, flavour: str, version: str) -> bool:
    wheels = project.cuda.get(flavour)
    if not wheels or version in wheels.get("broken", ()) or Version(version) < Version(wheels["since"]):
        return False
    return "before" not in wheels or Version(version) < Version(wheels["before"])
