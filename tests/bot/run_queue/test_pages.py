from dataclasses import replace
from unittest.mock import Mock

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from bot.app.events import IssueChanged, IssueId
from bot.app.inbox import Inbox
from bot.app.pacing import Pacer
from bot.app.store import IssueStore
from bot.app.turns import Turns
from bot.operator.pages import operator_routes
from bot.run_queue.job_table import DAY
from bot.runner.protocol import Machine
from bot.triage.state import IssueState
from repro_runner.job import Job
from repro_runner.result import Boundary
from tests.support.browser import rendered
from tests.support.runners import CPU, GPU, GPU_REPORT, JOB, RESULT, RUN, app_of, serving

MARKUP = "</pre><script>document.title = 'taken'</script><img src=x>"
LOG = "first line\n" + "filler\n" * 5000 + MARKUP + "\nlast line"
OPERATOR = ("anyone", "sesame")
STATES = {
    7: IssueState(
        title="Segfault in attention under vmap",
        url="https://github.invalid/acme/widgets/issues/7",
        applied_labels=("triage: segfault", "triage: reproduced"),
        suggested_labels=("XLA",),
    ),
    8: IssueState(title=MARKUP, url="javascript:0"),
}


def operator_app(queue, token="sesame"):
    return app_of(operator_routes(queue, None if token is None else SecretStr(token)))


def add_issues(engine):
    workflows = Mock()  # No server takes the visits here.
    store, inbox = IssueStore(engine), Inbox(engine, workflows, Turns(engine, workflows, Pacer(engine, 0), 4))
    for number, state in STATES.items():
        issue_id = IssueId(1, 1, number)
        inbox.accept(str(number), b"", [IssueChanged(issue_id, "acme/widgets", engages=True)])
        store.save(replace(store.load_if_due(issue_id.key), state=state))
    store.note_failure("1/1/9/", "acme/widgets#9", f"GitHub said 502 {MARKUP}")


def fill(queue):
    """Job 1 is done, 2 is running, 3 is cancelled and 4 waits for a GPU."""
    add_issues(queue.engine)
    queue.submit("1/1/7/", Job(script=MARKUP, variables={"JAX_ENABLE_X64": "1"}))
    change = {"runs": (RUN.model_copy(update={"output": LOG}),), "first_bad": Boundary(package="jax", version="0.6.0")}
    queue.finish("cpu-1", queue.claim("cpu-1", CPU).lease, RESULT.model_copy(update=change))
    queue.submit("1/1/8/", GPU_REPORT)
    queue.heartbeat("cpu-2", queue.claim("cpu-2", Machine(host=MARKUP)).lease, "Building jax 0.6.2")
    queue.submit("1/1/9/", JOB)
    queue.cancel("1/1/9/")
    queue.submit("1/1/10/", Job(script="x", device="gpu"))


def test_the_overview_shows_issues_queue_runners_and_failures(queue):
    fill(queue)
    queue.claim("h100-1", GPU)
    page = operator_app(queue).test_client().get("/operator/", auth=OPERATOR)
    for expected in ("Segfault in attention", "XLA", "Queue (2)", "Building jax", "H100", "GitHub said 502", "jobs/1"):
        assert expected in page.text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]


def test_every_job_has_a_page_until_it_expires(quick_queue, clock):
    fill(quick_queue)
    client = operator_app(quick_queue).test_client()
    statuses = [client.get(f"/operator/jobs/{n}", auth=OPERATOR).status_code for n in (1, 2, 3, 4, 5, 10**30)]
    assert statuses == [200, 200, 200, 200, 404, 404]
    clock.now += 31 * DAY
    quick_queue.maintain()
    assert "The script and the logs have expired." in client.get("/operator/jobs/1", auth=OPERATOR).text
    assert "Jobs that were given up" in client.get("/operator/", auth=OPERATOR).text


@pytest.mark.parametrize("path", ["/operator/", "/operator/jobs/1"])
def test_the_pages_need_the_token_and_are_off_without_one(quick_queue, path):
    fill(quick_queue)
    client = operator_app(quick_queue).test_client()
    assert client.get(path).headers["WWW-Authenticate"].startswith("Basic")
    for wrong in (("sesame", ""), ("anyone", "sésame")):
        assert client.get(path, auth=wrong).status_code == 401
    assert client.get(path, headers={"Authorization": "Bearer sesame"}).status_code == 200
    for unset in (None, ""):
        assert operator_app(quick_queue, unset).test_client().get(path, auth=("anyone", "")).status_code == 404


def test_a_missing_slash_is_added_without_leaving_tls(quick_queue):
    assert operator_app(quick_queue).test_client().get("/operator").location == "operator/"


def test_metrics_count_without_naming_anything(queue, clock):
    fill(queue)
    clock.now += 20
    text = operator_app(queue).test_client().get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert {(sample.name, *sample.labels.values()): sample.value for sample in samples if sample.value} == {
        ("triage_run_jobs", "queued"): 1,
        ("triage_run_jobs", "running"): 1,
        ("triage_run_jobs", "done"): 1,
        ("triage_run_jobs", "cancelled"): 1,
        ("triage_run_verdicts", "reproduced"): 1,
        ("triage_run_jobs_without_runner",): 1,
        ("triage_run_oldest_queued_seconds",): 20,
        ("triage_runners_online", "cpu"): 2,
        ("triage_repositories",): 1,
        ("triage_issues",): 2,
        ("triage_issues_due",): 2,
        ("triage_recent_deliveries",): 2,
        ("triage_recent_failures",): 1,
    }


@pytest.mark.parametrize(
    ("path", "expected"),
    [("/operator/", ["<title>Overview", "acme/widgets#7"]), ("/operator/jobs/1", ["first line", "last line", "0.6.0"])],
)
def test_a_browser_shows_strangers_text_as_text(quick_queue, tmp_path, path, expected):
    fill(quick_queue)
    with serving(operator_app(quick_queue)) as url:
        page = rendered(url.replace("//", "//anyone:sesame@") + path, tmp_path)
    assert all(text in page for text in [*expected, "&lt;script&gt;"])
    assert not any(text in page for text in ("<script", "<img", "javascript:"))
