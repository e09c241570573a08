"""What the operator sees: /metrics, and the pages under /operator/. They show strangers' text, and run no script."""

import hmac
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from flask import Blueprint, Response, abort, render_template, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from pydantic import SecretStr
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from bot.runs.metrics import Counts, Figures
from bot.runs.overview import read_job, read_overview
from bot.runs.queue import RunQueue
from bot.runs.tokens import fingerprint
from classifiers.model import Model

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class RecentIssue(Model):
    subject: str
    """As given to the queue, which ties the issue to its jobs."""
    name: str
    """`owner/repo#12`."""
    title: str
    url: str | None = None
    verdict: str
    applied_labels: tuple[str, ...] = ()
    suggested_labels: tuple[str, ...] = ()
    updated_at: float
    """Seconds since the epoch."""


class RecentFailure(Model):
    name: str
    """What failed: an issue's name, or a piece of upkeep."""
    error: str
    failed_at: float


def operator_routes(
    queue: RunQueue,
    token: SecretStr | None,
    *,
    recent_issues: Callable[[], Sequence[RecentIssue]],
    failures: Callable[[], Sequence[RecentFailure]],
    counts: Counts,
) -> Blueprint:
    """Without a token the pages are off. The lists are shown as they come, so bound them and put the newest first."""
    routes = Blueprint("operator", __name__, template_folder="templates")
    routes.add_app_template_filter(_utc, "utc")
    registry = CollectorRegistry(auto_describe=False)
    registry.register(Figures(queue, counts))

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
        issues = recent_issues()
        jobs = read_overview(queue.engine, [issue.subject for issue in issues])
        names = {issue.subject: issue.name for issue in issues}
        runners = queue.fleet().runners
        return _page("overview.html", issues=issues, names=names, jobs=jobs, runners=runners, failures=failures())

    @routes.get("/operator/jobs/<int(max=2147483647):number>")
    def job(number: int) -> Response:
        _admit(token)
        found = read_job(queue.engine, number) or abort(404, "There is no such job, or it has expired.")
        names = {issue.subject: issue.name for issue in recent_issues()}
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
