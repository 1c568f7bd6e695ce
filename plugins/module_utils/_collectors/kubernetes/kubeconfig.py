"""Finds a site's kubeconfig, and selects one context from it as kubectl does."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ..._common.errors import InputError, ReadError, format_suggestion
from ..._common.schema import (
    Json,
    require_fields,
    require_list_of,
    require_map_of,
    validate_boolean,
    validate_mapping,
    validate_string,
)
from ..._common.text import format_name_list
from ..._model.options import Options
from ..context import ReadContext

_DEFAULT_PATHS = ("~/.kube/config", "/etc/rancher/k3s/k3s.yaml", "/etc/rancher/rke2/rke2.yaml")
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_validate_exec_plugin = require_fields(
    {
        **dict.fromkeys(("apiVersion", "command"), validate_string),
        "args": require_list_of(validate_string),
        "env": require_list_of(require_fields({"name": validate_string, "value": validate_string}, "name")),
        "provideClusterInfo": validate_boolean,
    },
    "command",
)
_SECTION_VALIDATORS = {
    "cluster": require_fields(
        {
            **dict.fromkeys(("server", "tls-server-name", "proxy-url"), validate_string),
            **dict.fromkeys(("certificate-authority", "certificate-authority-data"), validate_string),
            "insecure-skip-tls-verify": validate_boolean,
            "extensions": require_list_of(validate_mapping),
        }
    ),
    "context": require_fields(dict.fromkeys(("cluster", "user", "namespace"), validate_string)),
    "user": require_fields(
        {
            **dict.fromkeys(("token", "tokenFile", "username", "password", "as", "as-uid"), validate_string),
            **dict.fromkeys(
                ("client-certificate", "client-certificate-data", "client-key", "client-key-data"), validate_string
            ),
            "as-groups": require_list_of(validate_string),
            "as-user-extra": require_map_of(require_list_of(validate_string)),
            "exec": _validate_exec_plugin,
            "auth-provider": require_fields({"config": require_map_of(validate_string)}),
        }
    ),
}
_validate_kubeconfig = require_fields(
    {
        "current-context": validate_string,
        **{
            f"{name}s": require_list_of(require_fields({"name": validate_string, name: validator}, "name"))
            for name, validator in _SECTION_VALIDATORS.items()
        },
    }
)


# The `cluster` and `user` entries of a kubeconfig, validated, without their empty fields.
Cluster = Json
User = Json


@dataclass(frozen=True)
class KubeContext:
    name: str
    namespace: str | None
    cluster: Cluster = field(repr=False)
    user_name: str
    user: User = field(repr=False)


def find_kubeconfig_files(options: Options) -> list[str]:
    """Return [] if `options.kubeconfig` is a dictionary, or if no file is named and none is at a default path."""
    if isinstance(options.kubeconfig, dict):
        return []
    path_list = options.kubeconfig or os.environ.get("KUBECONFIG")
    candidates = path_list.split(os.pathsep) if path_list else _DEFAULT_PATHS
    paths = [os.path.abspath(os.path.expanduser(path)) for path in candidates if path]
    existing_paths = [path for path in paths if os.path.exists(path)]
    if path_list and not existing_paths:
        raise ReadError("kubeconfig", f"the kubeconfig {path_list} does not exist, or this user can't access it")
    return existing_paths if path_list else existing_paths[:1]


def build_no_kubeconfig_error() -> ReadError:
    return ReadError("kubeconfig", f"no kubeconfig is named, and there is none at {', '.join(_DEFAULT_PATHS)}")


def build_kubeconfig_environment(options: Options, context: ReadContext) -> dict[str, str]:
    """Return the environment variables that make kubectl and Helm use the site's kubeconfig."""
    if isinstance(options.kubeconfig, dict):
        return {"KUBECONFIG": context.write_private_file(json.dumps(options.kubeconfig).encode())}
    paths = find_kubeconfig_files(options)
    return {"KUBECONFIG": os.pathsep.join(paths)} if paths else {}


def select_context(kubeconfigs: list[tuple[object, str]], context_name: str | None) -> KubeContext:
    """Merge `kubeconfigs`, which are (document, path). The first to define a name or the current context wins."""
    merged: dict[str, dict[str, Json]] = {section: {} for section in _SECTION_VALIDATORS}
    for document, path in kubeconfigs:
        try:
            kubeconfig = _validate_kubeconfig(document or {}, "")
        except InputError as error:
            raise ReadError("kubeconfig", f"the kubeconfig {path} is invalid: {error}") from None
        context_name = context_name or kubeconfig.get("current-context")
        for section, entries in merged.items():
            for entry in kubeconfig.get(f"{section}s", ()):
                entries.setdefault(entry["name"], _resolve_paths(entry.get(section, {}), Path(path).parent))
    if not context_name:
        problem = "has no current context" if merged["context"] else "is empty, or defines no context"
        raise ReadError("kubeconfig", f"the kubeconfig {problem}")

    def get_entry(section: str, name: str) -> Json:
        if name not in merged[section]:
            hint = (
                format_suggestion(name, merged[section])
                or f" It has {format_name_list(map(repr, merged[section])) or 'none'}."
            )
            raise ReadError("kubeconfig", f"the kubeconfig has no {section} {name!r}.{hint}")
        return merged[section][name]

    context = get_entry("context", context_name)
    cluster = get_entry("cluster", context.get("cluster", ""))
    cluster = {**cluster, "server": _normalize_server_url(cluster.get("server", ""), context_name)}
    user_name = context.get("user", "")
    # As in kubectl, no credential is sent without TLS.
    user = get_entry("user", user_name) if user_name and cluster["server"].startswith("https://") else {}
    return KubeContext(context_name, context.get("namespace"), cluster, user_name, user)


def _normalize_server_url(server: str, context_name: str) -> str:
    """Return `server` without its userinfo. The error does not quote `server`, which may contain a password."""
    with suppress(ValueError):
        url = urlsplit(server.strip() if "://" in server else f"https://{server.strip()}")
        host = url.netloc.rpartition("@")[2]
        has_misplaced_userinfo = "@" in url.path + url.query + url.fragment
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not has_misplaced_userinfo:
            return f"{url.scheme}://{host}{url.path.rstrip('/')}"
    raise ReadError("kubeconfig", f"the server of context {context_name!r} is not an address such as https://host:6443")


def _resolve_paths(entry: Json, base_directory: Path) -> Json:
    entry = {
        key: str(base_directory / value) if key in _PATH_FIELDS else value for key, value in entry.items() if value
    }
    if "exec" in entry and os.sep in entry["exec"]["command"]:
        entry["exec"] = {**entry["exec"], "command": os.path.join(base_directory, entry["exec"]["command"])}
    return entry
