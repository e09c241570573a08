"""What is special to forked runs. The other tests here cover what they share with fresh ones."""

import pytest

from repro_runner.job import Limits
from repro_runner.lab import EnvironmentSpec, RunRequest
from repro_runner.sandbox.sandbox import imported_modules

WHICH_SANDBOX = "import os; print(open('/proc/1/stat').read().split()[21])"


@pytest.fixture
def fork(installed_lab, plain):
    with installed_lab.warm(plain, RunRequest("import packaging.version", "cpu", Limits(memory_mb=200))) as fork:
        yield fork


def test_imports_are_made_once(fork):
    assert fork("import sys; print('packaging.version' in sys.modules)", 60).stdout == "True\n"
    assert fork(WHICH_SANDBOX, 60).stdout == fork(WHICH_SANDBOX, 60).stdout


def test_nothing_survives_between_candidates(fork):
    first = """
import os, subprocess, packaging
packaging.mark = 1
os.makedirs("left/deep"); open("/dev/shm/left", "w").close(); os.symlink("/usr", "left/link")
subprocess.Popen(["sleep", "60"], start_new_session=True)
"""
    second = """
import glob, packaging
print(hasattr(packaging, "mark"), glob.glob("/tmp/left") + glob.glob("/dev/shm/*"), len(glob.glob("/proc/[0-9]*")))
"""
    assert fork(first, 60).exit_code == 0
    assert fork(second, 60).stdout == "False [] 2\n"


def test_a_scratch_folder_that_cannot_be_cleared_costs_the_sandbox(fork):
    assert fork("import os; os.mkdir('locked', 0o300); open('locked/left', 'w').close()", 60).exit_code == 0
    assert fork("import os; print(os.path.exists('locked'))", 60).stdout == "False\n"


def test_it_carries_on_after_a_crash_and_each_limit(fork):
    before = fork(WHICH_SANDBOX, 60).stdout
    assert fork("import os; os.abort()", 60).signal == "SIGABRT"
    assert fork("import time; time.sleep(20)", 0.1).limit == "time"
    assert fork("import time; block = b'x' * (300 << 20); time.sleep(20)", 60).limit == "memory"
    assert fork(WHICH_SANDBOX, 60).stdout == before


def test_jax_computes_in_a_fork_and_sees_variables_that_the_script_sets(installed_lab):
    script = "import jax.numpy as jnp\nprint(jnp.ones(2).dtype)"
    built = installed_lab.build(EnvironmentSpec(("jax",)), print)
    with installed_lab.warm(built, RunRequest(script, "cpu", Limits())) as fork:
        forked = fork(script, 60)
        assert (forked.stdout, forked.stderr) == ("float32\n", "")
        assert fork("import os; os.environ['JAX_ENABLE_X64'] = '1'\n" + script, 60).stdout == "float64\n"


def test_the_imports_of_a_script():
    script = "import os, jax.numpy as jnp, numpy.f2py.__main__\ndef f():\n    from flax import nnx\nfrom . import x"
    assert imported_modules(script) == ["jax.numpy", "flax", "flax.nnx"]
    assert imported_modules("import (") == []
