"""Checks of the driver, the GPU, CUDA and cuDNN against each other."""

import re
from collections.abc import Iterator

from classifiers.compatibility.requirements import Number, load_requirements
from classifiers.compatibility.stack import Stack
from classifiers.facts import Conflict

_CUDA_FOLDER = re.compile(r"cuda|cudnn", re.IGNORECASE)
_NOT_A_TOOLKIT = re.compile(r"site-packages|dist-packages|compat|CUPTI")


def _toolkit(stack: Stack) -> Number | None:
    """The CUDA that the framework runs on. Wheels bring their own, whatever the machine has."""
    environment = stack.environment
    installed = stack.version("cuda")
    if environment.library == "torch":
        return stack.built_against("cuda") or (None if "torch" in environment.versions else installed)
    if stack.wheels and (environment.cuda_libraries != "local" or not installed or installed.major != stack.wheels):
        return Number(str(stack.wheels))
    if environment.cuda_wheels and not stack.wheels:
        return None
    if installed and stack.release and installed.major not in stack.release.cuda:
        return None
    return installed


def _uses_jax(stack: Stack) -> bool:
    return stack.environment.library == "jax" or "jax" in stack.environment.versions


def check_driver(stack: Stack) -> Iterator[Conflict]:
    driver, toolkit = stack.version("driver"), _toolkit(stack)
    majors = load_requirements().cuda
    if not driver or not toolkit or toolkit.major not in majors or not driver.is_before(majors[toolkit.major].driver):
        return
    # NVIDIA's containers hold unreleased builds, and a compatibility layer that lets an older driver serve them.
    environment = stack.environment
    if environment.library in environment.unreleased or "compat" in environment.variables.get("LD_LIBRARY_PATH", ""):
        return
    can_step_back = _uses_jax(stack) and toolkit.major == 13 and not driver.is_before(majors[12].driver)
    yield Conflict(
        id="driver-too-old",
        problem=f"CUDA {toolkit.major} needs driver {majors[toolkit.major].driver} or later; the driver is {driver}.",
        fix="Use the CUDA 12 wheels, or upgrade the driver."
        if can_step_back
        else "Upgrade the driver, or use a build for an older CUDA.",
        command=_to_cuda_12(stack) if can_step_back else None,
    )


def _to_cuda_12(stack: Stack) -> str:
    install = stack.install_jax(str(stack.exact("jax")), cuda=12)
    return f"pip uninstall -y jax-cuda13-plugin jax-cuda13-pjrt && {install}"


def check_architecture(stack: Stack) -> Iterator[Conflict]:
    capability, toolkit = stack.capability, _toolkit(stack)
    if not capability or not toolkit:
        return
    requirements = load_requirements()
    major, first = requirements.cuda.get(toolkit.major), requirements.first_toolkit.get(capability.major)
    # The floor of CUDA 13 is NVIDIA's. The earlier ones are JAX's own.
    if major and capability.is_before(major.capability) and (_uses_jax(stack) or toolkit.major >= 13):
        can_step_back = (
            _uses_jax(stack) and toolkit.major == 13 and not capability.is_before(requirements.cuda[12].capability)
        )
        yield Conflict(
            id="gpu-too-old",
            problem=f"CUDA {toolkit.major} builds need compute capability {major.capability}, not {capability}.",
            fix="Use the CUDA 12 wheels." if can_step_back else "Use a build for an older CUDA, or a newer GPU.",
            command=_to_cuda_12(stack) if can_step_back else None,
        )
    elif first and toolkit.is_before(first):
        yield Conflict(
            id="gpu-too-new",
            problem=f"A GPU of compute capability {capability} needs CUDA {first} or later, and CUDA is {toolkit}.",
            fix=f"Use a build for CUDA {first} or later.",
            command='pip install -U "jax[cuda12]"' if _uses_jax(stack) else None,
        )


def check_cudnn(stack: Stack) -> Iterator[Conflict]:
    loaded, built, release = stack.version("cudnn"), stack.built_against("cudnn"), stack.release
    if not loaded:
        return
    major = stack.wheels or getattr(_toolkit(stack), "major", None)
    wheel = f"nvidia-cudnn-cu{major}" if major in load_requirements().cuda else None
    in_use = stack.environment.cuda_libraries == "local" or stack.version("nvidia-cudnn-cu12") == loaded
    floor = load_requirements().cudnn
    if built and (loaded.major != built.major or Number(".".join(map(str, loaded.parts[:2]))).is_before(built)):
        yield _cudnn_conflict(f"cuDNN {loaded} is loaded, but the library was built against {built}.", built, wheel)
    elif not built and release and stack.wheels == 12 and in_use and loaded.is_before(release.cudnn):
        problem = (
            f"The CUDA 12 wheels of jax {release.version} need cuDNN {release.cudnn} or later, and cuDNN is {loaded}."
        )
        yield _cudnn_conflict(problem, Number(release.cudnn), wheel)
    elif in_use and stack.needs_old_cudnn and not loaded.is_before(floor.release):
        yield Conflict(
            id="cudnn-too-new",
            problem=f"cuDNN {loaded} needs compute capability {floor.capability}, not {stack.capability}.",
            fix=f"Install a cuDNN before {floor.release}.",
            command=f'pip install "{floor.cap}"' if major == 12 else None,
        )
    elif _uses_jax(stack) and loaded.parts[:3] == (9, 10, 0) and not (built and built.parts[:3] == (9, 10, 0)):
        problem = "cuDNN 9.10.0 is not binary compatible with other releases; JAX needs to be built against it."
        yield _cudnn_conflict(problem, Number("9.10.1"), wheel)


def _cudnn_conflict(problem: str, needed: Number, wheel: str | None) -> Conflict:
    return Conflict(
        id="cudnn-mismatch",
        problem=problem,
        fix=f"Install cuDNN {needed} or a later {needed.major}.x, and keep other copies off the library path.",
        command=f'pip install -U "{wheel}>={needed},<{needed.major + 1}"' if wheel else None,
    )


def check_library_path(stack: Stack) -> Iterator[Conflict]:
    folders = stack.environment.variables.get("LD_LIBRARY_PATH", "").split(":")
    has_toolkit = any(_CUDA_FOLDER.search(folder) and not _NOT_A_TOOLKIT.search(folder) for folder in folders)
    if has_toolkit and stack.environment.cuda_libraries == "pip":
        yield Conflict(
            id="library-path",
            problem="`LD_LIBRARY_PATH` names a CUDA folder, whose libraries can override those that pip installed.",
            fix="Run without it.",
            command="unset LD_LIBRARY_PATH",
        )


def check_wheels(stack: Stack) -> Iterator[Conflict]:
    wheels, release, platform = stack.wheels, stack.release, stack.environment.platform
    # A release that is not listed may have wheels for a later CUDA.
    if wheels and release and wheels not in release.cuda and release.version in load_requirements().releases:
        yield Conflict(
            id="no-such-wheels",
            problem=f"jax {release.version} has no wheels for CUDA {wheels}.",
            fix="Use the CUDA 12 wheels.",
            command=stack.install_jax(release.version, cuda=12),
        )
    elif wheels and release and platform == "windows" and stack.is_sure_of("platform"):
        yield Conflict(
            id="no-cuda-on-windows",
            problem="JAX's CUDA wheels are built for Linux only.",
            fix="Install it under WSL2.",
            command="wsl --install",
        )
