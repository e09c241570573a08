"""What the tests of the queue and of the runner share."""

import threading
import time
from contextlib import contextmanager

from flask import Flask
from werkzeug.serving import make_server

from bot.runner.protocol import Machine
from classifiers.facts import Environment
from repro_runner.job import Job
from repro_runner.result import Result, Run

CPU = Machine(host="small")
GPU = Machine(host="big", gpus=("NVIDIA H100 80GB HBM3",))
JOB = Job(script="print(1)")
GPU_REPORT = Job(script="print(2)", environment=Environment(device="gpu"))
RUN = Run(role="reported", versions={"jax": "0.6.2"}, device="cpu", outcome="same-failure", output="boom", failures=1)
RESULT = Result(verdict="reproduced", reason="Reproduced on jax 0.6.2.", runs=(RUN,))


class Clock:
    """Time that passes only when told to."""

    def __init__(self):
        self.now = 1_790_000_000.0

    def __call__(self):
        return self.now


def eventually(look, seconds=120):
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def app_of(*blueprints):
    app = Flask(__name__)
    for blueprint in blueprints:
        app.register_blueprint(blueprint)
    return app


@contextmanager
def serving(app, port=0, tls=None):
    """Yields the address of the app, on loopback."""
    server = make_server("127.0.0.1", port, app, threaded=True, ssl_context=tls)
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        thread.join()
