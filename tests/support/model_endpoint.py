"""A chat completions endpoint on loopback, which gives the answers that a test lines up."""

import json
import threading
from contextlib import contextmanager

import pytest
from flask import Flask, request

from tests.support.runners import serving

KEY = "k3y-of-the-operator"


def completion(content, finish_reason="stop", tokens=100):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"total_tokens": tokens}}


class ModelEndpoint:
    def __init__(self):
        self.url, self.requests, self.headers, self.answers = None, [], [], []
        self.fault = None
        """Gives a response in place of every answer."""
        self.closing = threading.Event()

    @property
    def settings(self):
        return {"model": "some-model", "model_url": self.url, "model_key": KEY}

    def will_draft(self, script, quote, **more):
        self.answers.append(json.dumps({"script": script, "quote": quote, **more}))

    def answer(self):
        self.requests.append(request.json)
        self.headers.append(dict(request.headers))
        if self.fault:
            return self.fault()
        return completion(self.answers.pop(0) if self.answers else '{"script": "", "quote": ""}')


@contextmanager
def serve_model():
    endpoint, app = ModelEndpoint(), Flask(__name__)
    app.post("/v1/chat/completions")(endpoint.answer)
    with serving(app) as url:
        endpoint.url = f"{url}/v1"
        try:
            yield endpoint
        finally:
            endpoint.closing.set()


@pytest.fixture
def model():
    with serve_model() as endpoint:
        yield endpoint
