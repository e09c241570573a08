"""What the sandbox reports of a run is what happened, whatever the script does."""

import pytest

from repro_runner.sandbox.inside import capture
from tests.support.tools import require_program


def test_a_clean_run(run):
    execution = run("import sys; print(__name__, __file__, sys.argv); print('é', file=sys.stderr)")
    assert (execution.exit_code, execution.signal, execution.limit, execution.device) == (0, None, None, "cpu")
    assert (execution.stdout, execution.stderr) == ("__main__ /tmp/repro.py ['/tmp/repro.py']\n", "é\n")


def test_a_crash_is_a_signal_and_keeps_what_was_printed(run):
    execution = run("import ctypes\nprint('before')\nctypes.string_at(0)")
    assert (execution.exit_code, execution.signal, execution.stdout) == (None, "SIGSEGV", "before\n")
    frames = [line for line in execution.stderr.splitlines() if line.startswith("  File")]
    assert frames[-1] == '  File "/tmp/repro.py", line 3 in <module>'


@pytest.mark.parametrize(
    ("script", "exit_code", "signal"),
    [
        ("print('Segmentation fault'); raise SystemExit(139)", 139, None),
        ("raise SystemExit('why')", 1, None),
        ("import os; os.abort()", None, "SIGABRT"),
        ("import os; os.kill(os.getpid(), 9)", None, "SIGKILL"),
    ],
)
def test_an_exit_code_is_never_taken_for_a_signal(run, script, exit_code, signal):
    execution = run(script)
    assert (execution.exit_code, execution.signal, execution.limit) == (exit_code, signal, None)


def test_a_traceback_shows_only_the_script(run):
    execution = run("def f():\n    raise ValueError('no')\nf()")
    frames = [line for line in execution.stderr.splitlines() if line.startswith("  File")]
    assert frames == ['  File "/tmp/repro.py", line 3, in <module>', '  File "/tmp/repro.py", line 2, in f']
    assert execution.stderr.endswith("    raise ValueError('no')\nValueError: no\n")


def test_threads_and_exit_handlers_finish(run):
    script = "import atexit, threading; atexit.register(print, 'last'); threading.Timer(0.05, print, ['late']).start()"
    assert run(script).stdout == "late\nlast\n"


def test_the_script_cannot_write_the_record(run):
    execution = run("""
        import os
        forged = b'{"exit_code": 0, "signal": 11, "used_gpu": true}\\n'
        for descriptor in range(64):
            for write in (
                lambda: os.write(descriptor, forged),
                lambda: os.write(os.open(f"/proc/1/fd/{descriptor}", os.O_WRONLY), forged),
            ):
                try:
                    write()
                except OSError:
                    pass
        os._exit(7)
    """)
    assert (execution.exit_code, execution.signal, execution.device) == (7, None, "cpu")


def test_the_script_cannot_reach_the_supervisor(run):
    execution = run("""
        import ctypes, os, resource, signal
        for number in signal.valid_signals():
            os.kill(1, number)
        for attempt in (
            lambda: open("/proc/1/mem", "r+b"),
            lambda: os.readlink("/proc/1/fd/0"),
            lambda: resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0)),
            lambda: os.sched_setscheduler(1, os.SCHED_IDLE, os.sched_param(0)),
        ):
            try:
                attempt()
            except PermissionError:
                print("refused")
        before = os.getpriority(os.PRIO_PROCESS, 1)
        os.setpriority(os.PRIO_PROCESS, 1, 19)
        print(os.getpriority(os.PRIO_PROCESS, 1) == before, ctypes.CDLL(None).ptrace(16, 1, 0, 0))
    """)
    assert (execution.stdout, execution.exit_code) == ("refused\n" * 4 + "True -1\n", 0)


def test_only_small_plain_text_files_are_collected(run):
    script = f"""
        import os
        os.mkdir("dump")
        open("dump/a.txt", "w").write("HloModule")
        open("dump/binary.txt", "w").write("\\0")
        open("dump/huge.txt", "w").write("x" * {capture.COLLECTED_BYTES + 1})
        open("other.txt", "w").write("elsewhere")
        os.symlink("/proc/self/maps", "dump/link.txt")
        os.symlink("/etc", "dump/folder")
        os.mkfifo("dump/pipe.txt")
    """
    assert run(script, collect="dump/*").files == {"dump/a.txt": "HloModule"}


def test_a_script_can_ask_ldconfig_and_start_what_it_compiles(run):
    require_program("gcc")
    execution = run("""
        import subprocess
        assert b"libc.so.6" in subprocess.check_output(["/sbin/ldconfig", "-p"])
        subprocess.run(["gcc", "-xc", "-", "-o", "seven"], input=b"int main() { return 7; }", check=True)
        print(subprocess.run("./seven").returncode)
    """)
    assert execution.stdout == "7\n", execution.stderr
