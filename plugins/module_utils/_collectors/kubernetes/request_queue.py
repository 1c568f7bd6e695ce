"""Runs a site's API calls on as few threads and connections as its link allows.

Another connection saves round trips on a slow link, but its thread and TLS handshake cost more CPU time than a request.
So the queue adds threads only for a blocked call, or while it waits for a slow link and has CPU time to spare.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from concurrent.futures import Future
from functools import partial
from itertools import chain, repeat
from typing import Any, Callable, TypeVar

from ..context import resolve_future, start_daemon_thread
from ..cpu_load import CpuLoad, measure_cpu_load

T = TypeVar("T")

# The CPU load is sampled over each of these intervals. The last one repeats.
_WAIT_SECONDS = (0.1, 0.1, 0.1, 0.3, 0.3, 0.3, 0.6)
# If no call completes for this long, the waiting calls start at any load.
_BLOCKED_SECONDS = 3
# A process that has no CPU time to spare may still get only this share of a core, if others compete for it.
_IDLE_PROCESS_LOAD = 0.2
# Above that load, a few threads are added at a time, while the GIL and the machine both have time to spare.
_FULL_PROCESS_LOAD = 0.8
_MIN_IDLE_CORES = 0.3
_THREAD_INCREMENT = 2
# A call that completes this quickly shows that the round trip is short.
_FAST_CALL_SECONDS = 0.015


class RequestQueue:
    """Thread-safe. `ApiClient` bounds the number of concurrent requests."""

    def __init__(self, measure_load: Callable[[float], CpuLoad] = measure_cpu_load) -> None:
        self._measure_load = measure_load
        self._lock = threading.Lock()
        self._calls: deque[Callable[[], None]] = deque()
        self._thread_count = 0
        # It never decreases, because the connections that the threads have opened stay open.
        self._thread_limit = 1
        self._is_sampling = False
        self._fast_call_count = 0
        # When a call last completed, or the backlog began, on the monotonic clock.
        self._progress_time = 0.0

    def submit(self, function: Callable[..., T], *args: Any) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            self._calls.append(partial(resolve_future, future, function, *args))
            self._start_threads()
            if self._calls and not self._is_sampling:
                self._is_sampling, self._progress_time = True, time.monotonic()
                start_daemon_thread(self._raise_limit_when_idle)
        return future

    def _start_threads(self) -> None:
        while self._calls and self._thread_count < self._thread_limit:
            self._thread_count += 1
            start_daemon_thread(self._run_calls, self._calls.popleft())

    def _run_calls(self, call: Callable[[], None]) -> None:
        while True:
            started_at = time.monotonic()
            call()
            with self._lock:
                self._progress_time = time.monotonic()
                self._fast_call_count += self._progress_time - started_at < _FAST_CALL_SECONDS
                if not self._calls:
                    self._thread_count -= 1
                    return
                call = self._calls.popleft()

    def _raise_limit_when_idle(self) -> None:
        for seconds in chain(_WAIT_SECONDS, repeat(_WAIT_SECONDS[-1])):
            fast_call_count, load = self._fast_call_count, self._measure_load(seconds)
            with self._lock:
                self._thread_limit += self._count_extra_threads(load, self._fast_call_count > fast_call_count)
                self._start_threads()
                if not self._calls:
                    self._is_sampling = False
                    return

    def _count_extra_threads(self, load: CpuLoad, has_fast_link: bool) -> int:
        if time.monotonic() - self._progress_time > _BLOCKED_SECONDS:
            return len(self._calls)
        # A new connection takes two more round trips, so it is not worth opening for a short backlog.
        if has_fast_link or len(self._calls) <= self._thread_limit:
            return 0
        if load.process < _IDLE_PROCESS_LOAD:
            return len(self._calls)
        return _THREAD_INCREMENT if load.process < _FULL_PROCESS_LOAD and load.idle > _MIN_IDLE_CORES else 0
