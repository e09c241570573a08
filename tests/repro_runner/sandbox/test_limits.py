"""Each limit holds, and is reported as ours. Every script here stops by itself, should a limit fail."""

import pytest

from repro_runner.job import Limits
from repro_runner.lab import RunRequest
from tests.support.lab import make_lab

PRELUDE = "import ctypes, mmap, os, socket, threading, time\nMB = 1 << 20\n"
WAIT = "\ntime.sleep(20)"
MEMORY_HOGS = {
    "heap": "block = b'x' * 200 * MB",
    "tree": "os.fork(); os.fork(); block = b'x' * 50 * MB",
    "shared mapping": "block = mmap.mmap(-1, 200 * MB)\nfor _ in range(200):\n"
    "    block.write(b'x' * MB); block.madvise(mmap.MADV_DONTNEED)",
    "memfd": "file = os.memfd_create('x')\nfor _ in range(200): os.write(file, b'x' * MB)",
    "tmpfs": "file = open('/dev/shm/x', 'wb')\nfor _ in range(200): file.write(b'x' * MB)",
    "undumpable": "ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); block = b'x' * 200 * MB",
    "first thread gone": "def hog():\n    time.sleep(0.1); block = b'x' * 200 * MB; time.sleep(20); os._exit(0)\n"
    "threading.Thread(target=hog).start(); ctypes.CDLL(None).pthread_exit(0)",
}
DISK_HOGS = {
    "one file": "open('big', 'wb').write(b'x' * 30 * MB)",
    "both folders": "for folder in ('/tmp', '/dev/shm'): open(folder + '/big', 'wb').write(b'x' * 7 * MB)",
    "unlinked": "file = open('big', 'wb'); os.unlink('big'); file.write(b'x' * 30 * MB)" + WAIT,
    "empty files": "for number in range(15000): open(str(number), 'w').close()",
}


def assert_stopped(execution, limit):
    assert (execution.limit, execution.signal, execution.exit_code) == (limit, None, None)


def test_time(run):
    script = "import os, signal, time\nsignal.signal(15, signal.SIG_IGN)\nprint('started')\nos.close(1); os.close(2)"
    execution = run(script + WAIT, run_seconds=1)
    assert_stopped(execution, "time")


@pytest.mark.parametrize("hog", MEMORY_HOGS)
def test_memory(run, hog):
    assert_stopped(run(PRELUDE + MEMORY_HOGS[hog] + WAIT, memory_mb=120), "memory")


def test_memory_that_no_process_shows(installed_lab, plain):
    script = """
ends = socket.socketpair()
for _ in range(150):
    file = os.memfd_create("x"); os.posix_fallocate(file, 0, 16 * MB)
    socket.send_fds(ends[0], [b"x"], [file]); os.close(file)
"""
    assert_stopped(
        installed_lab.run(plain, RunRequest(PRELUDE + script + WAIT, "cpu", Limits(memory_mb=120))), "memory"
    )


def test_pages_that_forks_share_and_addresses_that_are_only_reserved_are_within_the_limit(run):
    script = "reserved = mmap.mmap(-1, 50_000 * MB, mmap.MAP_PRIVATE, prot=0)\nblock = b'x' * 60 * MB\n"
    execution = run(PRELUDE + script + "os.fork(); os.fork(); time.sleep(0.3)", memory_mb=160)
    assert (execution.limit, execution.exit_code) == (None, 0)


def test_forks_that_exit_while_memory_is_counted_are_not_charged_for_what_they_shared(run):
    script = """
block = b'x' * 60 * MB
for _ in range(30):
    for _ in range(3):
        if not os.fork(): time.sleep(0.02); os._exit(0)
    for _ in range(3): os.wait()
"""
    execution = run(PRELUDE + script, memory_mb=160)
    assert (execution.limit, execution.exit_code) == (None, 0)


@pytest.mark.parametrize("hog", DISK_HOGS)
def test_disk(run, hog):
    execution = run(PRELUDE + DISK_HOGS[hog], disk_mb=10)
    assert (execution.limit, execution.stderr) == ("disk", "")


def test_processes(run):
    assert_stopped(run(PRELUDE + "for _ in range(5): os.fork()" + WAIT, processes=8), "processes")


def test_threads_are_not_counted_as_processes(run):
    execution = run(PRELUDE + "for _ in range(100): threading.Timer(0.2, int).start()", processes=1)
    assert (execution.limit, execution.exit_code) == (None, 0)


def test_a_chatty_script_finishes_with_the_head_and_tail_of_its_output(run):
    execution = run("for line in range(50_000): print(line)\nraise ValueError('at last')", output_kb=4)
    assert (execution.limit, execution.exit_code) == (None, 1)
    assert execution.stdout.startswith("0\n1\n")
    assert execution.stdout.endswith("49998\n49999\n")
    assert "bytes left out" in execution.stdout
    assert execution.stderr.endswith("ValueError: at last\n")
    assert 4000 < len(execution.stdout + execution.stderr) < 4200


def test_a_flood_of_output_is_stopped(run):
    execution = run(PRELUDE + "for _ in range(100): print('x' * MB)", output_kb=1)
    assert_stopped(execution, "output")
    assert len(execution.stdout) < 1100


def test_the_operators_limits_cap_a_trials(plain, monkeypatch):
    monkeypatch.setenv("TRIAGE_LIMITS__MEMORY_MB", "100")
    trial = RunRequest(PRELUDE + MEMORY_HOGS["heap"] + WAIT, "cpu", Limits(memory_mb=4000))
    assert_stopped(make_lab().run(plain, trial), "memory")
