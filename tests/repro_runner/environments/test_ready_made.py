"""Environments that somebody else installed, and hosts with no index."""

import json
import socket
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import version
from pathlib import Path

import pytest

from repro_runner.job import Limits
from repro_runner.lab import BuildError, EnvironmentSpec, MachineError, NoIndexError, RunRequest


def install(folder, name, release):
    (folder / f"{name}-{release}.dist-info").mkdir(parents=True)
    (folder / name).mkdir()
    (folder / name / "__init__.py").write_text(f"__version__ = {release!r}")


def site_of(python):
    return next(python.parents[1].glob("lib/*/site-packages"))


@pytest.fixture
def declare(tmp_path):
    def declare(release):
        venv.create(tmp_path / release, symlinks=True)
        python = tmp_path / release / "bin" / "python"
        install(site_of(python), "alpha", release)
        return python

    return declare


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://user:hunter2@127.0.0.1:{bound.getsockname()[1]}/simple/"


def test_with_no_index_the_installed_jax_is_used_and_the_difference_told(installed_lab):
    built = installed_lab.build(EnvironmentSpec(("jax",), {"jax": "0.4.36"}, python="3.9"), print)
    assert (built.versions["jax"], built.exact) == (version("jax"), False)
    assert f"jax {version('jax')} stands in for 0.4.36." in built.notes
    assert built.notes[-1].endswith("stands in for 3.9.")
    assert installed_lab.build(EnvironmentSpec(("jax",), {"jax": version("jax")}), print).exact
    assert not installed_lab.build(EnvironmentSpec(("jax",)), print).exact


def test_an_index_that_refuses_is_no_index(small_lab, closed_port):
    lab = small_lab(index_url=closed_port)
    with pytest.raises(NoIndexError) as raised:
        lab.releases("alpha", None)
    assert "hunter2" not in str(raised.value)
    with pytest.raises(BuildError, match="No installed environment has alpha"):
        lab.build(EnvironmentSpec(("alpha",)), print)


def test_an_index_without_dates_is_no_index(small_lab, index):
    index.pages.clear()
    index.add("alpha", "1.0", None)
    with pytest.raises(NoIndexError, match="upload times"):
        small_lab().releases("alpha", None)


def test_the_closest_declared_environment_is_chosen(small_lab, declare, closed_port):
    lab = small_lab(index_url=closed_port, environments=[declare(release) for release in ("1.9", "1.10", "1.2")])
    assert lab.build(EnvironmentSpec(("alpha",), {"alpha": "1.3"}), print).versions["alpha"] == "1.2"
    assert lab.build(EnvironmentSpec(("alpha",)), print).versions["alpha"] == "1.10"


def test_a_declared_nightly_comes_before_the_index(small_lab, declare):
    lab = small_lab(environments=[declare("2.1.dev5")])
    built = lab.build(EnvironmentSpec(("alpha",), {"alpha": "2.1.dev5"}), print)
    assert (built.versions["alpha"], built.exact) == ("2.1.dev5", True)
    assert lab.build(EnvironmentSpec(("alpha",), {"alpha": "1.0"}), print).versions["alpha"] == "1.0"


def test_a_declared_path_that_is_no_python(small_lab, tmp_path):
    with pytest.raises(MachineError, match="TRIAGE_ENVIRONMENTS"):
        small_lab(environments=[tmp_path]).build(EnvironmentSpec(("alpha",), {"alpha": "1.0"}), print)


def test_missing_bytecode_is_kept_in_our_cache(small_lab, declare):
    python = declare("1.0")
    lab = small_lab(index_url="none", environments=[python])
    trial = RunRequest("import alpha, os; print(os.path.exists(alpha.__spec__.cached))", "cpu", Limits())
    assert lab.run(lab.build(EnvironmentSpec(("alpha",)), print), trial).stdout == "True\n"
    assert not list(site_of(python).glob("**/*.pyc"))


def test_clearing_the_scratch_folder_spares_an_environment_under_tmp(small_lab, declare):
    lab = small_lab(index_url="none", environments=[declare("1.0")])
    script = "import alpha, os; os.mkdir('new'); print(open('/proc/1/stat').read().split()[21])"
    with lab.warm(lab.build(EnvironmentSpec(("alpha",)), print), RunRequest(script, "cpu", Limits())) as fork:
        first, second = fork(script, 60), fork(script, 60)
    assert (second.exit_code, second.stdout) == (0, first.stdout)


def test_a_cpu_run_does_not_see_jaxs_cuda_plugin(small_lab, declare):
    python = declare("1.0")
    (site_of(python) / "jax_plugins" / "xla_cuda13").mkdir(parents=True)
    (plugin := site_of(python) / "jax_cuda13_pjrt-1.0.dist-info").mkdir()
    (plugin / "entry_points.txt").write_text("[jax_plugins]\nxla_cuda13 = jax_plugins.xla_cuda13\n")
    script = """
import importlib.metadata, jax_plugins, os
print(len(importlib.metadata.entry_points(group="jax_plugins")), os.listdir(jax_plugins.__path__[0]))
"""
    lab = small_lab(index_url="none", environments=[python])
    assert (
        lab.run(lab.build(EnvironmentSpec(("alpha",)), print), RunRequest(script, "cpu", Limits())).stdout == "0 []\n"
    )


def test_a_layered_interpreter_shows_its_packages_and_no_secrets(declare, tmp_path):
    python = declare("1.0")
    layer, carried, checkout, user, state = (
        tmp_path / name for name in ("layer", "carried", "checkout", "me", "state")
    )
    for folder, name in [(layer, "gamma"), (carried, "delta"), (checkout, "editable"), (user, "stray")]:
        install(folder, name, "1.0")
    (checkout / ".git").mkdir()
    state.mkdir()
    secrets = [folder / "secret" for folder in (checkout, user, state, python.parents[1])]
    for secret in secrets:
        secret.write_text("key")
    ours = [Path(__file__).parents[3], *{sysconfig.get_path("purelib"), *filter(_holds_packages, sys.path)}]
    (site_of(python) / "layers.pth").write_text("\n".join(map(str, [layer, checkout, *ours])))
    script = f"import alpha, gamma, delta, os; print([it for it in {list(map(str, secrets))} if os.path.exists(it)])"
    program = f"""
from pathlib import Path
from repro_runner.job import Limits
from repro_runner.lab import RunRequest, EnvironmentSpec
from tests.support.lab import make_lab
lab = make_lab(Path({str(state)!r}), index_url="none", extra_packages={json.dumps({"gamma": "gamma"})})
execution = lab.run(lab.build(EnvironmentSpec(("gamma",)), len), RunRequest({script!r}, "cpu", Limits()))
print(execution.stdout + execution.stderr, end="")
"""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(user))
        patch.setenv("PYTHONPATH", f"{carried}:{user}")
        assert subprocess.check_output([python, "-c", program], text=True) == "[]\n"


def _holds_packages(entry):
    return any(Path(entry).glob("*.dist-info"))
