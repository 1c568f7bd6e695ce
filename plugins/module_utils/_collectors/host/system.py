"""Collects the inventory host's memory, disks, GPU driver and clock, if it is the machine of a node."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..._common.errors import ReadError
from ..._kubernetes.quantity import CORE
from ..._model.host import HostRecord
from ..._model.machine import get_node_containers
from ..._model.records import NodeRecord
from ..base import Collector, CollectorInput, Read, create_read
from ..context import ReadContext
from .disks import measure_node_disks
from .identity import find_local_nodes

_TIMEOUT_SECONDS = 15
_PROGRAM_TIMEOUT_SECONDS = 4
_ROOT = Path("/")
_WINDOWS_MEMORY_QUERY = "(Get-CimInstance Win32_ComputerSystem).TotalPhysicalMemory"


def read_host(nodes: list[NodeRecord], container_names: set[str], context: ReadContext) -> HostRecord | None:
    """Return None, and read nothing else, unless this host has the boot ID of one of `nodes`."""
    local_nodes = find_local_nodes(nodes)
    if not local_nodes:
        return None
    is_wsl = "microsoft" in _read_text("proc/sys/kernel/osrelease").lower()
    is_vm = " hypervisor" in _read_text("proc/cpuinfo") or bool(
        re.search("QEMU|KVM|Virtual|VMware", _read_text("sys/class/dmi/id/product_name"))
        or re.search("virt", _read_text("proc/device-tree/compatible"))
    )
    memory_match = re.search(r"MemTotal:\s*([0-9]+) kB", _read_text("proc/meminfo"))
    memory = int(memory_match[1]) * 1024 if memory_match else 0
    return {
        "boot_id": local_nodes[0]["boot_id"],
        "nodes": [node["name"] for node in local_nodes],
        "memory": memory,
        "cpu": (os.cpu_count() or 0) * CORE,
        "virtualization": "wsl" if is_wsl else "vm" if is_vm else None,
        "physical_memory": _query_windows_memory(context) if is_wsl else None if is_vm else memory,
        "disks": measure_node_disks(local_nodes[0], is_container=local_nodes[0]["name"] in container_names),
        "gpu_driver": _read_gpu_driver(context),
        # Windows sets the clock of WSL.
        "is_clock_synchronized": None if is_wsl else _query_clock_synchronization(context),
    }


def _read_text(relative_path: str) -> str:
    try:
        return (_ROOT / relative_path).read_text(errors="replace")
    except OSError:
        return ""


def _query_program(context: ReadContext, relative_path: str, *arguments: str) -> str:
    """Return the program's output, or an empty string if it is absent, fails or times out."""
    try:
        result = context.run_program([str(_ROOT / relative_path), *arguments], timeout=_PROGRAM_TIMEOUT_SECONDS)
    except (OSError, ReadError):
        return ""
    return "" if result.return_code else result.stdout.decode(errors="replace").strip()


def _query_windows_memory(context: ReadContext) -> int | None:
    program = "mnt/c/Windows/System32/WindowsPowerShell/v1.0/powershell.exe"
    output = _query_program(context, program, "-NoProfile", "-NonInteractive", "-Command", _WINDOWS_MEMORY_QUERY)
    return int(output) if output.isdecimal() else None


def _read_gpu_driver(context: ReadContext) -> str | None:
    # WSL has no NVIDIA kernel module: the driver is that of Windows.
    text = _read_text("sys/module/nvidia/version") or _query_program(
        context, "usr/lib/wsl/lib/nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"
    )
    match = re.match(r"[0-9]+(\.[0-9]+)*", text)
    return match[0] if match else None


def _query_clock_synchronization(context: ReadContext) -> bool | None:
    if not (_ROOT / "run/systemd/system").is_dir():
        return None
    output = _query_program(context, "usr/bin/timedatectl", "show", "--property=NTPSynchronized", "--value")
    return {"yes": True, "no": False}.get(output)


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    site = inputs.site
    yield create_read("host", read_host, site.get_nodes(), set(get_node_containers(site)), inputs.context)


COLLECTOR = Collector(
    "host", _plan_reads, depends_on=("nodes", "engine"), timeout=_TIMEOUT_SECONDS, error_kind="host_unreadable"
)
