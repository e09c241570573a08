"""Real labs for tests. Import the fixtures into a folder's conftest.py."""

import os
import tempfile
import time
from pathlib import Path

import pytest

from repro_runner.local_lab import open_lab
from repro_runner.settings import RunnerSettings
from tests.support.tools import require_program

# Shared by every worker and kept between runs. The lab's own locks make that safe, and its quota bounds it.
LAB_HOME = Path(tempfile.gettempdir()) / f"gpu-triage-tests-{os.getuid()}"


def make_lab(home=LAB_HOME, *, awaits_index=False, **settings):
    require_program("bwrap")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings = RunnerSettings(**{"python_downloads": "never", "cache_gb": 10, **settings})
    return open_lab(home, settings, awaits_index=awaits_index)


@pytest.fixture(scope="session")
def lab():
    """Builds environments from the real package index."""
    return make_lab()


@pytest.fixture(scope="session")
def installed_lab():
    """Has no index, so every build is the environment that the tests run in."""
    return make_lab(index_url="none")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
