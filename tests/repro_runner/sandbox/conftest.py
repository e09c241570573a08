from textwrap import dedent

import pytest

from repro_runner.job import Limits
from repro_runner.lab import EnvironmentSpec, RunRequest
from tests.support.lab import installed_lab  # noqa: F401


@pytest.fixture(scope="session")
def plain(installed_lab):  # noqa: F811
    return installed_lab.build(EnvironmentSpec(("packaging",)), print)


@pytest.fixture(params=["fresh", "forked"])
def run(request, installed_lab, plain):  # noqa: F811
    """Runs a script both ways, since every guarantee holds for a forked run too."""

    def run(script, *, variables=None, collect=None, masked=(), **limits):
        limits = Limits(**{"run_seconds": 60, "memory_mb": 500, **limits})
        script = dedent(script)
        if request.param == "fresh":
            return installed_lab.run(plain, RunRequest(script, "cpu", limits, variables or {}, masked, collect))
        with installed_lab.warm(
            plain, RunRequest("import packaging", "cpu", limits, variables or {}, masked, collect)
        ) as fork:
            return fork(script, limits.run_seconds)

    return run
