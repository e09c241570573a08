"""A script against files, listeners and processes that the test itself made."""

import json
import socket
import subprocess
import sys
import uuid
from dataclasses import replace
from pathlib import Path

import psutil

from repro_runner.job import Limits
from repro_runner.lab import RunRequest
from tests.support.lab import LAB_HOME, make_lab, wait_until

ATTEMPT = """
import errno, os, socket
def attempt(action):
    try:
        action()
        print("done")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def sleepers(mark):
    return [process for process in psutil.process_iter(["cmdline"]) if mark in (process.info["cmdline"] or ())]


def sleep_mark():
    return f"60.{uuid.uuid4().int % 10**9}"


def test_a_listener_on_the_host_is_out_of_reach(run):
    name = f"\0gpu-triage-{uuid.uuid4()}"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(name)
        abstract.listen()
        script = f"attempt(lambda: socket.create_connection({tcp.getsockname()}))\n"
        script += f"attempt(lambda: socket.socket(socket.AF_UNIX).connect({name!r}))"
        assert run(ATTEMPT + script).stdout.split() == ["ECONNREFUSED", "ECONNREFUSED"]


def test_its_own_loopback_works(run):
    script = "server = socket.create_server(('localhost', 0))\n"
    script += "attempt(lambda: socket.create_connection(server.getsockname()))"
    assert run(ATTEMPT + script).stdout == "done\n"


def test_host_files_are_not_there(run, tmp_path):
    (secret := tmp_path / "secret").write_text("key")
    paths = [str(secret), str(LAB_HOME), __file__]
    assert run(f"import os; print([path for path in {paths} if os.path.lexists(path)])").stdout == "[]\n"
    assert run("import os; print(*sorted(os.listdir('/etc')))").stdout.split() in (
        ["alternatives", "group", "hosts", "ld.so.cache", "passwd"],
        ["group", "hosts", "ld.so.cache", "passwd"],
    )


def test_host_processes_are_not_there(run):
    assert run("import glob; print(*sorted(glob.glob('/proc/[0-9]*')))").stdout == "/proc/1 /proc/2\n"


def test_the_state_folder_is_hidden_even_inside_something_that_is_shown(plain, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "key.pem").write_text("key")
    built = replace(plain, runtime=replace(plain.runtime, mounts={**plain.runtime.mounts, Path("/shown"): tmp_path}))
    trial = RunRequest("import os; print(os.listdir('/shown'), os.listdir('/shown/home'))", "cpu", Limits())
    assert make_lab(tmp_path / "home").run(built, trial).stdout == "['home'] []\n"


def test_only_allowed_variables_arrive(run, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    given = {"JAX_ENABLE_X64": "1", "LD_PRELOAD": "x.so", "PYTHONPATH": "/tmp", "JAX_PLATFORMS": "cuda"}
    seen = json.loads(run("import json, os; print(json.dumps(dict(os.environ)))", variables=given).stdout)
    assert given.items() & seen.items() == {("JAX_ENABLE_X64", "1")}
    assert "GITHUB_TOKEN" not in seen


def test_only_the_scratch_folders_are_writable(run):
    script = """
import os, sysconfig
folders = ["/", "/etc", "/dev", "/usr/lib", "/sandbox/inside", "/tmp", "/dev/shm", sysconfig.get_path("purelib")]
print(*(folder for folder in folders if not os.statvfs(folder).f_flag & os.ST_RDONLY))
"""
    assert run(script).stdout == "/tmp /dev/shm\n"


def test_a_write_to_the_environment_is_refused(installed_lab, plain, tmp_path):
    (tmp_path / "module.py").write_text("original")
    built = replace(plain, runtime=replace(plain.runtime, mounts={**plain.runtime.mounts, Path("/shown"): tmp_path}))
    script = ATTEMPT + "attempt(lambda: open('/shown/module.py', 'w'))\nattempt(lambda: os.mkdir('/shown/new'))"
    assert installed_lab.run(built, RunRequest(script, "cpu", Limits())).stdout.split() == ["EROFS", "EROFS"]


def test_it_has_no_privileges_and_cannot_gain_any(run):
    script = """
import ctypes
libc = ctypes.CDLL(None)
capabilities = (ctypes.c_uint32 * 6)()
libc.capget((ctypes.c_uint32 * 2)(0x20080522, 0), capabilities)
print(os.getuid(), any(capabilities), libc.prctl(39, 0, 0, 0, 0), libc.unshare(0x10000000))
attempt(lambda: socket.socket(socket.AF_VSOCK))
open("mine", "w").close()
before = os.stat("mine").st_mode
os.chmod("mine", 0)
print(os.stat("mine").st_mode == before)
"""
    assert run(ATTEMPT + script).stdout.splitlines() == ["1000 False 1 -1", "EAFNOSUPPORT", "True"]


def test_kernel_files_that_only_root_may_read_are_closed(run):
    script = "for name in ('kpageflags', 'vmallocinfo', 'slabinfo'): attempt(lambda: open('/proc/' + name))"
    outcomes = run(ATTEMPT + script).stdout.split()
    assert len(outcomes) == 3
    assert "done" not in outcomes


def test_a_cpu_run_has_no_gpu_devices(run):
    assert run("import glob; print(glob.glob('/dev/nvidia*'))").stdout == "[]\n"


def test_a_masked_library_cannot_be_loaded(run):
    script = "import ctypes; ctypes.CDLL('libresolv.so.2')"
    assert run(script).exit_code == 0
    assert "libresolv.so.2: cannot open" in run(script, masked=("libresolv.so*",)).stderr


def test_a_daemon_does_not_outlive_the_run(run):
    mark = sleep_mark()
    script = f"import subprocess; print(subprocess.Popen(['sleep', '{mark}'], start_new_session=True).poll())"
    assert run(script).stdout == "None\n"
    assert not sleepers(mark)


def test_a_script_dies_with_the_runner():
    mark = sleep_mark()
    program = f"""
from repro_runner.job import Limits
from repro_runner.lab import RunRequest, EnvironmentSpec
from tests.support.lab import make_lab
lab = make_lab(index_url="none")
built = lab.build(EnvironmentSpec(()), print)
lab.run(built, RunRequest("import os; os.execlp('sleep', 'sleep', '{mark}')", "cpu", Limits()))
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=Path(__file__).parents[3]) as runner:
        wait_until(lambda: sleepers(mark))
        runner.kill()
    wait_until(lambda: not sleepers(mark), seconds=30)


def test_only_plain_files_within_the_limit_come_out_of_the_outbox(installed_lab, plain, tmp_path):
    script = """
import os
os.makedirs("outbox/deep")
open("outbox/deep/kept", "wb").write(b"a\\0\\n" * 10**6)
os.symlink("/etc/passwd", "outbox/link")
os.symlink("/etc", "outbox/folder")
os.mkfifo("outbox/pipe")
os.makedirs("outbox/deep/last")
open("outbox/deep/last/sparse", "w").truncate(2**28)
"""
    request = RunRequest(script, "cpu", Limits(run_seconds=60, memory_mb=500, disk_mb=8))
    assert installed_lab.sandbox.run(plain.runtime, request, tmp_path).exit_code == 0
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["deep", "kept"]
    assert (tmp_path / "deep" / "kept").read_bytes() == b"a\0\n" * 10**6
