"""The cache under concurrent use, interruption and a quota."""

import gc
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from classifiers.errors import TriageError
from repro_runner.environments import quota
from repro_runner.job import Limits
from repro_runner.lab import EnvironmentSpec, RunRequest
from repro_runner.locks import Lock

MB = 2**20
BUILDER = """
import sys
from pathlib import Path
from repro_runner.environments.interpreters import Interpreters
from repro_runner.lab import EnvironmentSpec
from tests.support.lab import make_lab
Interpreters._programs = lambda _: iter([Path(sys.executable).resolve()])
lab = make_lab(Path(sys.argv[1]), index_url=sys.argv[2], extra_packages={"alpha": "alpha"})
built = lab.build(EnvironmentSpec(("alpha",), {"alpha": sys.argv[3]}), print)
print("built", built.python, flush=True)
sys.stdin.read()
"""


def alpha(version):
    return EnvironmentSpec(("alpha",), {"alpha": version})


def works(lab, built):
    return lab.run(built, RunRequest("import alpha", "cpu", Limits())).exit_code == 0


def wait_for_eviction():
    for thread in threading.enumerate():
        if thread.name == quota.THREAD:
            thread.join()


def python_of(lab, minor):
    """Of an environment that is no longer in use."""
    built = lab.build(alpha(f"7.{minor}"), print)
    wait_for_eviction()
    return built.python


@pytest.fixture
def other_process(index, tmp_path):
    def start(version):
        command = [sys.executable, "-c", BUILDER, tmp_path / "home", index.url, version]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, cwd=Path(__file__).parents[3], text=True, start_new_session=True, **pipes)

    return start


@pytest.fixture
def _heavy_releases(index):
    for minor in range(8):
        index.add("alpha", f"7.{minor}", "2026-03-01", code=f"# {minor}" + "x" * MB)


def test_a_second_build_needs_neither_the_index_nor_a_step(small_lab, index):
    first = small_lab().build(alpha("1.0"), print)
    index.requests.clear()
    steps = []
    assert small_lab().build(alpha("1.0"), steps.append) == first
    assert (steps, index.requests) == ([], [])


def test_threads_and_processes_install_an_environment_once(small_lab, other_process):
    steps = []
    with other_process("1.0") as process, ThreadPoolExecutor() as pool:
        builds = list(pool.map(lambda _: small_lab().build(alpha("1.0"), steps.append), range(3)))
        steps += process.communicate()[0].splitlines()
    assert {f"built {built.python}" for built in builds} == {steps[-1]}
    assert [step.split()[0] for step in steps].count("Installing") == 1
    assert works(small_lab(), builds[0])


@pytest.mark.parametrize("kill", [os.killpg, os.kill], ids=["with uv", "leaving uv running"])
def test_a_build_that_was_killed_is_done_again(small_lab, index, other_process, kill):
    downloading, carry_on = threading.Event(), threading.Event()
    index.before_download = lambda: (downloading.set(), carry_on.wait(120))
    with other_process("1.0") as process:
        assert downloading.wait(120)
        kill(process.pid, signal.SIGKILL)
    carry_on.set()
    assert works(small_lab(), small_lab().build(alpha("1.0"), print))


@pytest.mark.parametrize("step", ["Installing", "Checking"])
def test_a_cancelled_build_is_finished_later(small_lab, step):
    def cancel(message):
        if message.startswith(step):
            raise TimeoutError

    with pytest.raises(TimeoutError):
        small_lab().build(alpha("1.0"), cancel)
    steps = []
    small_lab().build(alpha("1.0"), steps.append)
    assert steps[-1].startswith("Checking")


@pytest.mark.usefixtures("_heavy_releases")
def test_the_quota_holds_and_spares_what_is_in_use(small_lab, other_process):
    lab = small_lab(cache_gb=5 * MB / 2**30)
    held = lab.build(alpha("7.0"), print)
    with other_process("7.1") as process:
        theirs = Path(next(line for line in process.stdout if line.startswith("built")).split()[1])
        dropped = [python_of(lab, minor) for minor in range(2, 8)]
        assert theirs.exists()
    assert works(lab, held)
    assert (dropped[0].exists(), dropped[-1].exists()) == (False, True)
    assert lab.builder.environments.quota.used_bytes() <= 5 * MB
    assert works(lab, lab.build(alpha("7.2"), print))


@pytest.mark.usefixtures("_heavy_releases")
def test_the_least_recently_used_goes_first(small_lab):
    lab = small_lab(cache_gb=4 * MB / 2**30)
    paths = {minor: python_of(lab, minor) for minor in (0, 1, 2, 0, 3)}
    gc.collect()
    assert [minor for minor, path in paths.items() if path.exists()] == [0, 3]


@pytest.mark.usefixtures("_heavy_releases")
def test_eviction_keeps_the_downloads_of_what_stays(small_lab, index):
    lab = small_lab(cache_gb=4 * MB / 2**30)
    paths = [python_of(lab, minor) for minor in range(4)]
    shutil.rmtree(paths[-1].parents[2])
    index.requests.clear()
    python_of(lab, 3)
    python_of(lab, 0)
    assert [path for path in index.requests if path.endswith(".whl")] == ["/files/alpha-7.0-py3-none-any.whl"]


