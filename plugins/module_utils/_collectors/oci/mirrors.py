"""Lists the endpoints that a node's containerd tries for a registry, in its order."""

from __future__ import annotations

import base64
import os
import posixpath
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from ..._common.schema import Json
from ..._kubernetes.images import DOCKER_HUB
from .endpoint import DOCKER_HUB_API_HOST, Credential, Endpoint, TlsSettings, get_api_host, is_loopback_host
from .node_config import NodeConfig, read_toml_file, translate_config_errors


def list_endpoints(config: NodeConfig, registry_host: str) -> list[Endpoint]:
    """Raise `ReadError(CONFIG_ERROR)` if a file that applies to `registry_host` is unreadable or invalid."""
    with translate_config_errors(config.path):
        if config.hosts_directories:
            endpoints = _read_hosts_directory(config, registry_host)
        else:
            endpoints = _list_inline_endpoints(config, registry_host)
        return [
            replace(
                endpoint,
                node_credential=_parse_credential(_get_host_config(config, endpoint.host).get("auth") or {}),
                rewrites=endpoint.rewrites if config.supports_rewrites else (),
            )
            for endpoint in endpoints
        ]


def _get_host_config(config: NodeConfig, host: str) -> Json:
    configs = config.registry.get("configs") or {}
    names = [host]
    if config.path.suffix == ".yaml":  # k3s expands these when it generates containerd's files.
        names += [DOCKER_HUB, "*"] if host == DOCKER_HUB_API_HOST else ["*"]
    return next((configs[name] for name in names if configs.get(name)), {})


def _parse_credential(auth: Json) -> Credential | None:
    if auth.get("username"):
        return Credential(f"{auth['username']}:{auth.get('password', '')}".encode())
    if identity_token := auth.get("identitytoken") or auth.get("identity_token"):
        return Credential(identity_token=identity_token)
    return Credential(base64.b64decode(auth["auth"], validate=True)) if auth.get("auth") else None


def _parse_rewrites(table: Json) -> tuple[tuple[re.Pattern[str], str], ...]:
    return tuple((re.compile(pattern), str(value)) for pattern, value in (table.get("rewrite") or {}).items())


def _parse_url(url: str) -> Endpoint:
    parts = urlsplit(url if "://" in url else f"https://{url}")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError
    path = posixpath.normpath(parts.path).rstrip("/") if parts.path else ""
    return Endpoint(parts.netloc.rpartition("@")[2], parts.scheme, path)


def _build_origin_endpoint(registry_host: str, tls: TlsSettings) -> Endpoint:
    if is_loopback_host(registry_host):  # containerd verifies no certificate of a loopback registry.
        return Endpoint(registry_host, None, tls=replace(tls, skip_verify=True))
    return Endpoint(get_api_host(registry_host), tls=tls)


def _list_inline_endpoints(config: NodeConfig, registry_host: str) -> list[Endpoint]:
    """Apply the `mirrors` and `configs` tables, which containerd ignores if it has a `config_path`."""

    def get_tls_settings(host: str) -> TlsSettings:
        tls = _get_host_config(config, host).get("tls") or {}
        return TlsSettings(
            (tls["ca_file"],) if tls.get("ca_file") else (),
            (tls["cert_file"], tls.get("key_file")) if tls.get("cert_file") else None,
            tls.get("insecure_skip_verify") is True,
        )

    mirrors = config.registry.get("mirrors") or {}
    mirror = mirrors.get(registry_host, mirrors.get("*")) or {}
    if not isinstance(urls := mirror.get("endpoint") or [], list):
        raise TypeError
    endpoints = [
        replace(
            endpoint,
            scheme=None if "://" not in url and is_loopback_host(endpoint.host) else endpoint.scheme,
            path=endpoint.path or "/v2",
            tls=get_tls_settings(endpoint.host),
            rewrites=_parse_rewrites(mirror),
        )
        for url, endpoint in zip(urls, map(_parse_url, urls))
    ]
    api_host = get_api_host(registry_host)
    if all(endpoint.host != api_host for endpoint in endpoints):
        endpoints.append(_build_origin_endpoint(registry_host, get_tls_settings(api_host)))
    return endpoints


def _read_hosts_directory(config: NodeConfig, registry_host: str) -> list[Endpoint]:
    names = (re.sub(r":([0-9]+)$", r"_\1_", registry_host), registry_host, "_default")
    for directory in (Path(root, name) for root in config.hosts_directories for name in names):
        try:
            file_names = sorted(os.listdir(directory))
        except FileNotFoundError:
            continue
        path = directory / "hosts.toml"
        with translate_config_errors(path):
            document = read_toml_file(path) if path.name in file_names else {}
            if not document or (config.requires_host_table and "host" not in document):
                return [_build_origin_endpoint(registry_host, _find_certificate_files(directory, file_names))]
            # The top-level table configures the last endpoint: `server`, or else the registry itself.
            tables = [*document.get("host", {}).items(), (document.get("server", ""), document)]
            endpoints = (_parse_host_table(url, table, directory, registry_host) for url, table in tables)
            return [endpoint for endpoint in endpoints if endpoint]
    return [_build_origin_endpoint(registry_host, TlsSettings())]


def _find_certificate_files(directory: Path, file_names: list[str]) -> TlsSettings:
    """Apply Docker's layout: `*.crt` are CAs, and `NAME.cert` with `NAME.key` is a client certificate."""
    paths = [directory / name for name in file_names]
    client_certificates = (
        (str(path), str(path.with_suffix(".key")) if path.with_suffix(".key") in paths else None)
        for path in paths
        if path.suffix == ".cert"
    )
    return TlsSettings(tuple(str(path) for path in paths if path.suffix == ".crt"), next(client_certificates, None))


def _to_list(value: object) -> list[str]:
    return value if isinstance(value, list) else [value] if isinstance(value, str) and value else []


def _parse_host_table(url: str, table: Json, directory: Path, registry_host: str) -> Endpoint | None:
    """Return None for a host without the `pull` capability."""
    capabilities = {name.lower() for name in table.get("capabilities") or ("pull", "resolve")}
    if not capabilities <= {"pull", "resolve", "push", "referrers"}:
        raise ValueError
    client_files = [
        str(directory / name) for pair in _to_list(table.get("client"))[:1] for name in _to_list(pair) if name
    ]
    tls = TlsSettings(
        tuple(str(directory / name) for name in _to_list(table.get("ca"))),
        (client_files[0], client_files[-1]) if client_files else None,
        table.get("skip_verify") is True,
    )
    headers = tuple((name, ", ".join(_to_list(value))) for name, value in table.get("header", {}).items())
    if not url:
        return replace(_build_origin_endpoint(registry_host, tls), headers=headers)
    endpoint = _parse_url(url)
    is_api_root = table.get("override_path") is True or endpoint.path.endswith("/v2")
    path = endpoint.path if is_api_root else f"{endpoint.path}/v2"
    endpoint = replace(endpoint, path=path, tls=tls, headers=headers, rewrites=_parse_rewrites(table))
    return replace(endpoint, resolves_tags="resolve" in capabilities) if "pull" in capabilities else None
