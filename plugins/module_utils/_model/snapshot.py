"""A snapshot: one compact, secret-free record of a site.

Each read has a key, such as `nodes`, `limitranges/NAMESPACE` or `secrets/NAMESPACE/NAME`. Its result is stored under
that key, and its read error under the same key in `errors`. A key that is in neither was not requested.
"""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any, cast

from .._common.schema import Json
from .._kubernetes.versions import Version
from .finding import Outcome, Status
from .records import Snapshot

FORMAT = 1
ALL_KEYS = "*"

_OPTIONAL_ERROR_KINDS = ("forbidden", "not_recorded")
# A failed read of one of these makes only its own check `unknown`.
_ADVISORY_KEYS = (
    *("engine", "host", "kubelets", "datadirectories", "egress", "objects"),
    *("webhooks", "endpoints", "namespace", "unboundclaims", "leases", "apiservices", "certificates"),
)
_KEY_DESCRIPTIONS = {
    "version": "the version",
    "autoscaler": "the autoscaler's status",
    "engine": "the Docker engine",
    "host": "the host's disks and memory",
    "datadirectories": "the client's data directory",
}
# For a key with a path.
_KEY_TEMPLATES = {
    "secrets": "secret {}",
    "apis": "the kinds of {}",
    "webhooks": "{}webhookconfigurations",
    "endpoints": "the endpointslices of Service {}",
    "namespace": "namespace {}",
    "unboundclaims": "persistentvolumeclaims in {}",
    "egress": "the probe of {}",
    "kubelets": "the kubelet's summary of {}",
}
READ_ERROR_REMEDIES = {
    "engine_unreachable": "Check that `docker info` works for this user, or set preflight_docker_host.",
    "host_unreadable": "Check that `df` responds on the node. A stale network mount blocks it.",
    "forbidden": "Grant that read to these credentials. The collection's examples/rbac.yaml has all that is needed.",
    "unauthorized": "Renew the kubeconfig's credentials, then try `kubectl get nodes` with it.",
    "kubeconfig": "Correct preflight_kubeconfig and preflight_context, then try `kubectl get nodes` with them.",
    "tls": "Fetch a fresh kubeconfig from the cluster, and check the site's clock and the server's certificate.",
    "timeout": "Check the link to the API server, or raise preflight_timeout.",
    "unreachable": "Check that the API server is running, and that the kubeconfig's address reaches it.",
    "throttled": "Check again when the API server is less busy, or raise preflight_timeout.",
    "server_error": "Look at the API server's health with `kubectl get --raw '/readyz?verbose'`, and at its log.",
    "bad_response": "Check that the kubeconfig's address is the API server's, and look at any proxy on the way.",
    "host_unreachable": "Check that the site is up, with `ansible -m ping`.",
    "no_client_program": "Install kubectl at the site, or the Python package: `pip install kubernetes`.",
    "not_recorded": "Save the snapshot again with these variables set, or add that kind to the dump.",
    "site_python": "Install Python 3.9 or later at the site, or set ansible_python_interpreter.",
    "bad_file": "Save the file again, with preflight_snapshot_dir or `kubectl get nodes,pods,deployments -A -o json`.",
    "not_surveyed": "Run the survey on this site before the gate, in the same run.",
    "missing_slice": "Run the slice that holds this site, and name its report in preflight_reports.",
    "stale_slice": "Run the slice that holds this site again, or raise preflight_max_report_age.",
    "internal_error": "Report this as a bug of edge.preflight, with a snapshot of the site.",
    "bad_variable": "Correct the variable for this site.",
    "bad_client_setting": "Correct that value of the client's release. preflight_gpu_requests overrides a GPU setting.",
    "several_clients": "Set preflight_namespace, and preflight_release if the clients share a namespace.",
    "unnamed_cluster": "Set preflight_kubeconfig or preflight_context for this site.",
    "devices_not_modelled": "Start one such pod at the site to verify that it is scheduled, then waive this reason.",
    "too_large": "See the limits in the collection's docs/connections.md.",
}
_DEFAULT_REMEDY = (
    "Run the check again. If the error persists, try `kubectl get nodes` at the site, and look at any proxy on the way."
)


def create_snapshot(source: str) -> Snapshot:
    return {"format": FORMAT, "taken_at": format_timestamp(), "source": source, "connection": {}, "errors": {}}


def create_failed_snapshot(kind: str, message: str) -> Snapshot:
    return {**create_snapshot("none"), "errors": {ALL_KEYS: {"kind": kind, "message": message}}}


def format_timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(timezone.utc) if seconds is None else datetime.fromtimestamp(seconds, timezone.utc)
    return moment.isoformat(timespec="seconds")


def get_age_seconds(timestamp: str) -> float:
    return (datetime.now(timezone.utc) - datetime.fromisoformat(timestamp)).total_seconds()


class MissingDataError(Exception):
    """A check requires data that the snapshot does not have. `kind` becomes the finding's reason."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind

    def to_outcome(self) -> Outcome:
        return Outcome(Status.UNKNOWN, self.kind, str(self), READ_ERROR_REMEDIES.get(self.kind, _DEFAULT_REMEDY))


def set_data(snapshot: Snapshot, key: str, data: object) -> None:
    cast(Json, snapshot)[key] = data


def get_required_data(snapshot: Snapshot, key: str) -> Any:
    """Return the data under `key`. Raise MissingDataError if its read failed or was not requested."""
    if key in snapshot:
        return cast(Json, snapshot)[key]
    errors = snapshot["errors"]
    error = errors.get(key) or errors.get(ALL_KEYS)
    if error is None:
        raise MissingDataError("not_recorded", f"The saved file does not record {describe_key(key)}.")
    raise MissingDataError(error["kind"], error["message"])


def get_version(snapshot: Snapshot) -> Version:
    return Version(snapshot.get("version"), snapshot.get("patch_version"))


def describe_key(key: str) -> str:
    plural, _, path = key.partition("/")
    if plural == "objects":
        return " ".join(path.replace("/", " ", 1).strip("/").replace(" /", " ").split())
    if path and plural in _KEY_TEMPLATES:
        return _KEY_TEMPLATES[plural].format(path)
    return f"{plural} in {path}" if path else _KEY_DESCRIPTIONS.get(key, key)


def list_blocking_errors(snapshot: Snapshot) -> list[MissingDataError]:
    """Return the read errors that make a site unverified: all but advisory reads, and denied optional reads."""
    return [
        MissingDataError(error["kind"], error["message"])
        for key, error in sorted(snapshot["errors"].items(), key=lambda item: item[0] != "nodes")
        if key.partition("/")[0] not in _ADVISORY_KEYS
        and (
            error["kind"] not in _OPTIONAL_ERROR_KINDS
            or key.partition("/")[0] in (ALL_KEYS, "nodes", "pods", "deployments", "secrets")
        )
    ]
