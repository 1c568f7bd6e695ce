"""Runs a kubeconfig's exec credential plugin, once and within the deadline."""

from __future__ import annotations

import base64
import json

from ..._common.errors import InputError, ReadError
from ..._common.schema import drop_empty_values, require_fields, validate_string
from ..._common.text import to_single_line
from ..context import ReadContext
from .credentials import load_pem
from .kubeconfig import KubeContext, User
from .kuberc import validate_plugin_command

_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
_STATIC_CREDENTIAL_FIELDS = ("token", "tokenFile", "client-key", "client-key-data")
_PEM_FIELDS = {"client-certificate-data": "clientCertificateData", "client-key-data": "clientKeyData"}
_MIN_SECRET_LENGTH = 8
_validate_exec_credential = require_fields(
    {"status": require_fields(dict.fromkeys(("token", *_PEM_FIELDS.values()), validate_string))}, "status"
)


def uses_plugin(kube_context: KubeContext) -> bool:
    """Return whether the plugin supplies the credential. As in kubectl, a static credential takes precedence."""
    return "exec" in kube_context.user and kube_context.user.keys().isdisjoint(_STATIC_CREDENTIAL_FIELDS)


def run_credential_plugin(kube_context: KubeContext, context: ReadContext) -> User:
    """Return the user of `kube_context`, with `exec` replaced by the credential that the plugin prints."""
    plugin = kube_context.user["exec"]
    validate_plugin_command(plugin["command"])
    description = f"the kubeconfig's credential plugin {plugin['command']}"
    environment = {entry["name"]: entry.get("value", "") for entry in plugin.get("env", ())}
    arguments = plugin.get("args", [])
    exec_info = {"KUBERNETES_EXEC_INFO": _build_exec_info(kube_context)}
    try:
        result = context.run_program([plugin["command"], *arguments], {**environment, **exec_info})
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "its arguments or environment are not valid")
        raise ReadError("kubeconfig", f"{description} can't be run: {cause}") from None
    except ReadError as error:
        raise ReadError(error.kind, f"{description} {error}") from None
    if result.return_code:
        stderr = result.stderr
        # A variable or an argument may contain a client secret, and a usage message repeats it.
        for value in (*environment.values(), *(argument.split("=", 1)[-1] for argument in arguments)):
            stderr = stderr.replace(value, "********") if len(value) >= _MIN_SECRET_LENGTH else stderr
        detail = to_single_line(stderr) or "its stderr is empty"
        raise ReadError("unauthorized", f"{description} exited with {result.return_code}: {detail}")
    credential = _parse_exec_credential(result.stdout)
    if not credential:
        raise ReadError("unauthorized", f"{description} printed no credential")
    return {**{key: value for key, value in kube_context.user.items() if key != "exec"}, **credential}


def _parse_exec_credential(stdout: bytes) -> dict[str, str]:
    try:
        status = _validate_exec_credential(json.loads(stdout), "")["status"]
        pems = {field: base64.b64encode(status.get(key, "").encode()).decode() for field, key in _PEM_FIELDS.items()}
    except (InputError, RecursionError, ValueError):
        return {}
    return drop_empty_values(token=status.get("token"), **pems)


def _build_exec_info(kube_context: KubeContext) -> str:
    plugin, spec = kube_context.user["exec"], dict[str, object](interactive=False)
    if plugin.get("provideClusterInfo"):
        cluster = {field: kube_context.cluster[field] for field in _CLUSTER_FIELDS if field in kube_context.cluster}
        if authority := load_pem(kube_context.cluster, "certificate-authority"):
            cluster["certificate-authority-data"] = base64.b64encode(authority).decode()
        for extension in kube_context.cluster.get("extensions") or ():
            if extension.get("name") == "client.authentication.k8s.io/exec":
                cluster["config"] = extension.get("extension")
        spec["cluster"] = cluster
    return json.dumps({"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}, default=str)
