"""HTTP with persistent connections for one registry endpoint, on the standard library."""

from __future__ import annotations

import base64
import http.client
import json
import ssl
import threading
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from email.message import Message
from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from ..._common.errors import ReadError
from ..._common.schema import Json
from ..._common.text import to_single_line
from ..addresses import is_loopback
from ..tls import create_tls_context
from .endpoint import Endpoint, is_loopback_host

INVALID_HTTP = "the response is not valid HTTP"
_MAX_REDIRECTS = 10
_MAX_BODY_BYTES = 4 * 2**20
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)


class HttpResponse(NamedTuple):
    status: int
    headers: Message
    body: bytes
    # False after a redirect to another host, which received no credential.
    is_from_origin: bool

    def parse_json(self) -> Json:
        """Return the body of a 200 response if it is a JSON object, otherwise an empty dict."""
        with suppress(ValueError, RecursionError):
            if self.status == 200 and isinstance(document := json.loads(self.body), dict):
                return document
        return {}


class HttpClient:
    """Thread-safe. It trusts the system's CAs, the endpoint's, and `extra_ca`, which is PEM text or a path."""

    def __init__(self, endpoint: Endpoint, extra_ca: str | None) -> None:
        self.endpoint = endpoint
        self._extra_ca = extra_ca
        self._lock = threading.Lock()
        self._tls_context: ssl.SSLContext | None = None
        self._idle_connections: dict[tuple[str, str], list[http.client.HTTPConnection]] = {}
        self._is_closed = False

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for connections in self._idle_connections.values():
                while connections:
                    connections.pop().close()

    def send_request(
        self, method: str, url: str, headers: Mapping[str, str], deadline: float, body: bytes | None = None
    ) -> HttpResponse:
        """Follow redirects. Only the scheme, host and port of `url` receive `body`, and headers other than Accept."""
        origin = urlsplit(url)
        for _ in range(_MAX_REDIRECTS + 1):
            target = urlsplit(url)
            self._validate_target(target)
            is_origin = target[:2] == origin[:2]
            sent_headers = {name: value for name, value in headers.items() if is_origin or name == "Accept"}
            sent_headers["User-Agent"] = "edge.preflight"
            response = self._send_once(method, target, sent_headers, body if is_origin else None, deadline)
            if response.status not in _REDIRECT_STATUSES or "Location" not in response.headers:
                return response._replace(is_from_origin=is_origin)
            url = urljoin(url, response.headers["Location"])
        raise ReadError("no_answer", f"more than {_MAX_REDIRECTS} redirects")

    def _validate_target(self, target: SplitResult) -> None:
        if target.scheme not in ("http", "https") or not target.hostname:
            raise ValueError
        is_local = is_loopback(target.hostname) and is_loopback_host(self.endpoint.host)
        if target.scheme == "http" and self.endpoint.scheme != "http" and not is_local:
            raise ReadError("tls", f"it leads to {target.hostname} without TLS")

    def _send_once(
        self, method: str, target: SplitResult, headers: dict[str, str], body: bytes | None, deadline: float
    ) -> HttpResponse:
        proxy = _find_proxy(target)
        path = target.path + (f"?{target.query}" if target.query else "")
        if proxy and target.scheme == "http":
            path, headers = f"http://{target.netloc}{path}", {**headers, **_build_proxy_headers(proxy)}
        with self._lock:
            idle_connections = self._idle_connections.setdefault(target[:2], [])
            connection = idle_connections.pop() if idle_connections else None
        try:
            if connection:
                with suppress(ConnectionError, ssl.SSLError):  # The server may have closed an idle connection.
                    return self._exchange_messages(connection, target, method, path, headers, body, deadline)
            connection = self._create_connection(target, proxy)
            return self._exchange_messages(connection, target, method, path, headers, body, deadline)
        except ssl.SSLError as error:
            message = getattr(error, "verify_message", None) or error.reason or error
            raise ReadError("tls", to_single_line(message)) from None
        except OSError as error:
            message = to_single_line(error.strerror or error)
            raise ReadError("no_answer" if "timed out" in message else "no_route", message, transient=True) from None
        except (http.client.HTTPException, OverflowError, ValueError):  # Their text may quote a header.
            raise ReadError("no_answer", INVALID_HTTP) from None

    def _exchange_messages(
        self,
        connection: http.client.HTTPConnection,
        target: SplitResult,
        method: str,
        path: str,
        headers: dict[str, str],
        body: bytes | None,
        deadline: float,
    ) -> HttpResponse:
        is_reusable = False
        connection.timeout = max(deadline - time.monotonic(), 0.01)
        try:
            if connection.sock:
                connection.sock.settimeout(connection.timeout)
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                content = response.read(_MAX_BODY_BYTES)
                is_reusable = response.isclosed() and not response.will_close
            return HttpResponse(response.status, response.headers, content, is_from_origin=True)
        finally:
            with self._lock:
                if is_reusable and not self._is_closed:
                    self._idle_connections[target[:2]].append(connection)
                else:
                    connection.close()

    def _create_connection(self, target: SplitResult, proxy: SplitResult | None) -> http.client.HTTPConnection:
        address = f"{proxy.hostname}:{proxy.port or 80}" if proxy else target.netloc
        if target.scheme == "http":
            return http.client.HTTPConnection(address)
        with self._lock:  # Loading the system's CAs takes longer than a request, so it is done once.
            self._tls_context = self._tls_context or self._create_tls_context()
        connection = http.client.HTTPSConnection(address, context=self._tls_context)
        if proxy:
            connection.set_tunnel(target.netloc, headers=_build_proxy_headers(proxy))
        return connection

    def _create_tls_context(self) -> ssl.SSLContext:
        context, settings = create_tls_context(), self.endpoint.tls
        if settings.skip_verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        file_description = "the registry's CA"
        try:
            for path in settings.ca_files:
                context.load_verify_locations(path)
            if self._extra_ca and "-----BEGIN" in self._extra_ca:
                context.load_verify_locations(cadata=self._extra_ca.encode("ascii", "ignore").decode())
            elif self._extra_ca:
                context.load_verify_locations(Path(self._extra_ca).expanduser())
            if settings.client_certificate:
                file_description = "the node's client certificate"
                # Without a password, OpenSSL would prompt for that of an encrypted key.
                context.load_cert_chain(*settings.client_certificate, password="")
        except OSError as error:
            cause = to_single_line(error.strerror or error)
            raise ReadError("tls", f"{file_description} can't be loaded: {cause}") from None
        return context


def _find_proxy(target: SplitResult) -> SplitResult | None:
    url = urllib.request.getproxies().get(target.scheme)
    if not url or is_loopback(target.hostname or "") or urllib.request.proxy_bypass(target.netloc):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def _build_proxy_headers(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}".encode()
    return {"Proxy-Authorization": format_basic_authorization(login)}


def format_basic_authorization(login: bytes) -> str:
    return f"Basic {base64.b64encode(login).decode()}"
