"""What the machine allows. Linux keeps a container's limits in control groups, and out of its usual figures."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # of other processes
_MEMBERSHIP = Path("/proc/self/cgroup")
_ROOT = Path("/sys/fs/cgroup")
_MEMORY_FILES = [  # the limit, the use, and the prefix of the entries in memory.stat
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
]


def free_memory() -> float:
    """Bytes, or infinity where there is no limit. Cached files count as free, as the system gives them up."""
    free = math.inf
    for group in _groups("memory"):
        for limit_file, use_file, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # the other version, or "max"
                limit, used = int((group / limit_file).read_text()), int((group / use_file).read_text())
                stat = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                cached = sum(int(stat.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
                free = min(free, max(limit - used + cached, 0))
    return free


def cores() -> float:
    """The cores' worth of time that may be used, or infinity where there is no limit."""
    most = math.inf
    for group in _groups("cpu"):
        for files in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # the other version, or "max"
                quota, period = (int(word) for name in files for word in (group / name).read_text().split())
                if quota > 0:
                    most = min(most, quota / period)
    return most


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, as each one's limit applies."""
    with suppress(OSError):  # not Linux
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                mount = _ROOT / controller if controllers else _ROOT
                group = PurePosixPath(path.lstrip("/"))
                yield from (mount / folder for folder in (group, *group.parents))


def available_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(allowed, cores()))
