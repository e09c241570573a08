"""Interpreters, companions and CUDA flavours. Only plans are made, so the wheels need only jax's names."""

import platform
import sys
from pathlib import Path

import pytest

from repro_runner.environments.catalog import Catalog
from repro_runner.environments.cuda import choose_cuda
from repro_runner.environments.index import Index
from repro_runner.environments.interpreters import Interpreter, Interpreters
from repro_runner.environments.planner import Planner, Tools
from repro_runner.environments.uv import Uv
from repro_runner.lab import BuildError, EnvironmentSpec, Gpu

V100, OLD_DRIVER = Gpu("Tesla V100", "580.95.05", "7.0", 16384), Gpu("NVIDIA A100", "570.86.10", "8.0", 40960)


class Pythons(Interpreters):
    """Any set of versions, whatever this machine has."""

    def __init__(self, minors):
        self.minors = list(minors)

    def installed(self):
        return [Interpreter(minor, 0, Path(sys.executable), Path()) for minor in sorted(self.minors, reverse=True)]

    def download(self, minor):
        self.minors.append(minor)


@pytest.fixture
def plan(index, tmp_path):
    extras = [f'jax-{flavour}-plugin; extra == "{flavour}"' for flavour in ("cuda12", "cuda13")]
    for version, day, minors in [
        ("0.4.20", "2023-11-02", (9, 10, 11)),
        ("0.5.1", "2025-02-24", (10, 11, 12)),
        ("0.5.3", "2025-03-19", (10, 11, 12, 13)),
        ("0.11.0", "2026-07-01", (12, 13)),
    ]:
        index.add("jax", version, day, requires=[f"jaxlib<={version}", *extras], python=f">=3.{minors[0]}")
        for minor in minors:
            index.add("jaxlib", version, day, tag=f"cp3{minor}-cp3{minor}-manylinux2014_{platform.machine()}")
    index.add("jax", "0.5.2", "2025-03-04")
    index.add("jax", "0.4.19", "2023-10-19")
    index.add("jaxlib", "0.4.19", "2025-08-01", tag=f"cp311-cp311-manylinux2014_{platform.machine()}")
    for flavour in ("cuda12", "cuda13"):
        index.add(f"jax-{flavour}-plugin", "1", "2023-01-01")

    def plan(pins, *, have=(10, 11, 12, 13), downloads="never", gpus=(), module="jax", **more):
        tools = Tools(
            Index(index.url, tmp_path), Uv(tmp_path / "uv", Index(index.url, tmp_path)), Pythons(have), downloads
        )
        wanted = EnvironmentSpec((module,), pins, **more)
        return next(Planner(tools, wanted, Catalog({}).select([module]), choose_cuda(gpus, wanted.cuda)).plans())

    return plan


@pytest.mark.parametrize(
    ("pins", "options", "minor"),
    [
        ({}, {}, 13),
        ({"jax": "0.5.3"}, {}, 12),
        ({"jax": "0.4.20"}, {}, 11),
        ({"jax": "0.11.0"}, {}, 13),
        ({"jax": "0.5.3"}, {"have": [10, 11]}, 11),
        ({"jax": "0.5.3"}, {"python": "3.10.4"}, 10),
        ({"jax": "0.11.0"}, {"python": "3.10"}, 12),
        ({}, {"have": [11], "downloads": "needed"}, 13),
        ({"jax": "0.4.20"}, {"python": "3.9", "downloads": "needed"}, 10),
        ({"jax": "0.4.20"}, {"python": "3.9", "downloads": "always"}, 9),
    ],
)
def test_the_interpreter(plan, pins, options, minor):
    chosen = plan(pins, **options)
    assert (chosen.interpreter.minor, chosen.exact) == (minor, True)


def test_latest_on_an_old_python_says_so(plan):
    chosen = plan({}, have=[11])
    assert (chosen.versions["jax"], chosen.exact) == ("0.5.3", False)


@pytest.mark.parametrize(("jax", "jaxlib"), [("0.5.2", "0.5.1"), ("0.4.19", "0.4.19")])
def test_jaxlib_is_the_newest_that_is_not_ahead_of_jax(plan, jax, jaxlib):
    assert plan({"jax": jax}).versions == {"jax": jax, "jaxlib": jaxlib}


