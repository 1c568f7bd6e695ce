"""Measures how much CPU time this process takes, and how much the machine has to spare."""

from __future__ import annotations

import time
from typing import NamedTuple


class CpuLoad(NamedTuple):
    """In cores. `idle` is 0 on a system that does not report it."""

    process: float
    idle: float


def measure_cpu_load(seconds: float) -> CpuLoad:
    """Sleep for `seconds`, and return the average over that time."""
    started_at, process_seconds, idle_seconds = time.monotonic(), time.process_time(), _read_idle_seconds()
    time.sleep(seconds)
    duration = time.monotonic() - started_at
    return CpuLoad((time.process_time() - process_seconds) / duration, (_read_idle_seconds() - idle_seconds) / duration)


def _read_idle_seconds() -> float:
    try:
        with open("/proc/uptime", "rb", buffering=0) as file:
            return float(file.read(64).split()[1])
    except (OSError, LookupError, ValueError):
        return 0
