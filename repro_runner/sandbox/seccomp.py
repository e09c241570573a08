"""Assembles `syscalls.toml` into the classic BPF program that bubblewrap loads. libseccomp is not on every host."""

import errno
import struct
from functools import cache
from typing import Any

from classifiers.data_files import load_data
from repro_runner.lab import NoSandboxError

# The column in the table of calls, and the AUDIT_ARCH value.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

LOAD, IF_EQUAL, IF_ABOVE, IF_BITS, RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
ALLOW, FAIL, KILL = 0x7FFF0000, 0x00050000, 0x80000000
# Offsets in `struct seccomp_data`.
NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16


@cache
def compile_filter(machine: str) -> bytes:
    if machine not in MACHINES:
        raise NoSandboxError(f"The sandbox needs an x86_64 or aarch64 machine, and this one is {machine}.")
    column, architecture = MACHINES[machine]
    table = load_data(__file__, "syscalls")
    program = [
        _step(LOAD, ARCHITECTURE),
        _step(IF_EQUAL, architecture, yes=1),
        _step(RETURN, KILL),
        _step(LOAD, NUMBER),
        _step(IF_ABOVE, table["newest"], no=1),
        _step(RETURN, FAIL | errno.ENOSYS),
    ]
    for rule in table["rules"]:
        body = _judge(rule)
        for numbers in rule["calls"].values():
            if numbers[column] >= 0:
                program += [_step(IF_EQUAL, numbers[column], no=len(body)), *body]
    return b"".join([*program, _step(RETURN, ALLOW)])


def _judge(rule: dict[str, Any]) -> list[bytes]:
    refuse = _step(RETURN, FAIL | (getattr(errno, rule["error"]) if "error" in rule else 0))
    if not (argument := rule.get("argument")):
        return [refuse]
    if "has_bits" in argument:
        tests = [_step(IF_BITS, argument["has_bits"], no=1)]
    elif "equals" in argument:
        tests = [_step(IF_EQUAL, argument["equals"], no=1)]
    else:
        allowed = argument["none_of"]
        tests = [_step(IF_EQUAL, value, yes=len(allowed) - place) for place, value in enumerate(allowed)]
    return [_step(LOAD, ARGUMENTS + 8 * argument["index"]), *tests, refuse, _step(RETURN, ALLOW)]


def _step(operation: int, operand: int, *, yes: int = 0, no: int = 0) -> bytes:
    """One instruction; `yes` and `no` are how many to skip after a test."""
    return struct.pack("<HBBI", operation, yes, no, operand)
