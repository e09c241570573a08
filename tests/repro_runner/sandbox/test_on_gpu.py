"""The sandbox on a real NVIDIA GPU, with the CUDA build of jax that is installed."""

import subprocess
import sys
from pathlib import Path

import pytest

from repro_runner.checkup import check_machine
from repro_runner.job import Limits
from repro_runner.lab import EnvironmentSpec, RunRequest

pytestmark = pytest.mark.gpu

COMPUTE = "import jax.numpy as jnp\nx = jnp.ones(4) + 1\nprint(next(iter(x.devices())).platform, float(x.sum()))\n"
INVERT = "import jax.numpy as jnp\nprint(float(jnp.linalg.inv(2 * jnp.eye(64))[0, 0]))"


@pytest.fixture(scope="module")
def built(installed_lab):
    return installed_lab.build(EnvironmentSpec(("jax",), cuda="any"), print)


@pytest.fixture
def on(installed_lab, built):
    return lambda device, script, **more: installed_lab.run(built, RunRequest(script, device, Limits(), **more))


def test_the_doctor_finds_the_gpu_healthy(installed_lab):
    findings = {finding.topic: finding for finding in check_machine(installed_lab)}
    assert (findings["sandbox"].status, findings["gpu"].status) == ("ok", "ok"), findings


def test_the_gpu_is_recorded(on):
    execution = on("gpu", COMPUTE)
    assert (execution.stdout, execution.device, execution.limit) == ("gpu 8.0\n", "gpu", None), execution.stderr


def test_the_gpu_is_recorded_when_the_script_crashes(on):
    execution = on("gpu", COMPUTE + "import ctypes; ctypes.string_at(0)")
    assert (execution.signal, execution.device) == ("SIGSEGV", "gpu"), execution.stderr


@pytest.mark.parametrize(
    "cause",
    [
        "import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''",
        "import os; os.environ['JAX_PLATFORMS'] = 'cpu'",
        "import os; os.environ['JAX_PLATFORMS'] = 'cpu,cuda'",
    ],
)
def test_a_fall_back_to_the_cpu_is_caught(on, cause):
    execution = on("gpu", f"{cause}\n{COMPUTE}")
    assert (execution.stdout, execution.exit_code, execution.device) == ("cpu 8.0\n", 0, "cpu"), execution.stderr


def test_a_cpu_run_sees_no_gpu_and_makes_no_noise_about_it(on):
    execution = on("cpu", COMPUTE + "import glob; print(glob.glob('/dev/nvidia*'))")
    assert (execution.stdout, execution.stderr, execution.device) == ("cpu 8.0\n[]\n", "", "cpu")


def test_a_masked_libcusolver_breaks_an_inverse(on):
    assert on("gpu", INVERT).stdout == "0.5\n"
    masked = on("gpu", INVERT, masked_libraries=("libcusolver.so*",))
    assert masked.stdout != "0.5\n" or masked.device == "cpu"
    assert "cusolver" in masked.stderr.lower()


def test_running_out_of_gpu_memory_is_the_scripts_failure(on):
    execution = on("gpu", "import jax.numpy as jnp\nprint(jnp.ones((400_000, 400_000)).sum())")
    assert (execution.exit_code, execution.limit, execution.device) == (1, None, "gpu")
    assert "RESOURCE_EXHAUSTED" in execution.stderr


def test_processes_take_turns_on_a_gpu(installed_lab, built, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", installed_lab.sandbox.cards[0].uuid)
    script = f"import time\nstart = time.time()\n{COMPUTE}print(start, time.time())"
    program = f"""
from repro_runner.job import Limits
from repro_runner.lab import RunRequest, EnvironmentSpec
from tests.support.lab import make_lab
lab = make_lab(index_url="none")
print(lab.run(lab.build(EnvironmentSpec(("jax",), cuda="any"), len), RunRequest({script!r}, "gpu", Limits())).stdout)
"""
    command, checkout = [sys.executable, "-c", program], Path(__file__).parents[3]
    runners = [subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    first, second = sorted(runner.communicate()[0].split() for runner in runners)
    assert first[0] == second[0] == "gpu"
    assert float(first[3]) <= float(second[2])


def test_forked_runs_use_the_gpu(installed_lab, built):
    with installed_lab.warm(built, RunRequest(COMPUTE, "gpu", Limits())) as fork:
        assert fork("import sys; print('jax' in sys.modules)", 60).stdout == "True\n"
        crashed = fork(COMPUTE + "import os; os.abort()", 60)
        assert (crashed.signal, crashed.device) == ("SIGABRT", "gpu"), crashed.stderr
        after = fork(COMPUTE, 60)
        assert (after.stdout, after.exit_code, after.device) == ("gpu 8.0\n", 0, "gpu"), after.stderr
