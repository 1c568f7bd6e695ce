"""The transport of a site that has the kubernetes package.

It uses the package's dependencies, urllib3 and PyYAML, directly. Importing the package itself loads all of its
generated models, and takes longer than reading a site.
"""

from __future__ import annotations

import json
import socket
import ssl
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
import yaml
from urllib3._collections import HTTPHeaderDict  # It has no public name in urllib3 1.26.
from urllib3.exceptions import ConnectTimeoutError

from ..._common.errors import ReadError
from ..._common.text import to_single_line
from ..._model.options import Options
from ..addresses import is_loopback
from ..context import ReadContext
from .credential_plugin import run_credential_plugin, uses_plugin
from .credentials import build_authentication_headers, create_cluster_tls_context
from .kubeconfig import Cluster, build_no_kubeconfig_error, find_kubeconfig_files, select_context
from .transport import CHUNK_BYTES, MAX_CONNECTIONS, ApiResponse, HeadCallback, get_socket_timeout, read_response_body

_URLLIB3_VERSION = tuple(map(int, urllib3.__version__.split(".")[:2]))  # type: ignore[attr-defined]
IS_URLLIB3_SUPPORTED = _URLLIB3_VERSION >= (1, 26)
_MAX_KUBECONFIG_BYTES = 32 * 2**20


class PackageTransport:
    name = "kubernetes"
    server_certificate: bytes | None = None

    def __init__(self, options: Options, context: ReadContext) -> None:
        self._context = context
        self._connect_timeout = options.connect_timeout
        self.kube_context = select_context(_load_kubeconfigs(options), options.context)
        cluster, user = self.kube_context.cluster, self.kube_context.user
        self._server: str = cluster["server"]
        if uses_plugin(self.kube_context):
            user = run_credential_plugin(self.kube_context, context)
        self._headers = [("Accept-Encoding", "gzip"), *build_authentication_headers(user)]
        pool_settings: dict[str, Any] = {"maxsize": MAX_CONNECTIONS}
        if self._server.startswith("https://"):
            tls_context = create_cluster_tls_context(cluster, user, context)
            # urllib3 then matches the host name itself. With release 1.26 the context can't match an IP address.
            tls_context.check_hostname = False
            if cluster.get("insecure-skip-tls-verify"):
                tls_context.verify_mode = ssl.CERT_NONE
                urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            pool_settings.update(
                ssl_context=tls_context,
                cert_reqs=tls_context.verify_mode,
                server_hostname=cluster.get("tls-server-name"),
            )
        self._pool: urllib3.PoolManager | urllib3.HTTPConnectionPool
        if proxy_url := _find_proxy_url(cluster):
            self._pool, self._url_prefix = _create_proxy_manager(proxy_url, pool_settings), self._server
            context.add_cleanup(self._pool.clear)
        else:
            # A manager would parse the URL and look up the pool again for each request.
            self._pool, self._url_prefix = _create_pool(self._server, pool_settings), urlsplit(self._server).path
            context.add_cleanup(self._pool.close)

    def send_request(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], report_head: HeadCallback | None
    ) -> ApiResponse:
        read_timeout = get_socket_timeout(self._context)
        try:
            response = self._pool.urlopen(
                method,
                self._url_prefix + path,
                body=body,
                headers=HTTPHeaderDict([*self._headers, *headers.items()]),
                timeout=urllib3.Timeout(connect=min(self._connect_timeout, read_timeout), read=read_timeout),
                retries=False,
                redirect=False,
                preload_content=False,
                enforce_content_length=True,
            )
            if not self.server_certificate and isinstance(tls_socket := _get_socket(response), ssl.SSLSocket):
                self.server_certificate = tls_socket.getpeercert(binary_form=True)
            content = read_response_body(response.stream(CHUNK_BYTES, decode_content=True), self._context, report_head)
        except urllib3.exceptions.HTTPError as error:
            raise _build_connection_error(self._server, error, self._connect_timeout) from None
        return ApiResponse(
            response.status, content, response.headers.get("Retry-After", ""), response.headers.get("Date", "")
        )


def _get_socket(response: urllib3.BaseHTTPResponse) -> object:
    """Return None once the connection is closed or back in its pool."""
    return getattr(response.connection, "sock", None)


