"""A TLS context that threads share is not modified by a connection."""

import ssl
from contextlib import suppress

from plugins.module_utils._collectors.tls import create_tls_context


def generate_client_hello(context):
    output = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), output, server_hostname="localhost").do_handshake()
    return output.read()


def test_alpn_list_is_immutable():
    """urllib3 sets the list for each connection, which frees it while another thread's handshake reads it."""
    context = create_tls_context()
    context.set_alpn_protocols(["replacement"])
    client_hello = generate_client_hello(context)
    assert (b"http/1.1" in client_hello, b"replacement" in client_hello) == (True, False)


def test_context_verifies_the_certificate_and_host_name():
    context = create_tls_context()
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
