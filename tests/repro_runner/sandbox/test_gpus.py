"""Finding GPUs and taking turns, with a stand-in for nvidia-smi. test_on_gpu.py has the real thing."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from repro_runner.job import Limits
from repro_runner.lab import Gpu, RunRequest
from repro_runner.sandbox import gpus
from tests.support.lab import make_lab

LISTING = "0, GPU-aaaa, 580.95.05, 9.0, 81559, NVIDIA H100 80GB HBM3\n1, GPU-bbbb, 580.95.05, 12.1, [N/A], NVIDIA GB10"


@pytest.fixture(autouse=True)
def _two_gpus(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text(f"#!/bin/sh\necho '{LISTING}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpus, "LOCK_FOLDER", tmp_path)


def test_the_operator_can_keep_a_gpu_back(monkeypatch):
    assert make_lab().gpus()[0] == Gpu("NVIDIA H100 80GB HBM3", "580.95.05", "9.0", 81559)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert [gpu.name for gpu in make_lab().gpus()] == ["NVIDIA GB10"]


def test_a_run_takes_the_gpu_that_is_free_and_is_a_cpu_run_unless_it_uses_it(plain):
    _, lock = gpus.take_turn(gpus.find_cards())
    with lock:
        execution = make_lab().run(
            plain, RunRequest("import os; print(os.getenv('CUDA_VISIBLE_DEVICES'))", "gpu", Limits())
        )
    assert (execution.stdout, execution.device) == ("GPU-bbbb\n", "cpu")


def test_runs_on_one_gpu_never_overlap(plain, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    trial = RunRequest("import time; print(time.time()); time.sleep(0.2); print(time.time())", "gpu", Limits())
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda _: make_lab().run(plain, trial).stdout, range(3)))
    moments = [float(moment) for output in sorted(outputs) for moment in output.split()]
    assert len(moments) == 6
    assert moments == sorted(moments)


def test_a_gpu_that_another_process_holds_is_free_once_that_dies(tmp_path):
    program = "import fcntl, sys; fcntl.flock(file := open(sys.argv[1], 'w'), fcntl.LOCK_EX); print(); input()"
    command = [sys.executable, "-uc", program, tmp_path / "gpu-triage-GPU-aaaa.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert gpus.take_turn(gpus.find_cards())[0].uuid == "GPU-bbbb"
        holder.kill()
    assert gpus.take_turn(gpus.find_cards())[0].uuid == "GPU-aaaa"
