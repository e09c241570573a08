import os
from pathlib import Path

import pytest
from hypothesis import settings

# Seeded, so that a failure can be repeated; no deadline, since tests are never timed.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("TRIAGE_") or name in ("GITHUB_TOKEN", "GH_TOKEN")]:
    if name != "TRIAGE_INDEX_URL":
        del os.environ[name]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not Path("/dev/nvidiactl").exists():
        pytest.skip("needs an NVIDIA GPU")