@pytest.mark.usefixtures("_heavy_releases")
def test_no_build_waits_for_an_eviction(small_lab, monkeypatch):
    evicting, carry_on, evict = threading.Event(), threading.Event(), quota.Quota._evict
    monkeypatch.setattr(quota.Quota, "_evict", lambda *given: (evicting.set(), carry_on.wait(120), evict(*given))[-1])
    lab = small_lab(cache_gb=2 * MB / 2**30)
    paths = [lab.build(alpha(f"7.{minor}"), print).python for minor in range(3)]
    assert evicting.wait(120)
    assert all(path.exists() for path in paths)
    carry_on.set()
    wait_for_eviction()
    assert lab.builder.environments.quota.used_bytes() <= 2 * MB


@pytest.mark.usefixtures("_heavy_releases")
def test_no_eviction_waits_for_a_build(small_lab, tmp_path):
    lab = small_lab(cache_gb=2 * MB / 2**30)
    first = python_of(lab, 0)
    with Lock(tmp_path / "home/cache/locks/downloads", shared=True):
        python_of(lab, 1)
    assert not first.exists()


def _lose(pattern):
    return lambda venv: next(venv.glob(pattern)).unlink()


DAMAGE = {
    "a module": _lose("lib/*/*/beta/__init__.py"),
    "its interpreter": _lose("bin/python"),
    "its configuration": _lose("pyvenv.cfg"),
    "everything": shutil.rmtree,
    # The download is the same file, so it is emptied too.
    "a module's text": lambda venv: next(venv.glob("lib/*/*/beta/__init__.py")).write_text(""),
}


@pytest.mark.parametrize("lost", DAMAGE)
def test_an_environment_that_has_lost_something_is_built_again(small_lab, lost):
    lab = small_lab()
    DAMAGE[lost](lab.build(alpha("1.0"), print).python.parents[1])
    request = RunRequest("import alpha; print(alpha.beta.__version__)", "cpu", Limits())
    assert lab.run(lab.build(alpha("1.0"), print), request).stdout == "1.0\n"


@pytest.mark.parametrize("lost", ["beta/__init__.py", "beta-*/RECORD"])
def test_a_damaged_download_is_fetched_again(small_lab, tmp_path, lost):
    small_lab().build(alpha("1.0"), print)
    next(tmp_path.glob(f"home/cache/uv/archive-*/*/{lost}")).unlink()
    built = small_lab().build(alpha("1.1"), print)
    assert list(built.python.parents[1].glob("lib/*/*/beta/__init__.py"))


def test_an_environment_with_no_inventory_is_checked_by_its_wheels_records(small_lab):
    venv, steps = small_lab().build(alpha("1.0"), print).python.parents[1], []
    manifest = json.loads((venv.parent / "manifest.json").read_text())
    del manifest["content"]["files"]
    (venv.parent / "manifest.json").write_text(json.dumps(manifest))
    small_lab().build(alpha("1.0"), steps.append)
    assert steps == []
    DAMAGE["a module"](venv)
    small_lab().build(alpha("1.0"), steps.append)
    assert steps[1].startswith("Installing")


def test_bytecode_is_compiled_once_and_shared(small_lab):
    pythons = [small_lab().build(alpha(version), print).python for version in ("1.0", "1.1")]

    def inodes(package):
        return {
            next(python.parents[1].glob(f"lib/*/*/{package}/__pycache__/*.pyc")).stat().st_ino for python in pythons
        }

    assert (len(inodes("alpha")), len(inodes("beta"))) == (2, 1)


def test_a_scripts_imports_are_compiled_once_and_may_crash(small_lab, index):
    index.add("alpha", "5.0", "2026-03-01", submodules={"extra": "", "crash": "import os; os.abort()"})
    steps = []
    small_lab().build(alpha("5.0"), steps.append)
    for script in ("from alpha import a_function", "from alpha import extra, crash", "import alpha.extra"):
        built = small_lab().build(replace(alpha("5.0"), script=script), steps.append)
    assert [step.split()[0] for step in steps].count("Checking") == 2
    assert list(built.python.parents[1].glob("lib/*/*/alpha/__pycache__/extra.*.pyc"))


def test_damaged_records_are_rebuilt_and_newer_ones_refused(small_lab, tmp_path):
    manifest = small_lab().build(alpha("1.0"), print).python.parents[2] / "manifest.json"
    for record in (tmp_path / "home").glob("cache/[!u]*/**/*.json"):
        record.write_text("{")
    assert works(small_lab(), small_lab().build(alpha("1.0"), print))
    manifest.write_text(json.dumps({"format": 2, "content": {}}))
    with pytest.raises(TriageError, match="newer gpu-triage"):
        small_lab().build(alpha("1.0"), print)
