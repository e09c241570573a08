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

from flask import Flask, Response, jsonify
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from waitress.server import create_server

from bot.app.inbox import Inbox
from bot.app.logs import start_logging
from bot.app.mirrors import Mirrors
from bot.app.pacing import Pacer
from bot.app.services import Services
from bot.app.settings import ServiceSettings, app_credentials
from bot.app.store import IssueStore
from bot.app.tasks.scheduler import Scheduler
from bot.app.turns import Turns
from bot.app.webhook import MAX_BODY_BYTES, webhook_routes
from bot.app.worker import perform
from bot.app.workflows import Workflows
from bot.database.engine import open_database, sole_use
from bot.drafting.settings import offered_model
from bot.github.app import GitHubApp
from bot.operator.pages import operator_routes
from bot.run_queue.local import work_locally
from bot.run_queue.queue import RunQueue
from bot.run_queue.routes import MAX_LONG_POLLS, runner_routes
from bot.run_queue.transfers import Transfers
from bot.runner.protocol import MAX_RESULT_BYTES
from bot.settings import load_settings
from classifiers.errors import TriageError
from repro_runner.settings import RunnerSettings

log = logging.getLogger(__name__)

_WEB_THREADS = MAX_LONG_POLLS + 4
_STOP_SECONDS = 10


def serve(settings: ServiceSettings, host: str, port: int, with_runner: bool) -> None:
    credentials = app_credentials(settings)
    app = GitHubApp(credentials.api_url, credentials.app_id, credentials.private_key)
    limits, model = load_settings(RunnerSettings).limits, offered_model()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        engine = open_database(settings.home, settings.database_url)
        if engine.dialect.name == "sqlite":
            stack.enter_context(
                sole_use(str(engine.url.database), "Several servers need PostgreSQL: set TRIAGE_DATABASE_URL.")
            )
        operator_token = settings.operator_token.get_secret_value() if settings.operator_token else ""
        secrets = [credentials.webhook_secret, operator_token, engine.url.password or "", model.key if model else ""]
        start_logging(settings.log_level, secrets)

        workflows = Workflows(engine)
        pacer = Pacer(engine, settings.write_interval_seconds)
        turns = Turns(engine, workflows, pacer, settings.workers)
        inbox, queue = Inbox(engine, workflows, turns), RunQueue(engine, turns.schedule_visit, settings)
        mirrors = Mirrors(settings.home / "cache" / "app-mirrors", settings.source_mb, app, engine, pacer)
        store, transfers = IssueStore(engine), Transfers(mirrors.open)
        services = Services(
            settings, limits, app, engine, workflows, inbox, turns, store, pacer, queue, mirrors, transfers, model
        )
        scheduler = Scheduler(services)
        scheduler.begin()
        stack.callback(scheduler.end)
        workflows.start(partial(perform, services), settings.workers)
        stack.callback(workflows.stop)
        workflows.repeat({"sweep": settings.sweep_minutes * 60, "watch": settings.watch_hours * 3600, "expire": 3600})
        stack.enter_context(_in_background("scheduler", scheduler.run))
        if with_runner:
            work = partial(work_locally, queue, settings.home, open_mirror=mirrors.open)
            stack.enter_context(_in_background("runner", work))

        web = create_server(
            _routes(services, scheduler, credentials.webhook_secret),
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


def _routes(services: Services, scheduler: Scheduler, webhook_secret: str) -> Flask:
    app = Flask("bot.app", static_folder=None)
    app.register_blueprint(webhook_routes(webhook_secret, services.inbox, services.settings.serves))
    app.register_blueprint(runner_routes(services.queue, services.transfers))
    app.register_blueprint(operator_routes(services.queue, services.settings.operator_token))

    @app.get("/healthz")
    def health() -> tuple[Response, int]:
        try:
            with services.engine.connect() as connection:
                connection.execute(select(1))
        except SQLAlchemyError:
            return jsonify(status="the database is out of reach"), 503
        return (
            (jsonify(status="ok"), 200) if scheduler.is_healthy else (jsonify(status="the scheduler has stalled"), 503)
        )

    return app


def _listen(host: str, port: int) -> socket.socket:
    """Done first: a taken port then fails before any work starts, and deliveries wait rather than bounce."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise TriageError(f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None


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
