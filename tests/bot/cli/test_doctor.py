import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from repro_runner.lab import EnvironmentSpec, NoSandboxError
from tests.support.lab import make_lab
from tests.support.tools import TRIAGE, require_program
from tests.support.wheel_index import serve_wheels


@pytest.fixture
def doctor(tmp_path):
    def doctor(*wrapper, **variables):
        variables = {**os.environ, "TRIAGE_HOME": str(tmp_path / "home"), "TRIAGE_INDEX_URL": "none", **variables}
        done = subprocess.run([*wrapper, TRIAGE, "doctor"], env=variables, capture_output=True, text=True, check=False)
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return doctor


def test_a_healthy_machine(doctor):
    require_program("bwrap")
    with serve_wheels() as index:
        index.add("jax", "0.5.0", "2025-01-17")
        status, output = doctor(TRIAGE_INDEX_URL=index.url)
    assert status == 0
    assert output.startswith("ok sandbox")
    assert "ok compiler" in output
    assert "ok index The newest jax is 0.5.0." in output


def test_each_fault_comes_with_its_cure(doctor, tmp_path):
    status, output = doctor(PATH=str(tmp_path), TRIAGE_CACHE_GB="1e9")
    assert status == 1
    for cure in ("apt-get install bubblewrap", "Set TRIAGE_INDEX_URL", "lower TRIAGE_CACHE_GB"):
        assert cure in output


def test_a_bubblewrap_that_is_refused_and_a_home_that_is_a_file(doctor, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "home").touch()
    status, output = doctor(PATH=str(tmp_path))
    assert status == 1
    assert "fail sandbox The sandbox did not start (bwrap: No permissions" in output
    assert "Set TRIAGE_HOME to a writable folder" in output


def in_own_mounts(commands):
    return "unshare", "--user", "--map-root-user", "--mount", "sh", "-ec", f'{commands}; exec "$@"', "sh"


def test_a_mount_over_proc_is_named_and_unmounting_it_is_the_cure(doctor):
    cover = "mount -t tmpfs none /proc/driver"
    status, output = doctor(*in_own_mounts(cover))
    assert status == 1
    assert "A mount covers /proc/driver, as NVIDIA's container toolkit leaves it" in output
    uncover = re.search(r"(?m)^findmnt .*umount.*", Path("docs/security.md").read_text())[0]
    assert doctor(*in_own_mounts(f"{cover}; {uncover}"))[1].startswith("ok sandbox")


def test_missing_headers_are_named(doctor):
    _, output = doctor(*in_own_mounts(f"mount -t tmpfs none {sysconfig.get_config_var('INCLUDEPY')}"))
    assert "note compiler The sandbox lacks Python's headers (python3-dev), so Triton" in output


def test_a_bad_setting_is_named(doctor):
    status, output = doctor(TRIAGE_LIMITS__MEMORY_MB="0")
    assert (status, output.split(": ")[1]) == (1, "TRIAGE_LIMITS__MEMORY_MB")


def test_macos_is_told_what_to_do(monkeypatch):
    lab = make_lab()
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(NoSandboxError, match="macOS"):
        lab.build(EnvironmentSpec(("jax",)), print)
