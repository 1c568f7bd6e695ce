"""Server processes that end with the test run."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import psutil

from tests.lab.ports import reserve_port

_PR_SET_PDEATHSIG = 1
_MAX_POLL_SECONDS = 0.25


def wait_until[T](condition: Callable[[], T], description: str, timeout: float = 60, interval: float = 0.02) -> T:
    """Poll `condition` and return its first truthy value. Raise TimeoutError after `timeout` seconds."""
    started_at = time.monotonic()
    while not (value := condition()):
        if time.monotonic() > started_at + timeout:
            raise TimeoutError(f"waited {timeout} s for {description}")
        # A long wait polls less often, because each poll takes CPU time from the process that it waits for.
        time.sleep(max(interval, min((time.monotonic() - started_at) / 10, _MAX_POLL_SECONDS)))
    return value


def stop_process_tree(child: subprocess.Popen[bytes], stop_signal: int = signal.SIGKILL) -> None:
    """Stop `child`, if it is running, and its descendants."""
    if child.poll() is not None:
        return
    descendants = psutil.Process(child.pid).children(recursive=True)
    child.send_signal(stop_signal)
    with suppress(subprocess.TimeoutExpired):
        child.wait(20)
    child.kill()
    child.wait()
    for descendant in descendants:
        with suppress(psutil.NoSuchProcess):
            descendant.kill()


class StartError(Exception):
    """A server exited or hung before it was ready."""


class Process:
    def __init__(
        self,
        command: Sequence[object],
        log: Path,
        env: dict[str, str] | None = None,
        stop_signal: int = signal.SIGKILL,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self.log = log
        self._stop_signal = stop_signal
        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                [str(argument) for argument in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env or {},
                pass_fds=pass_fds,
                # Covers a test run that is killed and so never calls stop().
                preexec_fn=prctl and (lambda: prctl(_PR_SET_PDEATHSIG, int(stop_signal))),
            )

    def wait_until(self, is_ready: Callable[[], Any]) -> None:
        with suppress(TimeoutError):
            wait_until(lambda: self._child.poll() is not None or is_ready(), self.log.stem, timeout=120, interval=0.05)
            if self._child.poll() is None:
                return
        raise StartError(f"{self.log.stem} did not start: {self.log.read_text(errors='replace')[-1500:]}")

    def wait(self) -> int:
        """Return the exit status."""
        return self._child.wait()

    def stop(self) -> None:
        stop_process_tree(self._child, self._stop_signal)


class Service:
    """A context manager around `_start`. Its processes are stopped on exit, also after a failed start."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self._cleanup = ExitStack()

    def _start(self) -> None:
        raise NotImplementedError

    def _reserve_port(self) -> int:
        return self._cleanup.enter_context(reserve_port())

    def _start_process(self, name: str, command: Sequence[Any], is_ready: Callable[[], Any], **options: Any) -> Process:
        process = Process(command, self.directory / f"{name}.log", **options)
        self._cleanup.callback(process.stop)
        process.wait_until(is_ready)
        return process

    def _write_file(self, name: str, text: str) -> Path:
        path = self.directory / name
        path.write_text(text)
        path.chmod(0o600)
        return path

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
