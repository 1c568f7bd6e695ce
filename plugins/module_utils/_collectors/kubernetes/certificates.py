"""Collects the validity periods of the API server's certificate and of the kubeconfig's client certificate."""

from __future__ import annotations

import base64
import re
import socket
import ssl
import urllib.request
from collections.abc import Iterator
from datetime import datetime, timezone
from urllib.parse import urlsplit

from ..._common.errors import ReadError
from ..._model.health import CertificateRecord
from ..addresses import is_loopback
from ..base import Collector, CollectorInput, Read, create_read
from .credentials import load_pem
from .transport import Transport

_TIMEOUT_SECONDS = 5
# X.509's Validity: a DER SEQUENCE of two times, each a UTCTime or a GeneralizedTime. The standard library parses
# only the certificate of a verified peer.
_VALIDITY = re.compile(rb"\x30[\x1e\x20\x22]" + rb"(?:\x17\x0d|\x18\x0f)([0-9]{12}|[0-9]{14})Z" * 2)
_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]+)")


def parse_validity(certificate_der: bytes) -> CertificateRecord:
    match = _VALIDITY.search(certificate_der)
    if not match:
        raise ReadError("bad_response", "a certificate has no validity period")
    not_before, not_after = (_format_time(digits.decode()) for digits in match.groups())
    return {"not_before": not_before, "not_after": not_after}


def _format_time(digits: str) -> str:
    century = "" if len(digits) == 14 else "20" if digits < "50" else "19"
    month, day, hour, minute, second = map(int, re.findall("..", digits[-10:]))
    return datetime(int(century + digits[:-10]), month, day, hour, minute, second, tzinfo=timezone.utc).isoformat()


def _fetch_server_certificate(transport: Transport) -> bytes | None:
    """Return None for a server without TLS, or one that may be behind a proxy."""
    cluster = transport.kube_context.cluster
    server = urlsplit(cluster["server"])
    host = server.hostname or ""
    has_proxy = "https" in urllib.request.getproxies() and not (is_loopback(host) or urllib.request.proxy_bypass(host))
    if server.scheme != "https" or cluster.get("proxy-url") or has_proxy:
        return None
    if transport.server_certificate:
        return transport.server_certificate
    # Only the dates are read, and nothing is sent. The API client verifies the server.
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls_context.check_hostname, tls_context.verify_mode = False, ssl.CERT_NONE
    try:
        with socket.create_connection((host, server.port or 443), _TIMEOUT_SECONDS) as connection:
            server_name = cluster.get("tls-server-name") or host
            with tls_context.wrap_socket(connection, server_hostname=server_name) as tls_connection:
                return tls_connection.getpeercert(binary_form=True)
    except OSError as error:
        raise ReadError("unreachable", f"the TLS handshake failed: {error.strerror or error}") from None


def _read_certificates(transport: Transport) -> dict[str, CertificateRecord]:
    client_match = _PEM_CERTIFICATE.search(load_pem(transport.kube_context.user, "client-certificate"))
    certificates = {
        "client": base64.b64decode(client_match[1]) if client_match else None,
        "server": _fetch_server_certificate(transport),
    }
    return {name: parse_validity(der) for name, der in certificates.items() if der}


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    yield create_read("certificates", _read_certificates, inputs.get_api().transport)


COLLECTOR = Collector("certificates", _plan_reads, depends_on=("nodes",), timeout=_TIMEOUT_SECONDS)
