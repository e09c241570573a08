"""On a real GPU: compiled kernels, the cause of a CUDA library's failure, and slowdowns."""

import json
import os
import subprocess
from importlib.metadata import version

import pytest

from classifiers.symptom.symptom import Slowdown, Symptom
from repro_runner.checks.cost.ratio import Finding, find_slowdown, worst
from repro_runner.context import Context
from repro_runner.job import Job
from repro_runner.replay.stopwatch import Subject, compare
from repro_runner.revisions import Latest
from tests.support.lab import LAB_HOME
from tests.support.project import fenced
from tests.support.reports import AS_OF
from tests.support.tools import TRIAGE

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(1800)]

STRAY_STORE = """\
import torch
import triton
import triton.language as tl

@triton.jit
def scatter(out, stride):
    tl.store(out + tl.arange(0, 64).to(tl.int64) * stride, 2.0)

scatter[(1,)](torch.empty(64, device="cuda"), 2**35)
torch.cuda.synchronize()"""
COMPILED = """\
import torch

def soft(x):
    return (x.tanh() * x).mean()

x = torch.linspace(0, 1, 48, device="cuda")
torch.testing.assert_close(torch.compile(soft)(x), soft(x))"""
ATTENTION = """\
import jax
import jax.numpy as jnp

q = jnp.ones((2, 256, 4, 64), jnp.bfloat16)
print(jax.nn.dot_product_attention(q, q, q, implementation="cudnn").sum())"""
NO_PLAN = "jax.errors.JaxRuntimeError: INTERNAL: [cudnn_frontend] Error: No valid execution plans built."
SPINS = '''
import ctypes

PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin() {
    .reg .u64 start, now;
    .reg .pred early;
    mov.u64 start, %%clock64;
again:
    mov.u64 now, %%clock64;
    sub.u64 now, now, start;
    setp.lt.u64 early, now, %d;
    @early bra again;
    ret;
}"""

def work():
    cuda, (context, module, kernel) = ctypes.CDLL("libcuda.so.1"), (ctypes.c_void_p() for _ in range(3))
    assert not (
        cuda.cuInit(0)
        or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or cuda.cuCtxSetCurrent(context)
        or cuda.cuModuleLoadData(ctypes.byref(module), PTX % CYCLES)
        or cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"spin")
        or cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
        or cuda.cuCtxSynchronize()
    )
'''
TIMES_IT = """\
import time, widget
widget.work()
started = time.perf_counter()
widget.work()
print(f"{time.perf_counter() - started:.4f} s")"""


@pytest.fixture
def replay(tmp_path, installed_lab):
    def replay(title, body, *options, **variables):
        (issue := tmp_path / "issue.md").write_text(f"# {title}\n\n{body}\n\nGPU: {installed_lab.gpus()[0].name}")
        variables = {**os.environ, "TRIAGE_HOME": str(LAB_HOME), "TRIAGE_AS_OF": str(AS_OF), **variables}
        command = [TRIAGE, "replay", issue, "--json", *options]
        return json.loads(subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout)

    return replay


def installed(*names):
    for name in names:
        pytest.importorskip(name)
    return ", ".join(f"{name} {version(name)}" for name in names)


def test_a_triton_kernels_illegal_access_is_reproduced(replay):
    log = fenced("torch.AcceleratorError: CUDA error: an illegal memory access was encountered")
    body = fenced(STRAY_STORE, "python") + log + installed("triton", "torch")
    report = replay("A store crashes", body, TRIAGE_INDEX_URL="none")
    assert (report["verdict"], report["runs"][0]["device"]) == ("reproduced", "gpu"), report["comment"]


def test_torch_compile_runs(replay):
    body = fenced(COMPILED, "python") + fenced("AssertionError: Scalars are not close!") + installed("torch")
    report = replay("A compiled mean is off", body, TRIAGE_INDEX_URL="none")
    assert (report["runs"][0]["outcome"], report["runs"][0]["device"]) == ("passed", "gpu"), report


def test_a_cudnn_plan_failure_comes_with_the_missing_library_and_its_cure(replay):
    body = fenced(ATTENTION, "python") + fenced(NO_PLAN) + 'I ran pip install "jax[cuda13]==0.7.2", on Python 3.12.'
    report = replay("cuDNN attention finds no plan", body)
    assert report["verdict"] in ("reproduced", "fixed"), report
    assert "libnvrtc-builtins.so.13" in report["reason"]
    assert "LD_LIBRARY_PATH=$(python" in report["comment"]
    assert "nvidia/cu13/lib" in report["libraries"]["loaded"].values()


def test_a_slower_kernel_is_measured(replay, project):
    project.release(*(f"CYCLES = {cycles}\n{SPINS}" for cycles in (10**8, 3 * 10**8, 10**8)))
    body = fenced(TIMES_IT, "python") + "It is 3x slower since 1.1. I use widget 1.1."
    where = {"TRIAGE_INDEX_URL": project.index.url, "TRIAGE_HOME": str(project.home)}
    report = replay("Slower after upgrading", body, "--package", "widget", **where)
    assert (report["verdict"], {run["device"] for run in report["runs"]}) == ("fixed", {"gpu"}), report
    assert report["timing"]["low"] > 1


@pytest.mark.parametrize(
    "script", ["import jax.numpy as jnp\njnp.ones({} << 26)", "import torch\ntorch.ones({} << 26, device='cuda')"]
)
def test_peak_memory_on_the_device_is_measured(installed_lab, script):
    module = script.split()[1].partition(".")[0]
    installed(module)
    job = Job(script=script, modules=(module,), device="gpu", symptom=Symptom(slowdown=Slowdown(of="memory")))
    context = Context(job, installed_lab, print)
    built = context.build(Latest())
    small, large = (Subject(built, context.request(script=script.format(size)), "control") for size in (1, 4))
    found = compare(context, small, large, lambda ratios: find_slowdown(ratios, 4))
    ratio = worst(found.ratios)
    assert (found.answer, ratio.series.measure, round(ratio.value)) == (Finding.SLOWER, "device memory", 4)
