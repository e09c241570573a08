"""Process 1 of the sandbox: starts each script, holds it to its limits, and reports how it ended.

It talks to the host on standard input, which is a socket, so /proc/1/fd cannot open it again. Requests are
marshalled and replies are Python literals, since importing json would be a quarter of the sandbox's whole cost.
A script cannot signal it, because it is process 1, nor read or write its memory, because it is not dumpable.
"""

from __future__ import annotations

import ctypes
import marshal
import os
import resource
import select
import sys
import time

from . import capture
from .usage import Meter

# Importing typing, or signal with its enums, would cost every run several milliseconds.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any, NoReturn
else:
    import _signal as signal

SCRIPT = "/tmp/repro.py"
CPU_MARKER = "/tmp/.computed-on-cpu"
LOOK_SECONDS = 0.05
# Until the GPU is seen in use: a script may crash soon after it has made its context.
GPU_LOOK_SECONDS = 0.015
# A script is stopped for its output only at this many times what is kept of it.
FLOOD = 4096
PR_SET_DUMPABLE = 4


def main() -> None:
    _set_dumpable(False)
    signal.pthread_sigmask(signal.SIG_SETMASK, range(1, signal.NSIG))
    # A limit of 1, unlike 0, also keeps the kernel from piping a core to the host's crash handler.
    core = 1 if resource.getrlimit(resource.RLIMIT_CORE)[1] else 0
    resource.setrlimit(resource.RLIMIT_CORE, (core, core))
    requests, replies = os.fdopen(0, "rb", closefd=False), os.fdopen(0, "wb", closefd=False)

    def reply(message: dict[str, Any]) -> None:
        replies.write(ascii(message).encode() + b"\n")
        replies.flush()

    setup = marshal.load(requests)
    can_fork = False
    if setup["preload"]:
        from .forked import preload

        can_fork = preload(setup["preload"])
    original = capture.scratch_entries()
    if setup["outbox"]:
        os.mkdir(capture.OUTBOX)
    reply({})
    while requests.peek(1):
        request = marshal.load(requests)
        record = _run(setup, request["script"], request["seconds"], can_fork and request["fork"])
        for name, size in capture.outbox(setup["limits"]["disk_mb"] << 20) if setup["outbox"] else ():
            reply({"file": name, "size": size})
            with open(os.path.join(capture.OUTBOX, name), "rb") as file:
                replies.writelines(iter(lambda: file.read(1 << 20), b""))
        reply({**record, "reusable": capture.restore_scratch(original)})
    os._exit(0)


def _set_dumpable(dumpable: bool) -> None:
    if ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, int(dumpable), 0, 0, 0):
        raise OSError("prctl(PR_SET_DUMPABLE) failed")


def _run(setup: dict[str, Any], script: str, seconds: float, fork: bool) -> dict[str, Any]:
    with open(SCRIPT, "w", encoding="utf-8", errors="replace") as file:
        file.write(script)
    capacity = setup["limits"]["output_kb"] * 1024
    meter = Meter(setup["limits"], setup["gpu"])
    (out, out_end), (err, err_end) = os.pipe(), os.pipe()
    streams = {out: capture.Stream(capacity), err: capture.Stream(capacity)}
    started = time.monotonic()
    child = os.fork()
    if child == 0:
        _become_script(out_end, err_end, (out, err), fork)
    os.close(out_end)
    os.close(err_end)
    status, limit = _watch(child, streams, meter, started + seconds, capacity * FLOOD)
    elapsed = time.monotonic() - started
    _end_every_process()
    for pipe, stream in streams.items():
        _drain(pipe, stream)
    stdout, stderr = capture.share(capacity, streams[out], streams[err])
    if fork:
        from .forked import without_our_frames

        stderr = without_our_frames(stderr)
    killed_by = os.WTERMSIG(status) if status is not None and os.WIFSIGNALED(status) else None
    if killed_by == signal.SIGKILL and meter.host_ran_out():
        killed_by, limit = None, "memory"
    return {
        "exit_code": os.WEXITSTATUS(status) if status is not None and os.WIFEXITED(status) else None,
        "signal": killed_by,
        "limit": limit,
        "stdout": stdout,
        "stderr": stderr,
        "used_gpu": meter.used_gpu and not os.path.lexists(CPU_MARKER),
        "seconds": elapsed,
        "last_output_at": max(started, *(stream.written_at for stream in streams.values())) - started,
        "files": capture.collect(setup["collect"]) if setup["collect"] else {},
        "loader_log": capture.loader_log() if "LD_DEBUG" in os.environ else "",
    }


def _become_script(stdout: int, stderr: int, unwanted: tuple[int, ...], fork: bool) -> NoReturn:
    status = 126
    try:
        nothing = os.open(os.devnull, os.O_RDONLY)
        for target, source in enumerate((nothing, stdout, stderr)):
            os.dup2(source, target)
        for descriptor in (nothing, stdout, stderr, *unwanted):
            os.close(descriptor)
        os.setsid()
        _set_dumpable(True)
        _volunteer_for_oom_killer()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        if not fork:
            os.execv(sys.executable, [sys.executable, "-X", "faulthandler", SCRIPT])
        from .forked import run_as_main

        status = run_as_main(SCRIPT)
    finally:
        os._exit(status)


def _volunteer_for_oom_killer() -> None:
    try:
        with open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")
    except OSError:
        return


def _watch(
    child: int, streams: dict[int, capture.Stream], meter: Meter, deadline: float, flood: int
) -> tuple[int | None, str | None]:
    """The script's wait status, or the limit that it hit."""
    pipes = list(streams)
    next_look = time.monotonic() + LOOK_SECONDS
    while True:
        interval = GPU_LOOK_SECONDS if meter.awaits_gpu else LOOK_SECONDS
        # The pipes close just before the script can be reaped.
        for ready in select.select([0, *pipes], [], [], interval if pipes else 0.001)[0]:
            if ready == 0:  # The host has gone, and the sandbox ends with its first process.
                os._exit(1)
            chunk = os.read(ready, 1 << 16)
            streams[ready].add(chunk)
            if not chunk:
                pipes.remove(ready)
        status = _reap(child)
        if status is not None:
            return status, meter.exceeded()
        now = time.monotonic()
        if now > deadline:
            return None, "time"
        if sum(stream.size for stream in streams.values()) > flood:
            return None, "output"
        if now >= next_look:
            limit = meter.exceeded()
            if limit:
                return None, limit
            next_look = now + interval


def _reap(child: int) -> int | None:
    # Orphans are ours to reap too. Bounded, so that a stream of them cannot keep us from the limits.
    for _ in range(64):
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid in (0, child):
            return status if pid else None
    return None


def _end_every_process() -> None:
    try:
        while True:
            os.kill(-1, signal.SIGKILL)
            os.wait()
    except (ProcessLookupError, ChildProcessError):
        return


def _drain(pipe: int, stream: capture.Stream) -> None:
    # The other end may still be open, in a message on a socket that the kernel has yet to collect.
    while select.select([pipe], [], [], 0)[0]:
        chunk = os.read(pipe, 1 << 16)
        if not chunk:
            break
        stream.add(chunk)
    os.close(pipe)
