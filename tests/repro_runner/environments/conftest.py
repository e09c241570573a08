import sys
from pathlib import Path

import pytest

from repro_runner.environments.interpreters import Interpreters
from tests.support.lab import installed_lab, lab, make_lab  # noqa: F401
from tests.support.wheel_index import serve_wheels


@pytest.fixture
def index():
    """`alpha` depends on `beta`, and `gamma` on `alpha`."""
    with serve_wheels() as index:
        for version, day in [("1.0", "2024-01-01"), ("2.0", "2025-01-01"), ("3.0", "2026-01-01")]:
            index.add("beta", version, day)
        index.add("alpha", "1.0", "2024-02-01", requires=["beta"], code="import beta")
        index.add("alpha", "1.1", "2024-03-01", requires=["beta"], code="import beta")
        index.add("alpha", "2.0", "2025-02-01", requires=["beta>=2"], code="import beta")
        index.add("gamma", "1.0", "2025-03-01", requires=["alpha>=2"], code="import alpha")
        yield index


@pytest.fixture
def small_lab(index, tmp_path, monkeypatch):
    """Makes labs on the loopback index that share one cache, and that know only the Python that runs the tests."""
    python = Path(sys.executable).resolve()
    monkeypatch.setattr(Interpreters, "_programs", lambda _: iter([python]))
    allowed = {"gamma": "gamma", "alpha": "alpha"}
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    return lambda **more: make_lab(tmp_path / "home", **{"index_url": index.url, "extra_packages": allowed, **more})