def _load_kubeconfigs(options: Options) -> list[tuple[object, str]]:
    if isinstance(options.kubeconfig, dict):
        return [(options.kubeconfig, "dictionary")]
    paths = find_kubeconfig_files(options)
    if not paths:
        raise build_no_kubeconfig_error()
    return [(_load_kubeconfig_file(path), path) for path in paths]


def _load_kubeconfig_file(path: str) -> object:
    try:
        with Path(path).open("rb") as file:
            content = file.read(_MAX_KUBECONFIG_BYTES + 1)
        if len(content) > _MAX_KUBECONFIG_BYTES:
            raise ReadError("too_large", f"the kubeconfig {path} exceeds the limit of 32 MiB")
        try:
            return json.loads(content)  # PyYAML rejects JSON that is indented with tabs.
        except ValueError:
            return next(yaml.safe_load_all(content), None)
    except OSError as error:
        raise ReadError("kubeconfig", f"the kubeconfig {path} can't be read: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        # The exception's message quotes the line, which may contain a token.
        mark = getattr(error, "problem_mark", None)
        location = f" at line {mark.line + 1}" if mark else ""
        raise ReadError("kubeconfig", f"the kubeconfig {path} is not valid YAML{location}") from None


def _find_proxy_url(cluster: Cluster) -> str | None:
    server = urlsplit(cluster["server"])
    proxy_url = cluster.get("proxy-url")
    if not proxy_url and not is_loopback(server.hostname or "") and urllib.request.getproxies().get(server.scheme):
        # Unlike urllib, requests matches the CIDR ranges of NO_PROXY. Only a site with a proxy pays for its import.
        import requests.utils

        proxy_url = requests.utils.get_environ_proxies(cluster["server"]).get(server.scheme)
    return f"http://{proxy_url}" if proxy_url and "://" not in proxy_url else proxy_url


def _create_pool(server: str, pool_settings: dict[str, Any]) -> urllib3.HTTPConnectionPool:
    try:
        return urllib3.PoolManager(**pool_settings).connection_from_url(server)
    except ValueError:
        raise ReadError("kubeconfig", f"the kubeconfig's server {server} is not a valid URL") from None


def _create_proxy_manager(proxy_url: str, pool_settings: dict[str, Any]) -> urllib3.PoolManager:
    try:
        proxy = urlsplit(proxy_url)
        if proxy.scheme.startswith("socks"):
            from urllib3.contrib.socks import SOCKSProxyManager

            return SOCKSProxyManager(proxy_url, **pool_settings)
        login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}" if proxy.username else None
        return urllib3.ProxyManager(
            proxy_url, proxy_headers=urllib3.make_headers(proxy_basic_auth=login), **pool_settings
        )
    except ImportError:
        raise ReadError("kubeconfig", "a SOCKS proxy requires the Python package PySocks") from None
    except ValueError:  # Its message may quote the proxy's password.
        raise ReadError("kubeconfig", "the proxy's URL (proxy-url or HTTPS_PROXY) is not valid") from None


def _build_connection_error(server: str, error: Exception, connect_timeout: float) -> ReadError:
    cause: BaseException = error
    while nested := cause.__cause__ or next((value for value in cause.args if isinstance(value, Exception)), None):
        cause = nested
    # The read timeout ends after the deadline, so a socket timeout that is still reported is that of TCP or TLS.
    if isinstance(cause, (socket.timeout, urllib3.exceptions.ReadTimeoutError)) or type(cause) is ConnectTimeoutError:
        message = f"the connection to {server} timed out after {connect_timeout:g} s (preflight_connect_timeout)"
        return ReadError("timeout", message)
    detail = to_single_line(getattr(cause, "verify_message", None) or getattr(cause, "strerror", None) or cause)
    # The module of urllib3's CertificateError differs between releases and distributions.
    is_tls_error = isinstance(cause, ssl.SSLError) or type(cause).__name__ == "CertificateError"
    # A dropped connection is an SSLError too, of a class that depends on the Python release.
    if is_tls_error and "EOF" not in str(cause):
        return ReadError("tls", f"TLS with {server} failed: {detail}")
    route = " through its proxy" if isinstance(error, urllib3.exceptions.ProxyError) else ""
    return ReadError("unreachable", f"the connection to {server}{route} failed: {detail}", transient=True)
