"""Writes files on the controller so that no reader sees one half written."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from ...module_utils._common.errors import InputError


def write_atomically(files: Mapping[Path, str]) -> None:
    """Write each entry of `files` to a temporary path, then rename all of them."""
    temporary_paths = {path: path.with_name(f".{path.name[:100]}.{secrets.token_hex(8)}.tmp") for path in files}
    try:
        for path, temporary_path in temporary_paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path.write_text(files[path], encoding="utf-8", errors="backslashreplace")
        for path, temporary_path in temporary_paths.items():
            temporary_path.replace(path)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None
    finally:
        for temporary_path in temporary_paths.values():
            if os.path.lexists(temporary_path):
                temporary_path.unlink()
