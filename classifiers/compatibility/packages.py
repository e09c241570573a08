"""Checks of jax against the Python packages around it."""

from collections.abc import Iterator

from classifiers.compatibility.requirements import Number, load_requirements
from classifiers.compatibility.stack import Stack
from classifiers.facts import Conflict

_REFUSES_NEWER_JAXLIB = "0.3.15"
_REFUSES_OTHER_PLUGIN = "0.5.3"
_BUILT_FOR_NUMPY_2 = "0.4.26"
_MATCHING_SET = "Install jax again with its extra, which brings the matching packages."


def check_jaxlib(stack: Stack) -> Iterator[Conflict]:
    jax, jaxlib = stack.exact("jax"), stack.exact("jaxlib")
    if not jax or not jaxlib:
        return
    if not jax.is_before(_REFUSES_NEWER_JAXLIB) and jax.is_before(jaxlib):
        yield Conflict(
            id="jaxlib-too-new",
            problem=f"jaxlib {jaxlib} is newer than jax {jax}, which refuses it at import.",
            fix="Upgrade jax.",
            command=stack.install_jax(str(jaxlib)),
        )
    elif stack.release and jaxlib.is_before(stack.release.jaxlib):
        yield Conflict(
            id="jaxlib-too-old",
            problem=f"jax {jax} needs jaxlib {stack.release.jaxlib} or later, and jaxlib is {jaxlib}.",
            fix="Install a matching pair.",
            command=stack.install_jax(str(jax)),
        )


def check_plugins(stack: Stack) -> Iterator[Conflict]:
    installed = [major for major in load_requirements().cuda if stack.exact(f"jax-cuda{major}-plugin")]
    if len(installed) > 1 and stack.may_use_cuda:
        old, new = installed[0], installed[-1]
        yield Conflict(
            id="two-plugins",
            problem=f"The CUDA {old} and CUDA {new} plugins are both installed, and only one can register.",
            fix="Remove one of them.",
            command=f"pip uninstall jax-cuda{old}-plugin jax-cuda{old}-pjrt",
        )
        return
    names = (f"jax-cuda{major}-{part}" for major in load_requirements().cuda for part in ("plugin", "pjrt"))
    for name in names:
        if (plugin := stack.exact(name)) and (partner := _mismatched_partner(stack, plugin)):
            yield Conflict(
                id="plugin-mismatch",
                problem=f"{name} {plugin} does not match {partner}.",
                fix=_MATCHING_SET,
                command=stack.install_jax(str(stack.exact("jax"))),
            )
            return


def _mismatched_partner(stack: Stack, plugin: Number) -> str | None:
    jaxlib, release = stack.exact("jaxlib"), stack.release
    if jaxlib == plugin:
        return None
    if jaxlib and not jaxlib.is_before(_REFUSES_OTHER_PLUGIN):
        return f"jaxlib {jaxlib}"
    # Before that, jax itself installed any plugin in the range that it allowed for jaxlib.
    if release and (plugin.is_before(release.jaxlib) or Number(release.version).is_before(plugin)):
        return f"jaxlib {jaxlib}" if jaxlib else f"jax {release.version}"
    return None


def check_python(stack: Stack) -> Iterator[Conflict]:
    python, release = stack.version("python"), stack.release
    if python and release and python.is_before(release.python):
        yield Conflict(
            id="python-too-old",
            problem=f"jax {release.version} needs Python {release.python} or later, and Python is {python}.",
            fix="Make a new environment with a later Python.",
            command=f"uv venv --python {release.python} && uv {stack.install_jax(release.version)}",
        )


def check_numpy(stack: Stack) -> Iterator[Conflict]:
    numpy, jaxlib, release = stack.version("numpy"), stack.exact("jaxlib"), stack.release
    if numpy and release and numpy.is_before(release.numpy):
        yield Conflict(
            id="numpy-too-old",
            problem=f"jax {release.version} needs NumPy {release.numpy} or later, and NumPy is {numpy}.",
            fix="Upgrade NumPy.",
            command=f'pip install "numpy>={release.numpy}"',
        )
    elif numpy and jaxlib and numpy.major >= 2 and jaxlib.is_before(_BUILT_FOR_NUMPY_2):
        yield Conflict(
            id="numpy-too-new",
            problem=f"jaxlib {jaxlib} was built for NumPy 1, and NumPy is {numpy}.",
            fix="Go back to NumPy 1, or upgrade jax.",
            command='pip install "numpy<2"',
        )


def check_bad_releases(stack: Stack) -> Iterator[Conflict]:
    jax, cublas = str(stack.exact("jax")), stack.version("nvidia-cublas-cu12")
    if jax in load_requirements().yanked:
        releases = list(load_requirements().releases)
        yield Conflict(
            id="yanked-release",
            problem=f"jax {jax} was yanked from the package index.",
            fix="Move to a later release.",
            command=stack.install_jax(releases[releases.index(jax) + 1]),
        )
    if jax == "0.6.1" and stack.may_use_cuda and cublas and cublas.is_before("12.9"):
        yield Conflict(
            id="cublas-capped",
            problem=f"jax 0.6.1 holds cuBLAS below 12.9 (it is {cublas}), which is known to break cuSolver.",
            fix="Upgrade cuBLAS; later releases of jax dropped the cap.",
            command="pip install -U nvidia-cublas-cu12",
        )
