"""The script in which Ansible transfers a module. It holds the arguments, which may include credentials."""

from __future__ import annotations

import traceback
from contextlib import suppress
from pathlib import Path


def remove_payload_file() -> None:
    """Without pipelining, Ansible removes the file after the task, which it can't do if the connection has dropped."""
    script = Path(traceback.extract_stack()[0].filename)
    if script.name.startswith("AnsiballZ_"):
        with suppress(OSError):
            script.unlink()
