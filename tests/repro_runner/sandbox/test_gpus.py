"""Finding GPUs and taking turns, with a stand-in for nvidia-smi. test_on_gpu.py has the real thing."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.runner.worker import open_worker
from classifiers.facts import Environment
from repro_runner.checkup import keep_working_gpus
from repro_runner.context import Context
from repro_runner.job import Job, Limits
from repro_runner.lab import Gpu, RunRequest
from repro_runner.replay.hardware import find_mismatch
from repro_runner.sandbox import gpus, view
from tests.support.lab import make_lab

LISTING = """\
0, GPU-aaaa, 580.95.05, 9.0, 81559, Disabled, NVIDIA H100 80GB HBM3
1, GPU-bbbb, 580.95.05, 12.1, [N/A], [N/A], NVIDIA GB10
2, GPU-cccc, 580.95.05, 8.0, 40960, Enabled, NVIDIA A100"""
VISIBLE = "import os; print(os.getenv('CUDA_VISIBLE_DEVICES'))"
BRIEFLY = "import time; print(time.time()); time.sleep(0.2); print(time.time())"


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
    with gpus.take_turn(gpus.find_cards()):
        execution = make_lab().run(plain, RunRequest(VISIBLE, "gpu", Limits()))
    assert (execution.stdout, execution.device) == ("GPU-bbbb\n", "cpu")


def test_runs_on_one_gpu_never_overlap(plain, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    trial = RunRequest(BRIEFLY, "gpu", Limits())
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
        assert first_free() == "GPU-bbbb"
        holder.kill()
    assert first_free() == "GPU-aaaa"


def first_free():
    with gpus.take_turn(gpus.find_cards()) as (card,):
        return card.uuid


def test_a_run_gets_the_gpus_that_it_asks_for_as_far_as_there_are_any(plain):
    assert make_lab().run(plain, RunRequest(VISIBLE, "gpu", Limits(), gpus=4)).stdout == "GPU-aaaa,GPU-bbbb\n"


def test_a_run_on_several_gpus_overlaps_no_other(plain):
    with ThreadPoolExecutor(6) as pool:
        requests = [RunRequest(BRIEFLY, "gpu", Limits(), gpus=count) for count in (1, 2, 1, 2, 1, 1)]
        spans = list(pool.map(lambda each: [*map(float, make_lab().run(plain, each).stdout.split())], requests))
    for start, end in (spans[1], spans[3]):
        assert [span for span in spans if span[0] < end and start < span[1]] == [[start, end]]


def test_timed_runs_keep_to_one_gpu(plain):
    with ThreadPoolExecutor() as pool:
        request = RunRequest(f"{VISIBLE}; import time; time.sleep(0.2)", "gpu", Limits(), is_timed=True)
        assert set(pool.map(lambda _: make_lab().run(plain, request).stdout, range(2))) == {"GPU-aaaa\n"}


def test_a_report_about_several_gpus_asks_for_them_and_notes_what_it_lacks():
    lab = make_lab()
    for count, lack in [(2, None), (4, "4 GPUs")]:
        job = Job(script="jax.pmap(f)(x)", environment=Environment(device="gpu", device_count=count))
        assert Context(job, lab, print).request().gpus == count
        assert getattr(find_mismatch(job, lab, "gpu"), "theirs", None) == lack
    assert Context(job.but(script="f(x)"), lab, print).request().gpus == 1


def test_a_split_gpu_and_wsl_are_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-1234")
    assert make_lab().gpus() == []
    assert "nvidia-smi -i 2 -mig 0" in keep_working_gpus(make_lab())[0]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(gpus, "WSL_DEVICE", tmp_path)
    assert make_lab().gpus() == []
    assert "WSL2" in keep_working_gpus(make_lab())[0]


def test_a_runner_offers_no_gpu_that_cannot_run_a_kernel(tmp_path, caplog):
    assert len(make_lab().gpus()) == 2
    assert open_worker(None, tmp_path / "home", threading.Event(), None).machine.gpus == ()
    assert "NVIDIA GB10 (GPU-bbbb) cannot be used. No kernel runs on it" in caplog.text


def test_the_loaders_path_leaves_out_a_folder_that_its_cache_covers(plain, tmp_path, monkeypatch):
    system, container = tmp_path / "system", tmp_path / "container"
    for folder in (system, container):
        folder.mkdir()
        (folder / "libcuda.so.1").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{container}:{system}")
    monkeypatch.setattr(view, "cached_driver_folders", lambda: (system,))
    script = f"import os; print(os.environ['LD_LIBRARY_PATH'], os.listdir({str(system)!r}))"
    assert make_lab().run(plain, RunRequest(script, "gpu", Limits())).stdout == f"{container} ['libcuda.so.1']\n"
