"""Opens input files. A pipe can be read only once, so it is copied for the other tasks and hosts of the run."""

import fcntl
import io
import multiprocessing
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_CHUNK_BYTES = 2**20
_MAX_COPY_BYTES = 2**30
_STDIN_PATHS = ("/dev/stdin", "/dev/fd/0")


@dataclass
class _PipeCache:
    directory: Path | None = None


_CACHE = _PipeCache()


def set_pipe_directory(directory: Path) -> None:
    """`directory` must be private, shared by the processes of one run, and removed when the run ends."""
    _CACHE.directory = directory


def read_limited(file: BinaryIO | io.BufferedIOBase, max_bytes: int) -> bytes:
    """Read until the end of `file`, or until the result exceeds `max_bytes`."""
    buffer = io.BytesIO()
    while buffer.tell() <= max_bytes and (chunk := file.read(_CHUNK_BYTES)):
        buffer.write(chunk)
    return buffer.getvalue()


def open_input(path: Path) -> BinaryIO:
    if _CACHE.directory is None:
        return path.open("rb")
    # Ansible replaces the standard input of its worker processes with /dev/null.
    if str(path) in _STDIN_PATHS and (parent := multiprocessing.parent_process()):
        path = Path(f"/proc/{parent.pid}/fd/0")
    status = path.stat()
    if not stat.S_ISFIFO(status.st_mode):
        return path.open("rb")
    _CACHE.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    copy_path = _CACHE.directory / f"{status.st_dev}-{status.st_ino}"
    with copy_path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not copy_path.exists():
            with path.open("rb") as pipe, open(copy_path, "wb", opener=_open_private) as copy:
                copy.write(read_limited(pipe, _MAX_COPY_BYTES))
    return copy_path.open("rb")


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
