"""Ends the wait for a host whose connection stays open and silent, as when a link dies during a session.

Ansible's connection plugins bound only the connect, block in the calling thread, and expose no handle on their `ssh`
process. A signal is therefore the only way to end the wait, and this file is the only one that uses it.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager


class ConnectionTimeoutError(BaseException):
    """Not an Exception, which a connection plugin would catch and retry."""


def _handle_timeout(*_: object) -> None:
    # An Ansible worker leads a process group, so this stops the `ssh` that it started and nothing else.
    if os.getpgrp() == os.getpid():
        previous_handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        signal.signal(signal.SIGTERM, previous_handler)
    raise ConnectionTimeoutError


@contextmanager
def limit_connection_time(seconds: float) -> Iterator[None]:
    if signal.getitimer(signal.ITIMER_REAL)[0]:  # The task has its own `timeout`.
        yield
        return
    previous_handler = signal.signal(signal.SIGALRM, _handle_timeout)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
