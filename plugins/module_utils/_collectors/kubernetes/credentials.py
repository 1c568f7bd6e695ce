"""Converts a kubeconfig's cluster and user to HTTP headers and a TLS context, by client-go's rules."""

from __future__ import annotations

import base64
import re
import ssl
from pathlib import Path
from urllib.parse import quote

from ..._common.errors import ReadError
from ..._common.schema import get_nested_value
from ..context import ReadContext
from ..tls import create_tls_context
from .kubeconfig import Cluster, User


def build_authentication_headers(user: User) -> list[tuple[str, str]]:
    """Return the Authorization and Impersonate-* headers. A name repeats for each group and each extra value."""
    headers = []
    if token := _load_token(user):
        if not re.fullmatch(r"[ -~]+", token):
            raise ReadError("kubeconfig", "the kubeconfig's token contains characters that are not printable ASCII")
        headers.append(("Authorization", f"Bearer {token}"))
    elif "username" in user:
        login = f"{user['username']}:{user.get('password', '')}"
        headers.append(("Authorization", f"Basic {base64.b64encode(login.encode(errors='replace')).decode()}"))
    headers += [
        (name, user[key]) for key, name in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid")) if key in user
    ]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='', errors='replace')}", value) for value in values]
    for name, value in headers:
        if not value.isprintable():
            raise ReadError("kubeconfig", f"the kubeconfig's value for {name} contains control characters")
    # http.client encodes a header as Latin-1, and the API server expects UTF-8.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]


def _load_token(user: User) -> str:
    """Return an auth-provider's stored token, which is not refreshed; else that of `tokenFile`; else `token`."""
    provider = get_nested_value(user, "auth-provider", "config") or {}
    token: str = provider.get("id-token") or provider.get("access-token") or ""
    if not token and "tokenFile" in user:
        try:
            token = _read_file(user["tokenFile"], "tokenFile").decode(errors="replace").strip()
        except ReadError:
            if "token" not in user:
                raise
    return token or str(user.get("token", "")).strip()


def load_pem(entry: Cluster | User, key: str) -> bytes:
    """Return the content of `key`-data, else of the file at `key`, else b""."""
    if f"{key}-data" not in entry:
        return _read_file(entry[key], key) if key in entry else b""
    try:
        return base64.b64decode(entry[f"{key}-data"])
    except ValueError:
        raise ReadError("kubeconfig", f"the kubeconfig's {key}-data is not base64") from None


def _read_file(path: str, key: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "the path is not valid")
        raise ReadError("kubeconfig", f"the kubeconfig's {key} {path} can't be read: {cause}") from None


def create_cluster_tls_context(cluster: Cluster, user: User, context: ReadContext) -> ssl.SSLContext:
    """Return the one TLS context for all connections to `cluster`, so an invalid key fails before the first."""
    has_authority = "certificate-authority" in cluster or "certificate-authority-data" in cluster
    authority = load_pem(cluster, "certificate-authority")
    certificate, key = load_pem(user, "client-certificate"), load_pem(user, "client-key")
    description = "certificate authority"
    try:
        tls_context = create_tls_context(context.write_private_file(authority) if has_authority else None)
        description = "client certificate and key"
        if certificate:
            # The ssl module loads a key only from a file. The empty password prevents a prompt on the terminal.
            tls_context.load_cert_chain(context.write_private_file(certificate + b"\n" + key), password="")
    except ssl.SSLError:
        raise ReadError("kubeconfig", f"the kubeconfig's {description} can't be loaded as PEM") from None
    return tls_context
