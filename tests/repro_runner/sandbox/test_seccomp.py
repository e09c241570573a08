"""The filter, interpreted here, so that the program for the other architecture is checked too."""

import errno
import struct

import pytest

from repro_runner.lab import NoSandboxError
from repro_runner.sandbox import seccomp
from repro_runner.sandbox.bubblewrap import explain

NUMBERS = {
    "x86_64": {"read": 0, "ptrace": 101, "clone": 56, "socket": 41, "prlimit64": 302, "memfd_create": 319},
    "aarch64": {"read": 63, "ptrace": 117, "clone": 220, "socket": 198, "prlimit64": 261, "memfd_create": 279},
}


def decide(machine, number, first=0, architecture=None):
    data = struct.pack("<IIQQ", number, architecture or seccomp.MACHINES[machine][1], 0, first)
    program = list(struct.iter_unpack("<HBBI", seccomp.compile_filter(machine)))
    place = value = 0
    while True:
        operation, yes, no, operand = program[place]
        place += 1
        if operation == seccomp.RETURN:
            return operand
        if operation == seccomp.LOAD:
            (value,) = struct.unpack_from("<I", data, operand)
        else:
            tests = {seccomp.IF_EQUAL: value == operand, seccomp.IF_ABOVE: value > operand}
            place += yes if tests.get(operation, value & operand) else no


@pytest.mark.parametrize("machine", NUMBERS)
@pytest.mark.parametrize(
    ("call", "first", "error"),
    [
        ("read", 0, None),
        ("memfd_create", 0, None),  # CUDA does not start without it.
        ("ptrace", 0, errno.EPERM),
        ("clone", 0x11, None),
        ("clone", 0x10000011, errno.EPERM),
        ("socket", 1, None),
        ("socket", 16, None),
        ("socket", 40, errno.EAFNOSUPPORT),
        ("prlimit64", 0, None),
        ("prlimit64", 1, errno.EPERM),
        ("prlimit64", 1 + (1 << 32), errno.EPERM),
    ],
)
def test_calls(machine, call, first, error):
    assert decide(machine, NUMBERS[machine][call], first) == (seccomp.FAIL | error if error else seccomp.ALLOW)


def test_other_calling_conventions_do_not_get_round_it():
    assert decide("x86_64", 26, architecture=0x40000003) == seccomp.KILL
    assert decide("x86_64", 0x40000000 + 521) == seccomp.FAIL | errno.ENOSYS


def test_an_unknown_machine_has_no_sandbox():
    with pytest.raises(NoSandboxError, match="riscv64"):
        seccomp.compile_filter("riscv64")


def test_a_refusal_is_explained_by_the_kernels_settings(tmp_path):
    complaint = "bwrap: setting up uid map: Permission denied\n"
    assert "Docker" in str(explain(complaint, tmp_path))
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel" / "apparmor_restrict_unprivileged_userns").write_text("1\n")
    assert "Permission denied). AppArmor" in str(explain(complaint, tmp_path))
