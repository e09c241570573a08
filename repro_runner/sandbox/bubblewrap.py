"""Finds bubblewrap, and says how to mend a machine on which it does not start."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from repro_runner.lab import NoSandboxError

ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox"),
    *("--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1"),
)
# A kernel setting, the value at which it forbids the sandbox, and the cure.
OBSTACLES = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces, as on Ubuntu 24.04. Give bwrap the profile in docs/security.md, "
        "or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
    ),
    ("kernel/unprivileged_userns_clone", "0", "Run `sudo sysctl kernel.unprivileged_userns_clone=1`."),
    ("user/max_user_namespaces", "0", "Run `sudo sysctl user.max_user_namespaces=15000`."),
)
ALWAYS_EMPTY = ("/proc/sys/fs/binfmt_misc", "/proc/fs/nfsd")
IN_A_CONTAINER = (
    "It needs user namespaces. In Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`."
)


def find_bubblewrap() -> str:
    if sys.platform != "linux":
        raise NoSandboxError(
            "Scripts run only in a Linux sandbox. On macOS or Windows, use a Linux virtual machine, or pass --no-run."
        )
    if program := shutil.which("bwrap"):
        return program
    raise NoSandboxError(
        "The sandbox needs bubblewrap: run `sudo apt-get install bubblewrap` or `sudo dnf install bubblewrap`."
    )


@cache
def can_size_tmpfs(program: str) -> bool:
    """Not before bubblewrap 0.7, and Ubuntu 22.04 has 0.6."""
    return b"--size" in subprocess.run([program, "--help"], capture_output=True, check=False).stdout


def explain(complaint: str, kernel_settings: Path = Path("/proc/sys")) -> NoSandboxError:
    last_line = complaint.strip().rpartition("\n")[2][:300].rstrip(".") or "no message"
    problem = f"The sandbox did not start ({last_line})."
    if not last_line.startswith("bwrap:"):
        return NoSandboxError(f"{problem} It needs Python 3.7 or later, with ctypes.")
    if "execvp" in last_line:
        return NoSandboxError(
            f"{problem} That Python, or a link on the way to it, lies outside what the sandbox shows."
        )
    if "mount proc" in last_line and (covers := _mounts_over_proc()):
        return NoSandboxError(f"{problem} {_uncovering(covers)}")
    for name, forbidding, cure in OBSTACLES:
        setting = kernel_settings / name
        if setting.exists() and setting.read_text().strip() == forbidding:
            return NoSandboxError(f"{problem} {cure}")
    return NoSandboxError(f"{problem} {IN_A_CONTAINER}")


def _mounts_over_proc() -> list[str]:
    """The kernel gives no new /proc to whoever has a part of the old one covered, unless that part is always empty."""
    points = (line.split()[4] for line in Path("/proc/self/mountinfo").read_text().splitlines())
    return [point for point in dict.fromkeys(points) if point.startswith("/proc/") and point not in ALWAYS_EMPTY]


def _uncovering(covers: list[str]) -> str:
    drivers = [point for point in covers if point.startswith("/proc/driver")]
    if drivers != covers:
        return f"Mounts cover {', '.join(covers[:3])}. In Docker, add `--security-opt systempaths=unconfined`."
    return (
        f"A mount covers {drivers[0]}, as NVIDIA's container toolkit leaves it. Unmount it as docs/security.md shows."
    )
