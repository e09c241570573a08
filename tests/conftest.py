import compileall
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from repro_runner.environments.index import Index
from repro_runner.environments.interpreters import Interpreters
from repro_runner.environments.uv import Uv

# Seeded, so that a failure can be repeated; no deadline, since tests are never timed.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("TRIAGE_") or name in ("GITHUB_TOKEN", "GH_TOKEN")]:
    if name != "TRIAGE_INDEX_URL":
        del os.environ[name]


def pytest_sessionstart(session):
    """Where Python is told to write no bytecode, each of thousands of processes would compile our source again."""
    if hasattr(session.config, "workerinput"):
        return
    root = session.config.rootpath
    for package in ("bot", "classifiers", "repro_runner"):
        compileall.compile_dir(root / package, quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        for python in Interpreters(Path(folder), Uv(Path(folder), Index(None, Path(folder)))).installed():
            command = [python.path, "-m", "compileall", "-qq", root / "repro_runner" / "sandbox" / "inside"]
            subprocess.run(command, check=False)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not Path("/dev/nvidiactl").exists():
        pytest.skip("needs an NVIDIA GPU")
