"""One deadline for all I/O at a site, and the child processes and private files that must not outlive it."""

from __future__ import annotations

import atexit
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from typing import IO, Any, Callable, NamedTuple, TypeVar, cast

from .._common.errors import ReadError

T = TypeVar("T")

# Installers put programs here, and the PATH of a non-interactive SSH login often lacks them.
_EXTRA_PROGRAM_DIRECTORIES = (
    "/usr/local/bin",
    "/snap/bin",
    "/opt/bin",
    "/opt/homebrew/bin",
    "/var/lib/rancher/rke2/bin",
    "/snap/microk8s/current",
)
# Runs "$@", and kills its process group at EOF on stdin. That comes when this process dies, even by SIGKILL.
_WATCHDOG_SCRIPT = 'exec 3<&0; (read -r line <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'

_open_contexts: set[ReadContext] = set()
# While set, a context is closed as it is entered, so no thread can write a key file during shutdown.
shutdown_event = threading.Event()


class ProgramResult(NamedTuple):
    return_code: int
    stdout: bytes
    stderr: str


class ReadContext:
    """Thread-safe. `timeout_name` is the variable that a timeout error names. It installs no signal handler."""

    def __init__(self, timeout: float, timeout_name: str = "preflight_timeout") -> None:
        self.timeout = timeout
        self._timeout_name = timeout_name
        # On the monotonic clock.
        self.deadline = time.monotonic() + timeout
        self._lock = threading.RLock()
        self._is_closed = False
        self._children: set[subprocess.Popen[bytes]] = set()
        self._directory: str | None = None
        self._directories: list[str] = []
        self._cleanups = ExitStack()

    def __enter__(self) -> ReadContext:
        _open_contexts.add(self)
        if shutdown_event.is_set():
            self.close()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill each running child's process group, and remove the private files. Idempotent."""
        with self._lock:
            self._is_closed = True
            for child in list(self._children):
                self._kill_child(child)
            self._cleanups.close()
            # Not an ExitStack callback: a signal handler that interrupts this removal must be able to complete it.
            for directory in self._directories:
                shutil.rmtree(directory, ignore_errors=True)
            _open_contexts.discard(self)

    def add_cleanup(self, function: Callable[[], object]) -> None:
        """Call `function` when the context closes, or now if it has closed."""
        with self._lock:
            self._cleanups.callback(function)
            if self._is_closed:
                self._cleanups.close()

    def get_remaining_seconds(self) -> float:
        """Return the seconds until the deadline. Raise `ReadError("timeout")` after it, or once closed."""
        remaining_seconds = self.deadline - time.monotonic()
        if remaining_seconds <= 0:
            raise self._build_timeout_error()
        if self._is_closed:
            raise ReadError("timeout", "cancelled before it completed")
        return remaining_seconds

    def _build_timeout_error(self, own_timeout: float | None = None) -> ReadError:
        if own_timeout is not None:
            return ReadError("timeout", f"timed out after {own_timeout:g} s")
        return ReadError("timeout", f"timed out after {self.timeout:g} s ({self._timeout_name})")

    def submit(self, function: Callable[..., T], *args: Any) -> Future[T]:
        """Call `function` in a thread of its own."""
        future: Future[T] = Future()
        start_daemon_thread(resolve_future, future, function, *args)
        return future

    def get_result(
        self, future: Future[T], timeout: float | None = None, *, start_time: float | None = None, grace: float = 0
    ) -> T:
        """Wait for `future` until `grace` seconds after the deadline, or `timeout` seconds after `start_time`.

        `start_time` is on the monotonic clock, and defaults to now.
        """
        now = time.monotonic()
        own_deadline = float("inf") if timeout is None else (now if start_time is None else start_time) + timeout
        if not wait([future], max(min(self.deadline + grace, own_deadline) - now, 0)).done:
            raise self._build_timeout_error(timeout if own_deadline < self.deadline else None)
        return future.result()

    def create_private_directory(self, parent: str | None = None) -> str:
        """Create a directory of mode 0700 that is removed on close. `parent` defaults to the temporary directory."""
        with self._lock:
            self.get_remaining_seconds()
            directory = tempfile.mkdtemp(prefix="edge-preflight-", dir=parent)
            self._directories.append(directory)
            return directory

    def get_private_directory(self) -> str:
        with self._lock:
            self.get_remaining_seconds()
            self._directory = self._directory or self.create_private_directory()
            return self._directory

    def write_private_file(self, content: bytes) -> str:
        """Write `content` to a new file of mode 0600 in the private directory, and return its path."""
        with self._lock:
            descriptor, path = tempfile.mkstemp(dir=self.get_private_directory())
            with open(descriptor, "wb") as file:
                file.write(content)
        return path

    def run_program(
        self,
        command: Sequence[str],
        environment: Mapping[str, str] | None = None,
        stdin: bytes | None = None,
        timeout: float | None = None,
    ) -> ProgramResult:
        """Run `command` with `environment` added to this process's. Kill it after `timeout`, or at the deadline."""
        remaining_seconds = self.get_remaining_seconds()
        own_timeout = timeout if timeout is not None and timeout < remaining_seconds else None
        child = self._start_child(command, environment, subprocess.DEVNULL if stdin is None else subprocess.PIPE)
        try:
            stdout, stderr = child.communicate(stdin, remaining_seconds if own_timeout is None else own_timeout)
        except subprocess.TimeoutExpired:
            self._kill_child(child)
            raise self._build_timeout_error(own_timeout) from None
        with self._lock:
            self._children.discard(child)
        return ProgramResult(child.returncode, stdout, stderr.decode(errors="replace"))

    def start_server(self, command: Sequence[str], environment: Mapping[str, str], log_path: str) -> IO[bytes]:
        """Start a program that runs until the context closes or this process dies. Return its stdout pipe."""
        with self._lock, open(log_path, "ab") as log:
            watched_command = ["/bin/sh", "-c", _WATCHDOG_SCRIPT, "sh", *command]
            child = self._start_child(watched_command, environment, subprocess.PIPE, log)
            self._cleanups.callback(cast("IO[bytes]", child.stdin).close)
            return cast("IO[bytes]", child.stdout)

    def _start_child(
        self,
        command: Sequence[str],
        environment: Mapping[str, str] | None,
        stdin: int,
        stderr: int | IO[bytes] = subprocess.PIPE,
    ) -> subprocess.Popen[bytes]:
        """Start `command` in a new session, so that its descendants can be killed with it."""
        with self._lock:
            self.get_remaining_seconds()
            child = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={**os.environ, **(environment or {})},
                start_new_session=True,
            )
            self._children.add(child)
            return child

    def _kill_child(self, child: subprocess.Popen[bytes]) -> None:
        with self._lock:
            if child in self._children:
                with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                    os.killpg(child.pid, signal.SIGKILL)
                    child.wait(1)
                self._children.discard(child)


def start_daemon_thread(function: Callable[..., object], *args: Any) -> None:
    """A thread that is blocked in I/O must not prevent the process's exit."""
    threading.Thread(target=function, args=args, daemon=True).start()


def resolve_future(future: Future[T], function: Callable[..., T], *args: Any) -> None:
    try:
        future.set_result(function(*args))
    except Exception as error:
        future.set_exception(error)


def close_open_contexts() -> None:
    """Close the contexts of all threads, and each one that is entered until `shutdown_event` is cleared."""
    shutdown_event.set()
    for context in _open_contexts.copy():
        context.close()


def find_program(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(_EXTRA_PROGRAM_DIRECTORIES))


atexit.register(close_open_contexts)
# A forked worker must not kill its parent's children or remove its parent's files.
os.register_at_fork(after_in_child=_open_contexts.clear)
