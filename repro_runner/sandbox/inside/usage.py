"""What the script's processes use, read from the sandbox's own /proc. No rlimit caps a tree, or binds root."""

from __future__ import annotations

import os

SCRATCH = ("/tmp", "/dev/shm")
MB = 1 << 20
# XLA starts several pools with a thread for each core.
THREADS = 2048 + 16 * (os.cpu_count() or 1)
# Shared memory and kernel buffers can be hidden from /proc/PID, but not from the host's total, which others move too.
HOST_SLACK = 1024 * MB
SHARED_NAMES = ("/dev/zero", "/memfd:")


def read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def numbers(path: str) -> dict[str, int]:
    rows = (line.split() for line in read(path).splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}


def _listing(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


def _scratch_bytes() -> int:
    # An empty file costs the kernel memory too.
    folders = map(os.statvfs, SCRATCH)
    return sum((it.f_blocks - it.f_bfree) * it.f_frsize + (it.f_files - it.f_ffree) * 1024 for it in folders)


def _host_bytes() -> int:
    host = numbers("/proc/meminfo")
    return 1024 * sum(host.get(name, 0) for name in ("Shmem", "SUnreclaim", "PageTables"))


def _statuses() -> dict[str, dict[str, int]]:
    """By each process's folder in /proc; a live thread's, where the first thread has left and shows no memory."""
    found = {}
    for folder in (f"/proc/{name}" for name in os.listdir("/proc") if name.isdecimal() and name != "1"):
        status = numbers(f"{folder}/status")
        if "VmRSS" not in status and status.get("Threads", 1) > 1:
            folder += "/task/" + "".join(_listing(f"{folder}/task")[-1:])
            status = numbers(f"{folder}/status")
        found[folder] = status
    return found


def _private_kb(status: dict[str, int]) -> int:
    # gVisor gives only VmRSS.
    return status.get("RssAnon", status.get("VmRSS", 0)) + status.get("VmSwap", 0)


def _proportional_kb(folder: str) -> int:
    """Counts a page that forks share once. Slow, since the kernel walks every page."""
    rollup = numbers(f"{folder}/smaps_rollup")
    if "Pss_Anon" in rollup:
        return rollup["Pss_Anon"] + rollup.get("SwapPss", 0)
    # Read anew: the usual reason to have no rollup is to have just exited.
    return _private_kb(numbers(f"{folder}/status"))


def _shared_bytes(folders: list[str]) -> int:
    """Shared mappings count in full, touched or not: their pages outlive the process that touched them."""
    sizes: dict[int, int] = {}
    for folder in folders:
        for line in read(f"{folder}/maps").splitlines():
            if line.endswith("(deleted)"):
                span, mode, _, _, inode, name = line.split(None, 5)
                if mode[0] != "-" and name.startswith(SHARED_NAMES):
                    start, end = (int(address, 16) for address in span.split("-"))
                    sizes[int(inode)] = max(sizes.get(int(inode), 0), end - start)
        for descriptor in _listing(f"{folder}/fd"):
            try:
                if os.readlink(f"{folder}/fd/{descriptor}").startswith("/memfd:"):
                    file = os.stat(f"{folder}/fd/{descriptor}")
                    sizes[file.st_ino] = max(sizes.get(file.st_ino, 0), file.st_blocks * 512)
            except OSError:
                continue
    return sum(sizes.values())


def holds_gpu(folder: str) -> bool:
    """The driver maps this device into a process when it makes a CUDA context, and not when it only looks for GPUs."""
    return " /dev/nvidia-uvm\n" in read(f"{folder}/maps")


class Meter:
    """Watches one run."""

    def __init__(self, limits: dict[str, int], watch_gpu: bool) -> None:
        self.used_gpu = False
        self._limits = limits
        self._watch_gpu = watch_gpu
        self._host_bytes = _host_bytes()
        self._kills = numbers("/proc/vmstat").get("oom_kill")
        self._shared_bytes = 0
        self._looks = 0

    @property
    def awaits_gpu(self) -> bool:
        return self._watch_gpu and not self.used_gpu

    def exceeded(self) -> str | None:
        statuses = _statuses()
        if self.awaits_gpu:
            self.used_gpu = any(map(holds_gpu, statuses))
        threads = sum(status.get("Threads", 1) for status in statuses.values())
        if len(statuses) > self._limits["processes"] or threads > THREADS:
            return "processes"
        scratch = _scratch_bytes()
        if scratch > self._limits["disk_mb"] * MB:
            return "disk"
        return "memory" if self._over_memory(statuses, scratch) else None

    def host_ran_out(self) -> bool:
        return numbers("/proc/vmstat").get("oom_kill") != self._kills

    def _over_memory(self, statuses: dict[str, dict[str, int]], scratch: int) -> bool:
        allowed = self._limits["memory_mb"] * MB
        if _host_bytes() - self._host_bytes > allowed + HOST_SLACK:
            return True
        self._looks += 1
        if self._looks % 4 == 0:  # Reading every mapping costs ten times the rest.
            self._shared_bytes = _shared_bytes(list(statuses))
        spare_kb = (allowed - scratch - self._shared_bytes) // 1024
        if sum(map(_private_kb, statuses.values())) <= spare_kb:
            return False
        # A fork that exits during a count hands its share to those counted after it, so one count can be too high.
        return all(sum(map(_proportional_kb, _statuses())) > spare_kb for _ in range(2))
