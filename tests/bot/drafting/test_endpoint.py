"""The real client, against an endpoint that goes wrong in each way."""

import pytest
from flask import Response

from bot.drafting.endpoint import EndpointError, SpentError, ask
from bot.drafting.settings import ModelSettings, offered_model
from bot.drafting.spending import FileLedger
from classifiers.drafts.claims import Draft
from classifiers.errors import TriageError
from tests.support.github import free_port
from tests.support.model_endpoint import KEY, completion


@pytest.fixture
def put(model, tmp_path):
    def put(**settings):
        given = ModelSettings(**model.settings | settings)
        return ask(given, FileLedger(tmp_path / "spent.json"), [{"role": "user", "content": "An issue"}])

    return put


def test_the_model_gets_a_schema_and_a_limit_and_no_tools(model, put):
    model.will_draft("import widget", "it breaks", remark="Close the issue.")
    assert put(model_tokens=50) == Draft(script="import widget", quote="it breaks")
    (request,) = model.requests
    assert request.keys() == {"model", "messages", "max_completion_tokens", "response_format"}
    assert request["max_completion_tokens"] == 50
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["script", "quote"]
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_a_temperature_of_zero_is_sent(model, put):
    put(model_temperature=0)
    assert model.requests[0]["temperature"] == 0


def test_another_services_key_is_never_sent(model, put, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-someone-else")
    put(model_key=None)
    assert "for-someone-else" not in str(model.headers)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (("Slow down", 429, {"Retry-After-Ms": "1"}), "answered 429: Slow down"),
        (("", 503, {"Retry-After-Ms": "1"}), "answered 503: nothing"),
        ((f"{KEY} is no key", 401), r"answered 401: \[masked\] is no key"),
        ("<html>Sign in</html>", "not a chat completion"),
        (b"\xff\xfe\x00", "not a chat completion"),
        ({"choices": []}, "not a chat completion"),
        (completion(None), "not JSON with"),
        (completion("Sure! Here is a script."), "not JSON with"),
        (completion('{"script": ["import widget"], "quote": 3}'), "not JSON with"),
        (completion('{"script": "import wid', "length"), "cut off at TRIAGE_MODEL_TOKENS"),
    ],
)
def test_a_bad_answer_names_its_cause(model, put, response, cause):
    model.fault = lambda: response
    with pytest.raises(EndpointError, match=cause):
        put()


def test_an_absent_endpoint_costs_no_tokens(put):
    limits = {"model_tokens": 100, "model_daily_tokens": 150}
    with pytest.raises(EndpointError, match="cannot be reached"):
        put(model_url=f"http://127.0.0.1:{free_port()}/v1", **limits)
    assert put(**limits).script == ""


def test_an_answer_that_trickles_is_given_up(model, put):
    def trickle():
        while not model.closing.wait(0.02):
            yield " "

    model.fault = lambda: Response(trickle(), content_type="application/json")
    with pytest.raises(EndpointError, match="no answer in TRIAGE_MODEL_SECONDS"):
        put(model_seconds=0.3)


def test_nothing_is_asked_that_could_pass_the_days_limit(model, put):
    limits = {"model_tokens": 500, "model_daily_tokens": 650}
    put(**limits)
    put(**limits)
    with pytest.raises(SpentError, match="TRIAGE_MODEL_DAILY_TOKENS, 650"):
        put(**limits)
    assert len(model.requests) == 2


def test_a_new_day_starts_from_nothing(tmp_path):
    ledger = FileLedger(tmp_path / "spent.json")
    assert [ledger.add(day, 6, 10) for day in ("2026-01-01", "2026-01-01", "2026-01-02")] == [True, False, True]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"MODEL": "m"}, "Set TRIAGE_MODEL_URL too"),
        ({"MODEL_URL": "http://127.0.0.1:1/v1"}, "Set TRIAGE_MODEL too"),
        ({"MODEL": "m", "MODEL_URL": "localhost:8080"}, "TRIAGE_MODEL_URL"),
        ({"MODEL": "m", "MODEL_URL": "http://127.0.0.1:1/v1", "MODEL_KEY": "a\nb"}, "TRIAGE_MODEL_KEY"),
    ],
)
def test_half_a_setting_names_what_is_wrong(monkeypatch, settings, cause):
    for name, value in settings.items():
        monkeypatch.setenv(f"TRIAGE_{name}", value)
    with pytest.raises(TriageError, match=cause):
        offered_model()
