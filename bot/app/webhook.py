"""`POST /webhook`: verify, store, answer. Nothing here waits for GitHub."""

import hashlib
import hmac
import json
import logging
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs

from flask import Blueprint, Response, abort, jsonify, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from bot.app.events import Removed, account_of, read_event
from bot.app.inbox import Inbox

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 5 * 2**20
"""An event of ours holds at most three texts of 65,536 characters, or a list of repositories."""


def webhook_routes(secret: str, inbox: Inbox, serves: Callable[[str], bool]) -> Blueprint:
    routes = Blueprint("webhook", __name__)

    @routes.post("/webhook")
    def webhook() -> tuple[Response, int]:
        body = _verified_body(secret)
        event = request.headers.get("X-GitHub-Event") or abort(400, "The X-GitHub-Event header is missing.")
        guid = "".join(filter(str.isprintable, request.headers.get("X-GitHub-Delivery", "")[:100]))
        payload = _payload(body)
        try:
            notices, account = read_event(event, payload), account_of(payload)
        except ValidationError as error:
            problem = error.errors()[0]
            abort(400, f"The payload's {'.'.join(map(str, problem['loc']))[:200]}: {problem['msg']}.")
        if notices and not serves(account):
            log.warning("account not listed in TRIAGE_ACCOUNTS", extra={"account": account[:100]})
            notices = [notice for notice in notices if isinstance(notice, Removed)]
        status = "ignored" if not notices else "queued" if inbox.accept(guid, body, notices) else "repeated"
        level = logging.INFO if notices else logging.DEBUG
        log.log(level, "delivery", extra={"delivery": guid, "github_event": event[:100], "status": status})
        answer = jsonify(status=status)
        if status == "queued":
            # Woken any sooner, the workers would compete with this answer.
            answer.call_on_close(lambda: inbox.workflows.wake("issues"))
        return answer, 202

    @routes.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[Response, int]:
        log.warning("delivery refused", extra={"status": error.code, "reason": error.description})
        return jsonify(error=error.description), error.code or 500

    return routes


def _verified_body(secret: str) -> bytes:
    request.max_content_length = MAX_BODY_BYTES
    body = request.get_data()
    given = request.headers.get("X-Hub-Signature-256") or abort(401, "The request is not signed.")
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(given.encode(), expected.encode()):
        abort(401, "The signature does not match. Is the App's webhook secret the server's?")
    return body


def _payload(body: bytes) -> dict[str, Any]:
    """A webhook's content type is JSON, or a form with the JSON in `payload`."""
    try:
        payload = json.loads(parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body)
    except (ValueError, KeyError, RecursionError):
        abort(400, "The body is not JSON.")
    if not isinstance(payload, dict):
        abort(400, "The body is not a JSON object.")
    return payload
