"""The server's end of the runner protocol. A runner executes strangers' code, so all that it sends is untrusted."""

import math
import threading
from typing import TypeVar

from flask import Blueprint, Response, abort, g, jsonify, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from bot.run_queue.queue import RunQueue
from bot.run_queue.tokens import token_name
from bot.runner.protocol import MAX_RESULT_BYTES, PREFIX, Heartbeat, Held, Machine, ResultMessage

Message = TypeVar("Message", bound=BaseModel)

MAX_LONG_POLLS = 4
"""Each holds one of the web server's threads, so the server needs more than this to keep the webhook free."""
MAX_MESSAGE_BYTES = 32 * 2**10
SHORT_POLL_SECONDS = 5


def runner_routes(queue: RunQueue) -> Blueprint:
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
        return _under_lease(queue.heartbeat(g.runner, beat.lease, beat.step))

    @routes.post("/release")
    def release() -> Response:
        return _under_lease(queue.release(g.runner, _read(Held).lease))

    @routes.post("/result")
    def result() -> Response:
        delivery = _read(ResultMessage, MAX_RESULT_BYTES)
        return _under_lease(queue.finish(g.runner, delivery.lease, delivery.result))

    return routes


def _read(kind: type[Message], max_bytes: int = MAX_MESSAGE_BYTES) -> Message:
    request.max_content_length = max_bytes
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError as error:
        problem = error.errors()[0]
        abort(422, f"{'.'.join(map(str, problem['loc']))[:200] or 'body'}: {problem['msg']}")


def _under_lease(held: bool) -> Response:
    if not held:
        abort(409, "The job was cancelled, or its lease ran out.")
    return Response(status=204)


def _as_json(error: HTTPException) -> tuple[Response, int]:
    return jsonify(error=error.description), error.code or 500
