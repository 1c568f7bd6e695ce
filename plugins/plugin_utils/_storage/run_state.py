"""What this run has found and decided, shared by Ansible's worker processes and their threads.

The directory lasts as long as the run. The gate and the client role trust nothing else, so neither a fact cache nor an
extra variable can open them. It holds no credential and no Helm value of the operator's.
"""

import fcntl
import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from .atomic_write import write_atomically


@dataclass(frozen=True)
class Table[T]:
    """Names a kind of entry, and gives it a type that serializes to JSON."""

    name: str


@dataclass(frozen=True)
class RunState:
    directory: Path

    def _get_path(self, table_name: str, key: str) -> Path:
        return self.directory / f"{table_name}-{hashlib.sha256(key.encode(errors='surrogatepass')).hexdigest()}.json"

    def read_entry[T](self, table: Table[T], key: str = "") -> T | None:
        try:
            return cast(T, json.loads(self._get_path(table.name, key).read_bytes()))
        except FileNotFoundError:
            return None

    def write_entry[T](self, table: Table[T], key: str, value: T) -> None:
        write_atomically({self._get_path(table.name, key): json.dumps(value)})

    def delete_entry[T](self, table: Table[T], key: str = "") -> None:
        self._get_path(table.name, key).unlink(missing_ok=True)

    def set_if_absent[T](self, table: Table[T], key: str, value: T) -> T:
        """Store `value` unless the entry exists, and return the stored value."""
        candidate_key = secrets.token_hex(16)
        self.write_entry(table, candidate_key, value)
        with suppress(FileExistsError):
            os.link(self._get_path(table.name, candidate_key), self._get_path(table.name, key))
        self.delete_entry(table, candidate_key)
        return cast(T, self.read_entry(table, key))

    @contextmanager
    def acquire_lock(self, key: str, *, blocking: bool = True) -> Iterator[bool]:
        """Exclude other processes and threads. Yield False if the lock is held and `blocking` is false."""
        self.directory.mkdir(parents=True, exist_ok=True)
        with self._get_path("lock", key).open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
                is_acquired = True
            except BlockingIOError:
                is_acquired = False
            yield is_acquired
