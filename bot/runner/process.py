"""The life of a `triage runner` process."""

import logging
import os
import signal
import threading
from concurrent.futures import Future

from bot.runner.checkouts import Checkouts
from bot.runner.client import HttpSource
from bot.runner.settings import RunnerProcessSettings, read_server_url, read_token
from bot.runner.worker import Worker, open_worker

HAND_BACK_SECONDS = 15


def run_runner(settings: RunnerProcessSettings) -> None:
    """Works until SIGTERM or Ctrl-C, and then hands back the job that it holds."""
    url, token = read_server_url(settings), read_token(settings)
    os.environ.pop("TRIAGE_RUNNER_TOKEN", None)  # No child of ours needs it.
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    stop = threading.Event()
    checkouts = Checkouts(HttpSource(url, token, stop), settings.home / "cache" / "clones", settings.source_mb, stop)
    worker = open_worker(HttpSource(url, token, stop), settings.home, stop, checkouts.open)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _in_background(worker).result()
    except KeyboardInterrupt:
        stop.set()
        worker.busy.acquire(timeout=HAND_BACK_SECONDS)


def _in_background(worker: Worker) -> Future[None]:
    """In a daemon thread, so that stopping need not wait for a long poll to end."""
    outcome: Future[None] = Future()

    def work() -> None:
        try:
            worker.work()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="worker", daemon=True).start()
    return outcome
