import pytest

from tests.support.github import emulator, repo  # noqa: F401
from tests.support.github_proxy import run_proxy


@pytest.fixture
def proxy(emulator):  # noqa: F811
    with run_proxy() as running:
        running.upstream = emulator.url
        yield running
