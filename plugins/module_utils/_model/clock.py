"""Time as of the snapshot, on the API server's clock. A finding never depends on the time of its evaluation."""

from __future__ import annotations

import re
from datetime import datetime

from .records import Snapshot


def parse_timestamp(timestamp: str) -> float:
    """Return the Unix time of an RFC 3339 `timestamp`. Python 3.9 parses neither `Z` nor every fraction."""
    return datetime.fromisoformat(re.sub(r"\.[0-9]+", "", timestamp).replace("Z", "+00:00")).timestamp()


def get_elapsed_seconds(snapshot: Snapshot, timestamp: str) -> float:
    """Return the seconds from `timestamp` until the snapshot was taken. It is negative for a later `timestamp`."""
    server_time = parse_timestamp(snapshot["taken_at"]) + (snapshot.get("server_clock_offset") or 0)
    return server_time - parse_timestamp(timestamp)


def record_reader_clock(snapshot: Snapshot, start_time: float, end_time: float) -> None:
    """Record how far `taken_at` lies outside the controller's Unix times before and after the read."""
    taken_at = parse_timestamp(snapshot["taken_at"])
    snapshot["reader_clock_offset"] = int(taken_at - min(max(taken_at, start_time), end_time))
