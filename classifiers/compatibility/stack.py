"""The part of a reported environment that is sure enough to find fault with."""

from dataclasses import dataclass

from classifiers.compatibility.requirements import JaxRelease, Number, load_requirements
from classifiers.environment.gpus import compute_capability
from classifiers.facts import Environment

_SELF_CONTAINED = "0.4.30"
"""From here on, jax depends on its jaxlib and needs no index of its own for CUDA."""


@dataclass(frozen=True, slots=True)
class Stack:
    environment: Environment

    def is_sure_of(self, name: str) -> bool:
        return name not in self.environment.uncertain and name not in self.environment.unreleased

    def version(self, name: str) -> Number | None:
        return Number.parse(self.environment.versions.get(name)) if self.is_sure_of(name) else None

    def exact(self, name: str) -> Number | None:
        """A version with all of its three parts, which "jax 0.4" lacks."""
        version = self.version(name)
        return version if version and len(version.parts) >= 3 else None

    def built_against(self, name: str) -> Number | None:
        return Number.parse(self.environment.built_against.get(name))

    @property
    def release(self) -> JaxRelease | None:
        return load_requirements().release(self.exact("jax"))

    @property
    def wheels(self) -> int | None:
        """The CUDA major of JAX's wheels."""
        flavour = self.environment.cuda_wheels
        return int(flavour.removeprefix("cuda")) if flavour and self.is_sure_of("cuda_wheels") else None

    @property
    def capability(self) -> Number | None:
        gpu = self.environment.gpu
        return Number.parse(compute_capability(gpu)) if gpu and self.is_sure_of("gpu") else None

    @property
    def needs_old_cudnn(self) -> bool:
        return bool(self.capability and self.capability.is_before(load_requirements().cudnn.capability))

    @property
    def may_use_cuda(self) -> bool:
        """Whether CUDA matters here. With CUDA wheels, a broken set-up may be why the CPU was used."""
        device = self.environment.device
        return device in ("gpu", None) or (device == "cpu" and self.wheels is not None)

    def install_jax(self, version: str | None = None, cuda: int | None = None) -> str:
        """The command that installs jax with all that must match it, in the reporter's flavour.

        It keeps `version` if that can still be installed whole from the package index, and otherwise takes the latest.
        """
        requirements = load_requirements()
        release = requirements.release(Number.parse(version))
        major = cuda or self.wheels or (12 if self.environment.device == "gpu" else None)
        if release is None or version in requirements.yanked or Number(release.version).is_before(_SELF_CONTAINED):
            release = None
        if major and major not in (release or requirements.releases[requirements.newest]).cuda:
            major = 12
        extra = "[tpu]" if self.environment.device == "tpu" else ""
        if major:
            extra = f"[cuda{major}-local]" if self.environment.cuda_libraries == "local" else f"[cuda{major}]"
        cap = f' "{requirements.cudnn.cap}"' if extra == "[cuda12]" and self.needs_old_cudnn else ""
        return (f'pip install "jax{extra}=={release.version}"' if release else f'pip install -U "jax{extra}"') + cap
