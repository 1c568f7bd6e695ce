"""The transport of a site with only stock Python: one `kubectl proxy` on a Unix socket in a private directory."""

from __future__ import annotations

import http.client
import os
import re
import socket
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from ..._common.errors import ReadError
from ..._common.text import to_single_line
from ..._model.options import Options
from ..context import ReadContext
from .kubectl import configure_kubectl, strip_log_lines
from .transport import CHUNK_BYTES, ApiResponse, HeadCallback, get_socket_timeout, read_response_body

_SOCKET_NAME = "api"
# sun_path holds 104 bytes on macOS and 108 on Linux, with the terminator.
_MAX_SOCKET_PATH_BYTES = 103
# The default patterns also match a Secret "exec" in a namespace "pods", and miss a server URL with a path.
_REJECTED_PATHS = "/api/v1/namespaces/[^/]+/pods/[^/]+/(exec|attach|portforward)$"
_PROXY_ERROR_LOG_PREFIX = "Error while proxying request"


class KubectlTransport:
    name = "kubectl"
    server_certificate: bytes | None = None

    def __init__(self, options: Options, context: ReadContext) -> None:
        kubectl = configure_kubectl(options, context)
        self.kube_context = kubectl.kube_context
        self._context = context
        # The proxy drops the path of a server URL such as Rancher's, so each request includes it.
        self._path_prefix: str = urlsplit(self.kube_context.cluster["server"]).path
        self._socket_path = _choose_socket_path(context)
        self._log_path = context.write_private_file(b"")
        arguments = ["proxy", f"--unix-socket={self._socket_path}", f"--reject-paths={_REJECTED_PATHS}"]
        with context.start_server([*kubectl.command, *arguments], kubectl.environment, self._log_path) as stdout:
            # This is printed once the socket listens. kubectl writes nothing to stdout after it.
            if any(b"Starting to serve on" in line for line in stdout):
                return
        raise self._build_error(strip_log_lines(self._read_log()), has_started=False)

    def send_request(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], report_head: HeadCallback | None
    ) -> ApiResponse:
        try:
            with closing(_UnixConnection(self._socket_path, get_socket_timeout(self._context))) as connection:
                # Without Accept-Encoding, kubectl requests gzip itself and decompresses the response.
                connection.putrequest(method, self._path_prefix + path, skip_accept_encoding=True)
                for name, value in {**headers, "Content-Length": str(len(body or b""))}.items():
                    connection.putheader(name, value)
                connection.endheaders(body)
                with connection.getresponse() as response:
                    chunks = iter(partial(response.read, CHUNK_BYTES), b"")
                    content = read_response_body(chunks, self._context, report_head)
                    if response.length:
                        raise http.client.IncompleteRead(b"", response.length)
        except (OSError, http.client.HTTPException) as error:
            raise self._build_error(getattr(error, "strerror", None) or "the response is incomplete") from None
        if response.status == 500 and self._is_own_error(message := content.decode(errors="replace").strip()):
            raise self._build_error(message)
        return ApiResponse(
            response.status, content, response.getheader("Retry-After", ""), response.getheader("Date", "")
        )

    def _is_own_error(self, message: str) -> bool:
        """Return whether `message`, the body of a 500, is kubectl's. It logs each own error before it responds."""
        first_line = message.partition("\n")[0].replace("\\", "")
        log_lines = self._read_log().replace("\\", "").splitlines()
        return bool(first_line) and any(first_line in line.partition(_PROXY_ERROR_LOG_PREFIX)[2] for line in log_lines)

    def _read_log(self) -> str:
        try:
            return Path(self._log_path).read_text(encoding="utf-8", errors="replace")
        except OSError:  # The context has closed.
            return ""

    def _build_error(self, message: str, *, has_started: bool = True) -> ReadError:
        server = self.kube_context.cluster["server"]
        detail = to_single_line(re.sub(r"^error: |(?<=//)[^/\s]*@", "", message))
        if "getting credentials" in message:
            return ReadError("unauthorized", "the kubeconfig's credential plugin failed; `kubectl get nodes` says why")
        if "invalid header" in message:  # Go before 1.20 quotes the header's value.
            return ReadError("kubeconfig", "the kubeconfig's token or impersonation is not a valid HTTP header")
        if not has_started:
            if message == "error: EOF":  # kubectl prompted for a user name, and read EOF.
                return ReadError("unauthorized", "the kubeconfig's user has no credential")
            return ReadError("kubeconfig", f"kubectl can't use the kubeconfig: {detail or 'it exited silently'}")
        if re.search("TLS handshake timeout|i/o timeout", message):  # kubectl's own limits: 10 s, and 30 s for TCP.
            return ReadError("timeout", f"the connection to {server} timed out: {detail}")
        if re.search("x509|tls:", message):
            return ReadError("tls", f"TLS with {server} failed: {detail}")
        return ReadError("unreachable", f"the connection to {server} failed: {detail}", transient=True)


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, socket_path: str, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self._socket_path = socket_path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._socket_path)


def _choose_socket_path(context: ReadContext) -> str:
    path = os.path.join(context.get_private_directory(), _SOCKET_NAME)
    if len(os.fsencode(path)) > _MAX_SOCKET_PATH_BYTES:
        return os.path.join(context.create_private_directory("/tmp"), _SOCKET_NAME)
    return path
