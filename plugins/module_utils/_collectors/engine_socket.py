"""Finds the socket of a rootless or Podman engine, and reads the Docker API on a Unix socket without a client."""

from __future__ import annotations

import json
import os
import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any

from .._common.errors import ReadError
from .._common.text import to_single_line

ERROR_KIND = "engine_unreachable"
_SYSTEM_SOCKET = "/var/run/docker.sock"
_PODMAN_SYSTEM_SOCKET = "/run/podman/podman.sock"


def find_default_socket() -> str:
    """Return Docker's system socket, unless this user can open only that of rootless Docker or of Podman."""
    runtime_directory = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    user_sockets = (f"{runtime_directory}/docker.sock", f"{runtime_directory}/podman/podman.sock")
    paths = (_SYSTEM_SOCKET, *user_sockets, _PODMAN_SYSTEM_SOCKET)
    return next((path for path in paths if os.access(path, os.W_OK)), _SYSTEM_SOCKET)


class EngineSocket:
    """Requests use the engine's own API version, since each engine refuses versions outside its range."""

    def __init__(self, path: str, timeout: float) -> None:
        self._path, self._timeout = path, timeout
        self._prefix = ""
        self._prefix = f"/v{self.get_document('/version')['ApiVersion']}"

    def get_document(self, path: str) -> Any:
        try:
            with closing(HTTPConnection("localhost")) as connection:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.settimeout(self._timeout)
                connection.sock.connect(self._path)
                connection.request("GET", self._prefix + path)
                response = connection.getresponse()
                if response.status != 200:
                    raise HTTPException(f"HTTP {response.status}")
                return json.load(response)
        except (HTTPException, OSError, ValueError) as error:
            raise ReadError(ERROR_KIND, f"GET {path} on {self._path} failed: {to_single_line(error)}") from None
