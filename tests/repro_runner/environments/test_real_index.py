"""One real environment, from the real package index."""

from repro_runner.job import Limits
from repro_runner.lab import EnvironmentSpec, RunRequest
from tests.support.reports import AS_OF


def test_an_old_jax_gets_the_numpy_of_its_day(lab):
    built = lab.build(EnvironmentSpec(("jax",), {"jax": "0.4.36"}, as_of=AS_OF), print)
    assert (built.versions["jaxlib"], built.versions["numpy"], built.exact) == ("0.4.36", "2.1.3", True)
    script = "import jax, os; print(jax.__version__, jax.numpy.arange(4).sum(), os.path.exists(jax.__spec__.cached))"
    assert lab.run(built, RunRequest(script, "cpu", Limits())).stdout == "0.4.36 6 True\n"