def test_a_jaxlib_that_does_not_fit_moves(plan):
    chosen = plan({"jax": "0.5.1", "jaxlib": "0.5.3"})
    assert (chosen.versions, chosen.exact) == ({"jax": "0.5.1", "jaxlib": "0.5.1"}, False)


def test_the_cuda_flavour_is_the_reporters_where_that_release_has_it(plan):
    assert "jax-cuda13-plugin" in plan({}, cuda="any").versions
    older = plan({"jax": "0.5.3"}, cuda="cuda13")
    assert "jax-cuda12-plugin" in older.versions
    assert older.notes == ("jax has cuda12 wheels here, not the reporter's kind.",)
    with pytest.raises(BuildError, match="no CUDA wheels"):
        plan({"jax": "0.4.20"}, cuda="any")


def test_an_older_card_gets_cuda_12_and_a_cudnn_that_knows_it(plan, index):
    for version in ("9.10.2", "9.23.0"):
        index.add("nvidia-cudnn-cu12", version, "2025-06-01")
    versions = plan({}, cuda="cuda13", gpus=[V100]).versions
    assert (versions["nvidia-cudnn-cu12"], "jax-cuda12-plugin" in versions) == ("9.10.2", True)
    with pytest.raises(BuildError, match=r"Tesla K80.*too old"):
        plan({}, cuda="any", gpus=[Gpu("Tesla K80", "470.82.01", "3.7", 12288)])


def test_the_other_flavour_is_tried_before_a_pin_moves(plan, index):
    extras = ['jax-cuda13-plugin==0.9.0; extra == "cuda13"', 'jax-cuda12-plugin; extra == "cuda12"']
    index.add("jax", "0.9.0", "2026-01-20", requires=["jaxlib", *extras])
    chosen = plan({"jax": "0.9.0"}, cuda="any")
    assert (chosen.versions["jax"], "jax-cuda12-plugin" in chosen.versions, chosen.exact) == ("0.9.0", True, True)


def test_a_plugin_that_lags_is_named(plan, index):
    index.add("jax", "0.11.1", "2026-08-01", requires=["jaxlib", 'jax-cuda13-plugin==0.11.1; extra == "cuda13"'])
    assert plan({}, cuda="any").notes == (
        "jax is held at 0.11.0 by jax-cuda13-plugin, which is behind on the index; 0.11.1 is out.",
    )


def test_torch_is_held_to_builds_that_the_driver_runs(plan, index):
    for name, version in [("torch", "2.10.0"), ("torch", "2.11.0"), ("numpy", "2.0.0"), ("setuptools", "80.0")]:
        index.add(name, version, "2026-01-01")
    assert plan({}, module="torch", cuda="cuda12").versions["torch"] == "2.11.0"
    held = plan({}, module="torch", cuda="any", gpus=[OLD_DRIVER])
    assert (held.versions, held.exact) == ({"numpy": "2.0.0", "setuptools": "80.0", "torch": "2.10.0"}, False)
    assert held.notes == ("torch is held at 2.10.0 by this runner's GPU or driver; 2.11.0 is out.",)
    with pytest.raises(BuildError, match=r"no CUDA wheels of torch 2\.11\.0"):
        plan({"torch": "2.11.0"}, module="torch", cuda="any", gpus=[OLD_DRIVER])


def test_interpreters_are_found_in_pyenv_and_not_through_its_shims(tmp_path, monkeypatch):
    for folder, answer in [("versions/3.77.1/bin", "77 1 /prefix"), ("shims", "78 0 /prefix")]:
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "python3.77").write_text(f"#!/bin/sh\necho {answer}")
        (tmp_path / folder / "python3.77").chmod(0o755)
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "shims"))
    found = [
        python.version for python in Interpreters(tmp_path, Uv(tmp_path / "uv", Index(None, tmp_path))).installed()
    ]
    assert found[0] == "3.77.1"
    assert platform.python_version() in found


def test_a_refused_download_is_tried_once(index, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_PYTHON_INSTALL_MIRROR", index.url)
    monkeypatch.delenv("UV_PYTHON_DOWNLOADS", raising=False)
    for _ in range(2):
        Interpreters(tmp_path, Uv(tmp_path / "uv", Index(None, tmp_path))).download(12)
    assert len([path for path in index.requests if "cpython-3.12" in path]) == 1
