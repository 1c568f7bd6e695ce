"""Closes every open `ReadContext` when the process receives a termination signal.

SIGTERM and SIGHUP end Python without running `finally` blocks or `atexit`, and KeyboardInterrupt unwinds only the main
thread. Without a handler, key files would stay on disk, and children (in their own sessions) would keep running.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .context import close_open_contexts, shutdown_event

_TERMINATION_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def close_contexts_on_signal() -> Iterator[None]:
    """On a termination signal, close all contexts and then deliver the signal to its previous handler.

    Use it once, at a process's entry point. It does nothing outside the main thread. An ignored signal stays so.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handlers: dict[int, Any] = {}

    def restore_handlers() -> None:
        while previous_handlers:
            signal.signal(*previous_handlers.popitem())

    def handle_signal(signal_number: int, _: object) -> None:
        close_open_contexts()
        restore_handlers()
        signal.raise_signal(signal_number)

    for signal_number in _TERMINATION_SIGNALS:
        if (handler := signal.getsignal(signal_number)) not in (signal.SIG_IGN, None):
            previous_handlers[signal_number] = handler
            signal.signal(signal_number, handle_signal)
    try:
        yield
    finally:
        restore_handlers()
        shutdown_event.clear()
