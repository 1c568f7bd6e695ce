"""Runs, in the module `site_operator`, one operation that the controller has serialized."""

from __future__ import annotations

import os
from contextlib import suppress
from importlib import import_module

from .._collectors.signals import close_contexts_on_signal
from .._common.errors import ReadError
from .._common.serialization import pack_document, unpack_document
from .._model.options import Options
from .payload import remove_payload_file


def handle_request(packed_request: str) -> str:
    """An operation takes Options first. Its other arguments and its result serialize to JSON."""
    remove_payload_file()
    _ensure_readable_working_directory()
    request = unpack_document(packed_request)
    operation = getattr(import_module(f"..{request['module']}", __package__), request["operation"])
    try:
        with close_contexts_on_signal():
            result = operation(Options(**request["options"]), *request["args"], **request["kwargs"])
    except ReadError as error:
        return pack_document({"error": {"kind": error.kind, "message": str(error)}})
    return pack_document({"result": result})


def _ensure_readable_working_directory() -> None:
    """AnsibleModule does the same. With `become`, the working directory is the login's, and programs inherit it."""
    with suppress(OSError):
        if os.access(os.getcwd(), os.R_OK | os.X_OK):
            return
    os.chdir("/")
