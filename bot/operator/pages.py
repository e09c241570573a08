"""What the operator sees: /metrics, and the pages under /operator/. They show strangers' text, and run no script."""

import hmac
from datetime import UTC, datetime

from flask import Blueprint, Response, abort, render_template, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from pydantic import SecretStr
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from bot.operator.metrics import Figures
from bot.operator.overview import read_job, read_overview, recent_issues
from bot.run_queue.queue import RunQueue
from bot.run_queue.tokens import fingerprint

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def operator_routes(queue: RunQueue, token: SecretStr | None) -> Blueprint:
    """Without a token the pages are off."""
    routes = Blueprint("operator", __name__, template_folder="templates")
    routes.add_app_template_filter(_utc, "utc")
    registry = CollectorRegistry(auto_describe=False)
    registry.register(Figures(queue))

    @routes.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    @routes.get("/operator")
    def add_slash() -> Response:
        # Flask's own redirect is absolute, and behind a TLS proxy it would name http://.
        return Response(status=308, headers={"Location": "operator/"})

    @routes.get("/operator/")
    def overview() -> Response:
        _admit(token)
        issues = recent_issues(queue.engine)
        jobs = read_overview(queue.engine, [issue.subject for issue in issues])
        names = {issue.subject: issue.name for issue in issues}
        runners = queue.fleet().runners
        return _page("overview.html", issues=issues, names=names, jobs=jobs, runners=runners, failures=jobs.failures)

    @routes.get("/operator/jobs/<int(max=2147483647):number>")
    def job(number: int) -> Response:
        _admit(token)
        found = read_job(queue.engine, number) or abort(404, "There is no such job, or it has expired.")
        names = {issue.subject: issue.name for issue in recent_issues(queue.engine)}
        return _page("job.html", row=found.row, job=found.job, result=found.result, names=names)

    return routes


def _admit(token: SecretStr | None) -> None:
    """A browser sends the token as the password, under any user name. A script may send it as a bearer token."""
    if token is None or not token.get_secret_value():
        abort(404, "Set TRIAGE_OPERATOR_TOKEN to turn this page on.")
    credentials = request.authorization
    given = (credentials.token or credentials.password) if credentials else None
    if not hmac.compare_digest(fingerprint(given or ""), fingerprint(token.get_secret_value())):
        challenge = WWWAuthenticate("basic", {"realm": "gpu-triage"})
        raise Unauthorized("Give the operator token as the password.", www_authenticate=challenge)


def _page(template: str, **values: object) -> Response:
    return Response(render_template(template, **values).encode(errors="replace"), headers=HEADERS, mimetype="text/html")


def _utc(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")
