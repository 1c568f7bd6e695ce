"""Probes each of `options.endpoints` with one HEAD request, through the host's proxy, if the host is at the site."""

from __future__ import annotations

import http.client
import ipaddress
import re
import socket
import ssl
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Callable
from urllib.parse import urlsplit

from .._common.errors import ReadError
from .._common.text import to_single_line
from .._model.host import EgressRecord, is_read_at_site
from .._model.snapshot import MissingDataError
from .base import Collector, CollectorInput, Read, create_read
from .context import ReadContext
from .tls import create_tls_context

# Over plain HTTP, a proxy's own error response can't be told from the endpoint's.
_AMBIGUOUS_STATUSES = (403, 502, 503, 504)


def find_proxy_url(url: str) -> str | None:
    """Apply the proxy variables. As in Go and curl, `no_proxy` may hold CIDR ranges."""
    target, proxies = urlsplit(url), urllib.request.getproxies()
    proxy_url = proxies.get(target.scheme)
    if not proxy_url or urllib.request.proxy_bypass(target.netloc):
        return None
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(target.hostname or "") in ipaddress.ip_network(entry.strip(), strict=False):
                return None
    return proxy_url if "://" in proxy_url else f"http://{proxy_url}"


def probe_endpoint(
    url: str, timeout: float, get_tls_context: Callable[[], ssl.SSLContext], context: ReadContext
) -> EgressRecord:
    proxy_url = find_proxy_url(url)
    # A socket timeout does not cover DNS, so the request runs in a thread of its own.
    future = context.submit(_send_request, url, proxy_url, timeout, get_tls_context)
    try:
        result, detail = context.get_result(future, timeout)
    except ReadError:
        context.get_remaining_seconds()  # The site's own deadline is no evidence about the endpoint.
        result, detail = "timed_out", f"no response within {timeout:g} s (preflight_connect_timeout)"
    address = proxy_url.partition("://")[2].rpartition("@")[2].partition("/")[0] if proxy_url else ""
    return {"result": result, "detail": detail, "proxy": address}


def _send_request(
    url: str, proxy_url: str | None, timeout: float, get_tls_context: Callable[[], ssl.SSLContext]
) -> tuple[str, str]:
    scheme = urlsplit(url).scheme
    if proxy_url and not proxy_url.startswith("http://"):
        return "proxy_unsupported", "only a proxy with an http:// URL can be probed"
    # This opener has no handler for redirects or error statuses, so it returns the first response.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler({scheme: proxy_url} if proxy_url else {}))
    opener.add_handler(
        urllib.request.HTTPSHandler(context=get_tls_context()) if scheme == "https" else urllib.request.HTTPHandler()
    )
    request = urllib.request.Request(url, headers={"User-Agent": "edge.preflight"}, method="HEAD")
    try:
        with opener.open(request, timeout=timeout + 1) as response:
            status = response.status
    except OSError as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        return _classify_error(cause if isinstance(cause, OSError) else error, has_proxy=bool(proxy_url))
    except (http.client.InvalidURL, ValueError):  # Their text may quote the proxy's password.
        return "proxy_failed", "the proxy's URL is not valid"
    except http.client.HTTPException:
        return "connection_failed", "the response is not valid HTTP"
    if proxy_url and scheme == "http" and status in (407, *_AMBIGUOUS_STATUSES):
        return "proxy_failed" if status == 407 else "proxy_ambiguous", f"HTTP {status}"
    return "reached", f"HTTP {status}"


def _classify_error(error: OSError, *, has_proxy: bool) -> tuple[str, str]:
    if isinstance(error, ssl.SSLError):
        return "tls_failed", to_single_line(
            getattr(error, "verify_message", None) or error.reason or "handshake failed"
        )
    if tunnel_status := re.match(r"Tunnel connection failed: ([0-9]+)", str(error)):
        return "proxy_failed", f"the proxy responded {tunnel_status[1]} to CONNECT"
    detail = to_single_line(error.strerror or "the connection was closed")
    if has_proxy:
        return "proxy_failed", detail
    if isinstance(error, socket.gaierror):
        return "dns_failed", detail
    return "connection_refused" if isinstance(error, ConnectionRefusedError) else "connection_failed", detail


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    options = inputs.site.options
    get_tls_context = cache(create_tls_context)  # Loading the system's CAs takes longer than a request.
    with suppress(MissingDataError):  # The check reports the read error.
        for url in options.endpoints if options.endpoints and is_read_at_site(inputs.site) else ():
            yield create_read(
                f"egress/{url}", probe_endpoint, url, options.connect_timeout, get_tls_context, inputs.context
            )


COLLECTOR = Collector("egress", _plan_reads, depends_on=("nodes", "host"))
