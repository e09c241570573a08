"""Which versions are installed, and what is disclosed."""

import platform
import shutil
import sys
from datetime import date
from pathlib import Path

import pytest

from repro_runner.environments.interpreters import Interpreters
from repro_runner.job import Limits
from repro_runner.lab import BuildError, EnvironmentSpec, RunRequest

MINOR = sys.version_info.minor


@pytest.fixture
def build(small_lab):
    return lambda pins=None, modules=("alpha",), **more: small_lab().build(
        EnvironmentSpec(modules, pins or {}, **more), print
    )


def installed(built):
    return {name: version for name, version in built.versions.items() if name != "python"}


def test_all_else_dates_from_the_pin(small_lab, build):
    built = build({"alpha": "1.0"})
    assert (installed(built), built.notes, built.exact) == ({"alpha": "1.0", "beta": "1.0"}, (), True)
    trial = RunRequest("import alpha, beta; print(beta.__version__, alpha.__file__)", "cpu", Limits())
    assert small_lab().run(built, trial).stdout == f"1.0 /env/lib/python3.{MINOR}/site-packages/alpha/__init__.py\n"


def test_latest_upgrades_everything_up_to_a_day(build):
    assert installed(build()) == {"alpha": "2.0", "beta": "3.0"}
    assert installed(build(as_of=date(2025, 1, 15))) == {"alpha": "1.1", "beta": "2.0"}


def test_a_dependency_keeps_its_pin_and_other_pins_are_ignored(build, index):
    built = build({"alpha": "1.0", "beta": "3.0", "gamma": "1.0", "cuda": "12.4"})
    assert (installed(built), built.notes) == ({"alpha": "1.0", "beta": "3.0"}, ())
    assert not [path for path in index.requests if "gamma" in path or "cuda" in path]


def test_an_old_dependency_alone_does_not_date_the_suspect(build):
    assert installed(build({"beta": "2.0"})) == {"alpha": "2.0", "beta": "2.0"}


def test_a_dependency_that_came_out_late_is_disclosed(build, index):
    index.add("alpha", "0.5", "2023-01-01", requires=["beta"])
    built = build({"alpha": "0.5"})
    assert (built.versions["beta"], built.exact) == ("1.0", True)
    assert "later than the pinned" in built.notes[0]


def test_a_dependency_that_conflicts_moves_and_the_build_is_still_exact(build):
    built = build({"alpha": "2.0", "beta": "1.0"})
    assert (installed(built), built.exact) == ({"alpha": "2.0", "beta": "2.0"}, True)
    assert built.notes[0].startswith("beta 2.0 stands in for 1.0")


def test_of_two_imported_packages_that_conflict_the_suspect_stays(build):
    built = build({"gamma": "1.0", "alpha": "1.0"}, ("alpha", "gamma"))
    assert (built.packages, built.versions["alpha"], built.exact) == (("gamma", "alpha"), "2.0", False)


@pytest.mark.parametrize(
    ("wanted", "got", "why"),
    [
        ("1.1.7", "1.1", "no wheel"),
        ("0.1", "1.0", "no wheel"),
        ("2.0.dev20250101+abc", "2.0", "nightly"),
        ("9.0.dev1", "2.0", "nightly"),
        ("1.2", "1.1", "yanked"),
        ("1.3", "1.1", "no wheel"),
        ("1.4", "1.1", "no working environment"),
    ],
)
def test_a_version_that_cannot_be_had_is_replaced_by_its_neighbour(build, index, wanted, got, why):
    if wanted in ("1.2", "1.3", "1.4"):
        index.add("alpha", "1.2", "2024-04-01", yanked=True)
        index.add_file("alpha", "alpha-1.3.tar.gz", "2024-05-01", b"a setup.py would run on the host")
    if wanted == "1.4":
        index.add("alpha", "1.4", "2024-06-01", python="<3.7")
    built = build({"alpha": wanted})
    assert (built.versions["alpha"], built.exact) == (got, False)
    assert why in built.notes[0]


def test_stand_ins_with_one_reason_share_one_note(build, index):
    index.add("alpha", "2.1", "2025-04-01", python="<3.7")
    index.add("gamma", "1.1", "2025-04-01", python="<3.7")
    (note,) = build({"alpha": "2.1", "gamma": "1.1"}, modules=("alpha", "gamma")).notes
    assert note.startswith("alpha 2.0 stands in for 2.1, gamma 1.0 for 1.1: no working environment")


def test_a_local_label_names_the_same_release(build):
    assert build({"alpha": "1.0+cu121"}).exact


def test_a_dependency_that_has_no_wheel_is_never_built(build, index):
    index.add("gamma", "2.0", "2025-04-01", requires=["source"])
    index.add_file("source", "source-1.0.tar.gz", "2024-01-01", b"a setup.py would run on the host")
    built = build({"gamma": "2.0"}, ("gamma",))
    assert (built.versions["gamma"], built.exact) == ("1.0", False)
    assert "/files/source-1.0.tar.gz" not in index.requests


@pytest.mark.parametrize("version", ["1.0", "1.0.dev1"])
def test_a_pinned_dependency_that_breaks_the_smoke_test_is_given_up(build, index, version):
    index.add("beta", "4.0", "2026-02-01", code="raise ImportError('too new')")
    built = build({"alpha": version, "beta": "4.0"})
    assert installed(built) == {"alpha": "1.0", "beta": "1.0"}
    assert built.notes[-1].startswith("beta 1.0 stands in for 4.0")


