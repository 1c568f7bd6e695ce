"""HTTP servers on loopback: a reverse proxy that injects faults, and a forward proxy."""

import select
import socket
import ssl
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Self

import urllib3

from tests.lab.pki import Identity
from tests.lab.ports import reserve_port

# It connects to 127.0.0.1, but clients do not classify it as loopback. k3d writes it into its kubeconfigs.
NOT_LOOPBACK = "0.0.0.0"


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes = b""


class Reply(NamedTuple):
    """An iterable body is streamed, and requires an explicit Content-Length header."""

    status: int
    body: bytes | Iterable[bytes] = b""
    headers: Mapping[str, str] = {}


class HangUp(Exception):
    """A request handler raises it to close the connection."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: WebServer

    def _record_request(self) -> Request:
        request = Request(
            self.command, self.path, self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        )
        self.server.requests.append(request)
        self.server.client_ports.add(self.client_address[1])
        return request

    def do_GET(self) -> None:
        if self.server.stopped.is_set():
            raise HangUp
        status, body, headers = self.server.handler(self._record_request())
        self.send_response(status)
        length = {"Content-Length": str(len(body))} if isinstance(body, bytes) else {}
        for name, value in {**length, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines([body] if isinstance(body, bytes) else body)
        self.close_connection |= not length

    do_HEAD = do_POST = do_GET

    def do_CONNECT(self) -> None:
        self.close_connection = True
        status = self.server.handler(self._record_request()).status
        self.send_response(status)
        self.end_headers()
        if status == 200:
            # The tunnel connects to loopback, whichever host is requested.
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as upstream:
                peers = {upstream: self.connection, self.connection: upstream}
                while data := (ready := select.select(list(peers), [], [])[0][0]).recv(65536):
                    peers[ready].sendall(data)

    def log_message(self, *_: Any) -> None:
        pass


class WebServer(ThreadingHTTPServer):
    """Serves TLS if it has an `identity`. If the handler returns 200 for CONNECT, it is a forward proxy."""

    request_queue_size = 128

    def __init__(self, handler: Callable[[Request], Reply], identity: Identity | None = None) -> None:
        # The port stays reserved after `stop`, so that no other server binds it.
        self._reservation = ExitStack()
        super().__init__(("127.0.0.1", self._reservation.enter_context(reserve_port())), _Handler)
        self.handler = handler
        self.requests: list[Request] = []
        self.client_ports: set[int] = set()
        self.stopped = threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if identity else 'http'}://{self.host}"
        self._tls = identity and _create_server_context(identity)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with (
            suppress(HangUp, OSError),
            self._tls.wrap_socket(request, server_side=True) if self._tls else request as connection,
        ):
            super().finish_request(connection, client_address)

    def _accept_connections(self) -> None:
        with suppress(OSError):
            while True:
                self.process_request(*self.get_request())

    def stop(self) -> None:
        """Refuse new connections, and close open ones at their next request."""
        self.stopped.set()
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept_connections, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._reservation.close()


def _create_server_context(identity: Identity) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile("w") as file:
        print(identity.certificate, identity.key, sep="", file=file, flush=True)
        context.load_cert_chain(file.name)
    return context


Fault = Callable[["ReverseProxy", Request], Reply | None]


class ReverseProxy(WebServer):
    """Forwards to `url` each request for which `fault` returns None."""

    def __init__(self, url: str, ca_file: Path, fault: Fault | None = None, identity: Identity | None = None) -> None:
        super().__init__(lambda request: (fault and fault(self, request)) or self.forward(request), identity)
        self._pool = urllib3.connection_from_url(
            url, timeout=60, retries=False, maxsize=16, **_get_tls_options(url, ca_file)
        )

    def forward(self, request: Request) -> Reply:
        headers = urllib3.HTTPHeaderDict(request.headers.items())
        response = self._pool.urlopen(
            request.method, request.path, request.body or None, headers=headers, redirect=False
        )
        hop_headers = ("content-length", "content-encoding", "transfer-encoding", "connection", "date")
        forwarded_headers = {name: value for name, value in response.headers.items() if name.lower() not in hop_headers}
        if request.method == "HEAD":  # containerd takes a manifest's size from it.
            forwarded_headers["Content-Length"] = response.headers.get("Content-Length", "0")
        return Reply(response.status, response.data, forwarded_headers)

    def count(self, part: str) -> int:
        """Return the number of requests whose path contains `part`."""
        return sum(part in request.path for request in self.requests)


def _get_tls_options(url: str, ca_file: Path) -> dict[str, str]:
    return {"ca_certs": str(ca_file)} if url.startswith("https") else {}
