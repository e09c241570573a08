"""The server's end of the runner protocol. A runner executes strangers' code, so all that it sends is untrusted."""

import math
import os
import threading
from typing import TypeVar

from flask import Blueprint, Response, abort, g, jsonify, request, send_file
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from bot.run_queue.queue import RunQueue
from bot.run_queue.tokens import token_name
from bot.run_queue.transfers import Transfers
from bot.runner.protocol import MAX_RESULT_BYTES, PREFIX, HandBack, Heartbeat, Machine, ResultMessage, SourceRequest
from repro_runner.lab import SourceError

Message = TypeVar("Message", bound=BaseModel)

MAX_LONG_POLLS = 4
"""Each holds one of the web server's threads, so the server needs more than this to keep the webhook free."""
MAX_MESSAGE_BYTES = 32 * 2**10
MAX_SOURCE_REQUEST_BYTES = 256 * 2**10
SHORT_POLL_SECONDS = 5
_NOT_HELD = "The job was cancelled, or its lease ran out."


def runner_routes(queue: RunQueue, transfers: Transfers | None = None) -> Blueprint:
    routes = Blueprint("runner", __name__, url_prefix=PREFIX)
    long_polls = threading.BoundedSemaphore(MAX_LONG_POLLS)
    routes.register_error_handler(HTTPException, _as_json)

    @routes.before_request
    def authenticate() -> None:
        credentials = request.authorization
        g.runner = token_name(queue.engine, credentials.token) if credentials and credentials.token else None
        if g.runner is None:
            abort(401, "The runner token is unknown or revoked.")

    @routes.post("/claim")
    def claim() -> Response:
        machine = _read(Machine)
        if offer := queue.claim(g.runner, machine):
            return Response(offer.model_dump_json(), mimetype="application/json")
        if not long_polls.acquire(blocking=False):
            pause = math.ceil(min(SHORT_POLL_SECONDS, queue.wait_seconds))
            return Response(status=204, headers={"Retry-After": str(pause)})
        try:
            queue.wait_for_work(machine)
        finally:
            long_polls.release()
        return Response(status=204)

    @routes.post("/heartbeat")
    def heartbeat() -> Response:
        beat = _read(Heartbeat)
        return _under_lease(queue.heartbeat(g.runner, beat.lease, beat.step, beat.milestone))

    @routes.post("/release")
    def release() -> Response:
        given = _read(HandBack)
        return _under_lease(queue.release(g.runner, given.lease, given.fault))

    @routes.post("/result")
    def result() -> Response:
        delivery = _read(ResultMessage, MAX_RESULT_BYTES)
        return _under_lease(queue.finish(g.runner, delivery.lease, delivery.result))

    @routes.post("/source")
    def source() -> Response:
        return _source(queue, transfers, _read(SourceRequest, MAX_SOURCE_REQUEST_BYTES))

    return routes


def _source(queue: RunQueue, transfers: Transfers | None, asked: SourceRequest) -> Response:
    issue_key, job = queue.leased(g.runner, asked.lease) or abort(409, _NOT_HELD)
    if transfers is None or job.source is None:
        abort(404, "This job has no source.")
    try:
        file = transfers.poll(asked.lease, issue_key, job, asked.have)
    except SourceError as error:
        abort(424, str(error))
    if file is None:
        return Response(status=202)
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    # The web server sends a file from its main loop, so a slow download holds no thread.
    response = send_file(file, "application/octet-stream")
    response.content_length = size
    return response


def _read(kind: type[Message], max_bytes: int = MAX_MESSAGE_BYTES) -> Message:
    request.max_content_length = max_bytes
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError as error:
        problem = error.errors()[0]
        abort(422, f"{'.'.join(map(str, problem['loc']))[:200] or 'body'}: {problem['msg']}")


def _under_lease(held: bool) -> Response:
    if not held:
        abort(409, _NOT_HELD)
    return Response(status=204)


def _as_json(error: HTTPException) -> tuple[Response, int]:
    return jsonify(error=error.description), error.code or 500
