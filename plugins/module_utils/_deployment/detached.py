"""Runs a function in a process that outlives its caller and the SSH session, and passes its result through a file."""

from __future__ import annotations

import fcntl
import json
import os
import signal
import tempfile
import time
from pathlib import Path
from typing import Callable, cast

from .._common.errors import ReadError

_POLL_SECONDS = 0.02


def _get_result_path(job_id: str) -> Path:
    return Path(tempfile.gettempdir(), f"edge-deployment-{job_id}.json")


def start_detached(job_id: str, function: Callable[[], object]) -> None:
    """The process holds a lock on the result file until it exits. The result must hold no secret."""
    with open(os.open(_get_result_path(job_id), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as result_file:
        fcntl.flock(result_file, fcntl.LOCK_EX)
        if child := os.fork():
            os.waitpid(child, 0)
            return
        try:
            os.setsid()
            if not os.fork():
                _release_descriptors(result_file.fileno())
                for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
                    # Unlike SIG_IGN, a handler is not inherited by the programs that the function starts.
                    signal.signal(number, lambda *_: None)
                json.dump(function(), result_file)
                result_file.flush()
        finally:
            os._exit(0)


def _release_descriptors(kept: int) -> None:
    """sshd and Ansible wait for their pipes to close. Redirecting keeps the numbers valid for inherited objects."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {kept, null}:
        os.dup2(null, descriptor, inheritable=descriptor <= 2)


def collect_result(job_id: str, timeout: float) -> dict[str, object] | None:
    """Return the result and remove its file, or return None if the process still runs after `timeout` seconds."""
    path, deadline = _get_result_path(job_id), time.monotonic() + timeout
    try:
        with path.open() as result_file:
            while not _try_lock(result_file.fileno()):
                if time.monotonic() >= deadline:
                    return None
                time.sleep(_POLL_SECONDS)
            path.unlink()
            return cast("dict[str, object]", json.load(result_file))
    except FileNotFoundError:
        raise ReadError("job_lost", "the site has no record of the Helm command") from None
    except ValueError:
        raise ReadError("job_lost", "the process that ran Helm was killed") from None


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
