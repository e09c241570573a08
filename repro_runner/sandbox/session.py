"""One live sandbox, and the host's end of the conversation with its supervisor."""

import ast
import marshal
import platform
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from repro_runner.lab import Execution
from repro_runner.sandbox.bubblewrap import ISOLATION, can_size_tmpfs, explain, find_bubblewrap
from repro_runner.sandbox.seccomp import compile_filter
from repro_runner.sandbox.view import TOOLS, View

START_SECONDS = 120
# The supervisor keeps the time. We step in only if it has stopped answering.
GRACE_SECONDS = 30
MARSHAL_VERSION = 4  # The newest that Python 3.7 reads.
BOOT = f"import sys; sys.path[:] = [*filter(None, sys.path), '{TOOLS}']; from inside.supervisor import main; main()"


class Session:
    def __init__(self, view: View, preload: Sequence[str] = (), outbox: Path | None = None) -> None:
        """`outbox` gets a copy of what a script leaves in the sandbox's. Raises NoSandboxError."""
        self._reusable, self._outbox = True, outbox
        with ExitStack() as stack:
            self._complaints = stack.enter_context(tempfile.TemporaryFile())
            self._channel, theirs = socket.socketpair()
            stack.enter_context(self._channel)
            with theirs:
                self._process = self._start(view, theirs, bool(preload))
            stack.callback(self._stop)
            self._replies = stack.enter_context(self._channel.makefile("rb"))
            request = view.request
            setup = {
                "limits": dict(request.limits),
                "gpu": bool(view.cards),
                "collect": request.collect,
                "outbox": outbox is not None,
                "preload": [*preload],
            }
            try:
                self._ask(setup, START_SECONDS)
            except OSError:
                self._stop()
                self._complaints.seek(0)
                raise explain(self._complaints.read().decode(errors="replace")) from None
            self.close = stack.pop_all().close

    @property
    def reusable(self) -> bool:
        return self._reusable and self._process.poll() is None

    def run(self, script: str, seconds: float, *, fork: bool = False) -> Execution:
        self._reusable = False
        started = time.monotonic()
        try:
            record = self._ask(
                {"script": str(script), "seconds": float(seconds), "fork": fork}, seconds + GRACE_SECONDS
            )
        except (ConnectionError, TimeoutError) as error:
            # Nothing in the sandbox can kill the supervisor, which leaves the host's out-of-memory killer.
            self._process.kill()
            timed_out = isinstance(error, TimeoutError)
            return Execution(None, None, "time" if timed_out else "memory", "", "", "cpu", time.monotonic() - started)
        self._reusable = record.pop("reusable")
        record["device"] = "gpu" if record.pop("used_gpu") else "cpu"
        record["signal"] = record["signal"] and _signal_name(record["signal"])
        return Execution(**record)

    def _start(self, view: View, channel: socket.socket, with_packages: bool) -> subprocess.Popen[bytes]:
        program = find_bubblewrap()
        arguments = view.arguments(can_size_tmpfs(program))
        # bubblewrap itself runs on the host, so the script's variables are set only inside.
        arguments += [word for variable in view.variables().items() for word in ("--setenv", *variable)]
        python = [str(view.runtime.python), *(() if with_packages else ("-I", "-S")), "-c", BOOT]
        with tempfile.TemporaryFile(buffering=0) as rules:
            rules.write(compile_filter(platform.machine()))
            rules.seek(0)
            return subprocess.Popen(
                [program, *ISOLATION, "--seccomp", str(rules.fileno()), *arguments, "--", *python],
                stdin=channel.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._complaints,
                pass_fds=[rules.fileno()],
                env={},
                start_new_session=True,
            )

    def _ask(self, message: dict[str, Any], seconds: float) -> dict[str, Any]:
        self._channel.settimeout(seconds)
        self._channel.sendall(marshal.dumps(message, MARSHAL_VERSION))
        while "file" in (reply := self._reply()):
            self._receive(reply["file"], reply["size"])
        return reply

    def _reply(self) -> dict[str, Any]:
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError
        return dict(ast.literal_eval(line.decode()))

    def _receive(self, name: str, size: int) -> None:
        content = self._replies.read(size)
        if (
            self._outbox
            and len(content) == size
            and (self._outbox / name).resolve().is_relative_to(self._outbox.resolve())
        ):
            (self._outbox / name).parent.mkdir(parents=True, exist_ok=True)
            (self._outbox / name).write_bytes(content)

    def _stop(self) -> None:
        """Returns once every process has gone: bubblewrap outlives process 1, which outlives the rest."""
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"
