"""Verifies certificates as Go does, since a site's servers are configured for kubectl and container runtimes."""

from __future__ import annotations

import ssl
from collections.abc import Iterable

# ssl.VERIFY_X509_PARTIAL_CHAIN, which Python 3.9 lacks.
_VERIFY_X509_PARTIAL_CHAIN = 0x80000


class _SharedTlsContext(ssl.SSLContext):
    def set_alpn_protocols(self, alpn_protocols: Iterable[str]) -> None:
        """Ignore `alpn_protocols`: the list is set once, in `create_tls_context`.

        urllib3 calls this for each connection. OpenSSL then frees the list that another thread may be copying into
        its ClientHello, and the server aborts that handshake with TLSV1_ALERT_DECODE_ERROR.
        """


def create_tls_context(ca_file: str | None = None) -> ssl.SSLContext:
    """Return a context that threads can share, which trusts `ca_file`, else the system's CAs.

    An intermediate CA is accepted as a trust anchor, and so is a CA without key identifiers.
    """
    context = _SharedTlsContext(ssl.PROTOCOL_TLS_CLIENT)
    ssl.SSLContext.set_alpn_protocols(context, ["http/1.1"])
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_flags = ssl.VerifyFlags(context.verify_flags | _VERIFY_X509_PARTIAL_CHAIN)
    if ca_file:
        context.load_verify_locations(ca_file)
    else:
        context.load_default_certs()
    return context
