"""Puts the service together, and runs it until it is told to stop."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from filelock import FileLock, Timeout
from flask import Flask, Response, jsonify
from sqlalchemy import Engine, select
from sqlalchemy.exc import SQLAlchemyError
from waitress.server import create_server

from bot.database.engine import open_database
from bot.github.app import GitHubApp
from bot.remote.protocol import MAX_RESULT_BYTES
from bot.runs.local import work_locally
from bot.runs.pages import operator_routes
from bot.runs.queue import RunQueue
from bot.runs.routes import MAX_LONG_POLLS, runner_routes
from bot.service import overview
from bot.service.desk import Desk
from bot.service.inbox import Inbox
from bot.service.logs import start_logging
from bot.service.pacing import Pacer
from bot.service.settings import ServiceSettings, app_credentials
from bot.service.store import Store
from bot.service.upkeep import Upkeep
from bot.service.webhook import MAX_BODY_BYTES, webhook_routes
from bot.service.worker import perform
from bot.service.workflows import Workflows
from bot.settings import load_settings
from classifiers.errors import TriageError
from repro_runner.settings import RunnerSettings

log = logging.getLogger(__name__)

_WEB_THREADS = MAX_LONG_POLLS + 4
_STOP_SECONDS = 10


def serve(settings: ServiceSettings, host: str, port: int, with_runner: bool) -> None:
    credentials = app_credentials(settings)
    app = GitHubApp(credentials.api_url, credentials.app_id, credentials.private_key)
    limits = load_settings(RunnerSettings).limits
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        engine = open_database(settings.home, settings.database_url)
        stack.enter_context(_alone_on_sqlite(engine))
        operator_token = settings.operator_token.get_secret_value() if settings.operator_token else ""
        start_logging(settings.log_level, [credentials.webhook_secret, operator_token, engine.url.password or ""])

        workflows = Workflows(engine)
        inbox = Inbox(engine, workflows)
        pacer = Pacer(engine, settings.write_interval_seconds)
        queue = RunQueue(engine, inbox.prompt, settings)
        desk = Desk(settings, limits, app, engine, workflows, inbox, Store(engine), pacer, queue)
        upkeep = Upkeep(desk)
        upkeep.begin()
        stack.callback(upkeep.end)
        workflows.start(partial(perform, desk), settings.workers)
        stack.callback(workflows.stop)
        stack.enter_context(_in_background("upkeep", upkeep.run))
        if with_runner:
            stack.enter_context(_in_background("runner", partial(work_locally, queue, settings.home)))

        web = create_server(
            _routes(desk, upkeep, credentials.webhook_secret),
            sockets=[listener],
            threads=_WEB_THREADS,
            max_request_body_size=max(MAX_BODY_BYTES, MAX_RESULT_BYTES) + 1,
            ident="gpu-triage",
        )
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
        log.info("listening", extra={"host": host, "port": listener.getsockname()[1], "server": workflows.server_id})
        web.run()
    log.info("stopped")
    # Python would wait for tasks that are still going, but those now belong to the next server.
    os._exit(0)


def _routes(desk: Desk, upkeep: Upkeep, webhook_secret: str) -> Flask:
    app = Flask("bot.service", static_folder=None)
    app.register_blueprint(webhook_routes(webhook_secret, desk.inbox))
    app.register_blueprint(runner_routes(desk.queue))
    app.register_blueprint(
        operator_routes(
            desk.queue,
            desk.settings.operator_token,
            recent_issues=partial(overview.recent_issues, desk.engine),
            failures=partial(overview.recent_failures, desk.engine),
            counts=partial(overview.counts, desk.engine),
        )
    )

    @app.get("/healthz")
    def health() -> tuple[Response, int]:
        try:
            with desk.engine.connect() as connection:
                connection.execute(select(1))
        except SQLAlchemyError:
            return jsonify(status="the database is out of reach"), 503
        return (jsonify(status="ok"), 200) if upkeep.is_healthy else (jsonify(status="upkeep has stalled"), 503)

    return app


def _listen(host: str, port: int) -> socket.socket:
    """Done first: a taken port then fails before any work starts, and deliveries wait rather than bounce."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise TriageError(f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None


@contextmanager
def _alone_on_sqlite(engine: Engine) -> Iterator[None]:
    if engine.dialect.name != "sqlite":
        yield
        return
    lock = FileLock(f"{engine.url.database}.server")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise TriageError(
            f"Another server is using {engine.url.database}. Several servers need PostgreSQL: set TRIAGE_DATABASE_URL."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _in_background(name: str, work: Callable[[threading.Event], None]) -> Iterator[None]:
    stop = threading.Event()

    def logged() -> None:
        try:
            work(stop)
        except Exception as error:
            log.error(f"the {name} has stopped", extra={"error": error}, exc_info=not isinstance(error, TriageError))

    thread = threading.Thread(target=logged, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_STOP_SECONDS)
