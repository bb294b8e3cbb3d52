"""The files are as the kernel's documentation of control groups describes them."""

import math
import os
import sys

import pytest

from reportgen import InputError, container, limits
from reportgen.container import available_cores

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
V1 = "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n0::/\n"


def version_2(folder, limit=500_000_000, quota=150_000):
    stat = "anon 150000000\nactive_file 100000000\ninactive_file 150000000\n"
    files = {"memory.max": limit, "memory.current": 400_000_000, "memory.stat": stat, "cpu.max": f"{quota} 100000"}
    return {f"{folder}/{name}": value for name, value in files.items()}


def version_1(folder, limit=500_000_000, quota=150_000):
    return {
        f"memory/{folder}/memory.limit_in_bytes": limit,
        f"memory/{folder}/memory.usage_in_bytes": 400_000_000,
        f"memory/{folder}/memory.stat": "inactive_file 1\ntotal_active_file 100000000\ntotal_inactive_file 150000000",
        f"cpu/{folder}/cpu.cfs_quota_us": quota,
        f"cpu/{folder}/cpu.cfs_period_us": 100_000,
    }


@pytest.fixture
def inside(tmp_path, monkeypatch):
    def arrange(membership, files):
        for name, value in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(value))
        monkeypatch.setattr(container, "_ROOT", tmp_path)
        monkeypatch.setattr(container, "_MEMBERSHIP", tmp_path / "membership")
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))

    return arrange


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", version_2(".")),
        ("0::/pod/job", version_2("pod") | version_2("pod/job", "max", "max")),
        (V1, version_1(".")),
        (V1, version_1("docker/abc") | version_1(".", 2**63 - 4096, -1)),
    ],
    ids=["v2", "v2, limited above", "v1, mounted at its group", "v1, seen from the host"],
)
def test_a_containers_limits_are_respected(inside, membership, files):
    inside(membership, files)
    assert (container.free_memory(), container.cores(), available_cores()) == (350_000_000, 1.5, 2)
    with pytest.raises(InputError, match=r"0\.3 GB is free"):
        limits.require_memory(4e8, "The fit")


def test_without_limits_the_machine_decides(inside):
    inside("0::/", version_2(".", "max", "max"))
    assert (container.free_memory(), available_cores()) == (math.inf, 64)
