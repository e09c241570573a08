"""`triage minimize` beside Shrink Ray, on issues whose scripts are first padded with 40 unrelated lines.

    python benchmarks/minimize.py [ISSUE ...] [--shrinkray PATH] [--seconds 300]

Both reducers get the same test: the same failure, in the sandbox. Shrink Ray's runs in a fresh process, as its users'
would, or with `--fork` in our warm interpreter. Length is in Python tokens, so that short names do not count as gain.
Shrink Ray needs Python 3.12: `uv tool install --python 3.12 --no-build shrinkray`.
"""

import argparse
import ast
import io
import shutil
import signal
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
import tokenize
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot.triage.local import LocalTriage, Subject
from repro_runner.context import Context
from repro_runner.job import Job
from repro_runner.replay.replay import replay as reach_verdict
from repro_runner.replay.start import Start
from repro_runner.search.minimize import minimize

EXAMPLE = Path(__file__).parents[1] / "examples" / "running-any.md"
PADDING = """\
grid{n} = pad_np.linspace(0.0, 1.0, 1{n})
def smooth{n}(values, width=3):
    return pad_np.convolve(values, pad_np.ones(width) / width, mode="same")
curve{n} = smooth{n}(grid{n} ** 2)
assert curve{n}.shape == grid{n}.shape
"""
# Shrink Ray starts a program for each candidate. This one hands it to the benchmark, which holds the sandbox.
CLIENT = """\
#!{python} -SI
import socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect({address!r})
link.sendall(sys.stdin.buffer.read())
link.shutdown(socket.SHUT_WR)
sys.exit(link.recv(1) != b"y")
"""


def padded(script: str) -> str:
    """Eight blocks of five lines, spread between the script's own statements."""
    statements = [f"{ast.unparse(statement)}\n" for statement in ast.parse(script).body]
    for n in range(8):
        statements[n % len(statements)] = PADDING.format(n=n) + statements[n % len(statements)]
    return "import numpy as pad_np\n" + "".join(statements)


def tokens(script: str) -> int:
    layout = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)
    return sum(token.type not in layout for token in tokenize.generate_tokens(io.StringIO(script).readline))


def shrink_ray(program: str, script: str, still_fails: Callable[[str], bool], seconds: int) -> tuple[str, bool]:
    """Its result, and whether it finished in time."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            answer = still_fails(self.rfile.read().decode(errors="replace"))
            with suppress(BrokenPipeError):
                self.wfile.write(b"y" if answer else b"n")

    with tempfile.TemporaryDirectory() as folder:
        address, test, target = f"{folder}/socket", Path(folder, "test"), Path(folder, "repro.py")
        test.write_text(CLIENT.format(python=sys.executable, address=address))
        test.chmod(0o700)
        target.write_text(script)
        options = ["--ui=basic", "--volume=quiet", "--parallelism=1", "--input-type=stdin", "--formatter=none"]
        with socketserver.UnixStreamServer(address, Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            with subprocess.Popen([program, *options, test, target], cwd=folder, stdout=subprocess.DEVNULL) as process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(seconds)
                process.send_signal(signal.SIGKILL)
            server.shutdown()
        if process.returncode > 0:
            sys.exit(f"Shrink Ray exited with {process.returncode}.")
        return target.read_text(), process.returncode == 0


def theirs(start: Start, options: argparse.Namespace) -> tuple[str, bool]:
    trial = start.context.request()
    trial = replace(trial, limits=trial.limits.model_copy(update={"run_seconds": 20}))
    with start.context.lab.warm(start.built, trial) as fork:

        def still_fails(script: str) -> bool:
            execution = (
                fork(script, 20) if options.fork else start.context.lab.run(start.built, replace(trial, script=script))
            )
            return start.context.check.judge(execution).outcome == "same-failure"

        return shrink_ray(options.shrinkray, start.context.check.script, still_fails, options.seconds)


def compare(source: str, options: argparse.Namespace) -> None:
    replay = LocalTriage(lambda step: None, device="cpu")
    subject = next(replay.subjects(source))
    job = replay.job(subject) if isinstance(subject, Subject) else subject
    if not isinstance(job, Job):
        sys.exit(f"{source} has nothing to run: {job}")
    start = reach_verdict(Context(job.but(script=padded(job.script)), replay.lab, replay.progress))
    if not isinstance(start, Start) or start.run.outcome != "same-failure":
        sys.exit(f"{source} does not reproduce once it is padded.")
    began = time.perf_counter()
    ours = minimize(start).minimized or start.context.check.script
    our_seconds = time.perf_counter() - began
    print(f"{source}: {tokens(job.script)} tokens, {tokens(start.context.check.script)} when padded")
    print(f"  ours: {tokens(ours)} tokens in {our_seconds:.0f} s\n{ours}", flush=True)
    if options.shrinkray:
        began = time.perf_counter()
        result, finished = theirs(start, options)
        seconds = time.perf_counter() - began
        print(f"  Shrink Ray: {tokens(result)} tokens in {seconds:.0f} s{'' if finished else ', stopped'}\n{result}")
        print(f"  ours to theirs: length {tokens(ours) / tokens(result):.2f}, time {our_seconds / seconds:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("issues", nargs="*", default=[str(EXAMPLE)])
    parser.add_argument("--shrinkray", default=shutil.which("shrinkray"), help="Its program. Without one, ours alone.")
    parser.add_argument("--seconds", type=int, default=300, help="Shrink Ray is stopped after this long.")
    parser.add_argument("--fork", action="store_true", help="Give Shrink Ray our warm interpreter too.")
    arguments = parser.parse_args()
    for issue in arguments.issues:
        compare(issue, arguments)
