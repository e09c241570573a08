"""A library that the loader misses, with real shared objects that stand for NVIDIA's. test_on_gpu.py has NVIDIA's."""

import subprocess
import sys

import pytest

from repro_runner.context import Context
from repro_runner.lab import EnvironmentSpec
from repro_runner.replay.conclusion import conclude
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.libraries import explain_failure
from tests.support.lab import make_lab
from tests.support.project import report
from tests.support.reports import job_from
from tests.support.tools import require_program

ERROR = "RuntimeError: cuDNN has no engine for this graph"
SCRIPT = """\
import ctypes, glob, site
ctypes.CDLL(glob.glob(site.getsitepackages()[0] + "/nvidia/front/lib/*")[0])
for name in ("libcudnn.so.9.1.optional", "libnvoptional.so.1", "{needs}"):
    try:
        ctypes.CDLL(name)
    except OSError:
        if "optional" not in name:
            raise RuntimeError("cuDNN has no engine for this graph") from None"""


@pytest.fixture
def explained(tmp_path):
    require_program("gcc")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "widget").mkdir()
    (packages / "widget-1.0.dist-info").mkdir()
    for name in ("front/lib/libcudnn.so.9", "rtc/lib/libnvrtc-parts.so.13", "idle/lib/libcufft.so.12"):
        (library := packages / "nvidia" / name).parent.mkdir(parents=True)
        subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", library], check=True)
    lab = make_lab(
        tmp_path / "home",
        index_url="none",
        extra_packages={"widget": "widget"},
        environments=[tmp_path / "venv/bin/python"],
    )

    def explained(needs):
        context = Context(job_from("It fails", report(SCRIPT.format(needs=needs), ERROR)), lab, print)
        failing = context.run(lab.build(EnvironmentSpec(("widget",)), print), "reported")
        evidence = Evidence(None, failing)
        explain_failure(context, evidence, failing)
        return conclude(context, evidence)

    return explained


def test_the_library_that_cures_it_is_named_with_a_line_that_works_in_a_shell(explained, tmp_path):
    result = explained("libnvrtc-parts.so.13")
    assert result.reason.endswith("does not find `libnvrtc-parts.so.13`, which the wheels put in `nvidia/rtc/lib`.")
    assert result.libraries.loaded == {"libcudnn.so.9": "nvidia/front/lib"}
    assert result.libraries.missing == ("libnvoptional.so.1", "libnvrtc-parts.so.13")
    script, path = SCRIPT.format(needs="libnvrtc-parts.so.13"), f"{tmp_path}/venv/bin:/usr/bin:/bin"
    for line, status in (("", 1), (result.experiments[0].setting, 0)):
        done = subprocess.run(["sh", "-c", f'{line} python -c "$0"', script], env={"PATH": path}, check=False)
        assert done.returncode == status


def test_a_library_that_no_wheel_has_is_listed_and_not_blamed(explained):
    result = explained("libnvabsent.so.1")
    assert (result.experiments, result.libraries.needed, "loader" in result.reason) == ((), {}, False)
    assert "libnvabsent.so.1" in result.libraries.missing