@pytest.mark.parametrize(("code", "cause"), [("import os; os.abort()", "SIGABRT"), ("1 / 0", "ZeroDivisionError")])
def test_a_broken_environment_never_counts(build, index, code, cause):
    index.add("alpha", "5.0", "2026-02-01", code=code)
    for _ in range(2):
        with pytest.raises(BuildError, match=f"alpha 5.0 .*{cause}"):
            build({"alpha": "5.0"})


def test_the_smoke_test_is_sandboxed(build, index, tmp_path):
    code = f"import os\nif os.path.exists({str(tmp_path)!r}): open({str(tmp_path / 'escaped')!r}, 'w')"
    index.add("alpha", "5.0", "2026-02-01", code=code)
    build({"alpha": "5.0"})
    assert not (tmp_path / "escaped").exists()


def test_another_python_is_disclosed(build):
    assert build({"alpha": "1.0"}, python=f"3.{MINOR}.99").notes == ()
    assert build({"alpha": "1.0"}, python="3.6.9").notes[0].endswith("stands in for 3.6.")


def test_a_latest_that_is_held_back_is_not_exact(build, index):
    index.add("alpha", "5.0", "2026-02-01", python=">=3.99")
    built = build()
    assert (built.versions["alpha"], built.exact) == ("2.0", False)
    assert "5.0 is out" in built.notes[0]


@pytest.mark.parametrize(
    "pins",
    [
        {"alpha": "1.0\ngamma"},
        {"alpha": "1.0 --no-binary :all:"},
        {"alpha": "@ file:///nowhere/alpha.whl"},
        {"-e .": "1.0", "alpha[extra]": "1.0"},
    ],
)
def test_only_a_name_and_a_version_are_taken_from_a_stranger(build, pins):
    assert installed(build(pins, python="/bin/sh")) == {"alpha": "2.0", "beta": "3.0"}


def test_the_allow_list(small_lab, index):
    lab = small_lab()
    assert lab.packages_for(["os", "numpy", "sklearn", "jax.numpy", "flax"]) == ("flax", "jax", "scikit-learn", "numpy")
    with pytest.raises(BuildError, match="imports beta, which"):
        lab.build(EnvironmentSpec(("alpha", "beta")), print)
    with pytest.raises(BuildError, match="allow-list"):
        lab.releases("../beta", None)
    assert index.requests == []


def test_releases_are_final_wheels_in_version_order_and_are_cached(small_lab, index):
    index.add("alpha", "1.10", "2025-06-01", yanked=True)
    index.add("alpha", "3.0rc1", "2025-07-01")
    index.add("alpha", "3.1", "2025-07-01", tag="py3-none-win_amd64")
    releases = small_lab().releases("alpha", None)
    assert [(it.version, it.yanked) for it in releases] == [("1.0", 0), ("1.1", 0), ("1.10", 1), ("2.0", 0)]
    assert [it.released for it in small_lab().releases("Alpha", date(2024, 2, 1))] == [date(2024, 2, 1)]
    assert index.requests == ["/simple/alpha/"]


def test_an_override_plants_a_version_that_the_resolver_would_refuse(small_lab):
    wanted = EnvironmentSpec(("alpha",), {"alpha": "2.0"}, overrides={"beta": "1.0", "unrelated": "1.0"})
    versions = small_lab().build(wanted, print).versions
    assert (versions["alpha"], versions["beta"], "unrelated" in versions) == ("2.0", "1.0", False)


def test_a_python_that_uv_manages_starts_in_the_sandbox(small_lab, tmp_path, monkeypatch):
    real, name = Path(sys.executable).resolve(), f"linux-{platform.machine()}-gnu"
    prefix = tmp_path / "pythons" / f"cpython-{platform.python_version()}-{name}"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").symlink_to(Path(sys.base_prefix, "lib"))
    program = Path(shutil.copy(real, prefix / "bin" / f"python3.{MINOR}"))
    link = prefix.with_name(f"cpython-3.{MINOR}-{name}")
    link.symlink_to(prefix)
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(prefix.parent))
    monkeypatch.setattr(Interpreters, "_programs", lambda _: iter([program]))
    built = small_lab().build(EnvironmentSpec(("alpha",)), print)
    assert built.python.readlink().is_relative_to(link)
    assert small_lab().run(built, RunRequest("import alpha; print('ran')", "cpu", Limits())).stdout == "ran\n"


def test_wheels_that_fail_their_smoke_test_give_way_to_the_other_flavour(small_lab, index):
    extras = [f'jax-{flavour}-plugin; extra == "{flavour}"' for flavour in ("cuda12", "cuda13")]
    code = "import jax_cuda12_plugin\njit = lambda f: lambda x: 6"
    index.add("jax", "0.8.0", "2025-10-01", requires=extras, code=code, submodules={"numpy": "ones = float"})
    for name in ("jaxlib", "jax-cuda12-plugin", "jax-cuda13-plugin"):
        index.add(name, "0.8.0", "2025-10-01")
    lab = small_lab(any_package=False)
    lab.sandbox.cards = ()
    assert "jax-cuda12-plugin" in lab.build(EnvironmentSpec(("jax",), cuda="any"), print).versions
