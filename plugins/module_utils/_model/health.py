"""The records of the cluster_health check, and the selection that its collectors and the check share."""

from __future__ import annotations

from typing import NamedTuple, TypedDict, cast

from .._common.schema import Json
from .._kubernetes.selectors import matches_label_selector
from .profiles.base import RELEASE_LABEL
from .records import Labels, NamespaceRecord, PodRecord
from .site import Site

WEBHOOK_KEYS = ("webhooks/mutating", "webhooks/validating")


class WebhookRecord(TypedDict):
    """A webhook that fails closed, is called for the creation of pods, and is served by a Service."""

    name: str
    configuration: str
    # NAMESPACE/NAME
    service: str
    namespace_selector: Json
    object_selector: Json
    has_match_conditions: bool


class UnboundClaimRecord(TypedDict):
    name: str
    phase: str
    # True if its class binds it only once a pod uses it, and no pod has been scheduled with it.
    waits_for_pod: bool


class ApiServiceRecord(TypedDict):
    """An aggregated API that is not available."""

    name: str
    reason: str


class CertificateRecord(TypedDict):
    not_before: str
    not_after: str


class CoveringWebhook(NamedTuple):
    record: WebhookRecord
    namespace: str


def list_client_namespaces(site: Site) -> list[str]:
    return list(dict.fromkeys((site.namespace, site.job_namespace)))


def get_namespace_record(site: Site, name: str) -> NamespaceRecord | None:
    """Return None if the namespace does not exist. Raise MissingDataError if it was not read."""
    records: list[NamespaceRecord] = site.get_required_data(f"namespace/{name}")
    return records[0] if records else None


def list_client_pods(site: Site) -> list[PodRecord]:
    """Return the pods of the installed client, or of the release that the options name."""
    release = site.options.release
    return [
        pod
        for pod in site.snapshot.get("pods", ())
        if site.profile.is_client_pod(pod)
        or (release and pod["namespace"] == site.namespace and pod["labels"].get(RELEASE_LABEL) == release)
    ]


def find_covering_webhooks(site: Site, key: str) -> list[CoveringWebhook]:
    """Return the webhooks under `key` whose selectors match a pod of the client or its job."""
    webhooks = cast("list[WebhookRecord]", site.get_required_data(key))
    covering = []
    for namespace in list_client_namespaces(site) if webhooks else ():
        record = get_namespace_record(site, namespace)
        # A namespace that Helm creates gets both of these labels.
        labels = record["labels"] if record else {"kubernetes.io/metadata.name": namespace, "name": namespace}
        pod_labels = _list_pod_labels(site, namespace)
        covering += [
            CoveringWebhook(webhook, namespace)
            for webhook in webhooks
            if matches_label_selector(webhook["namespace_selector"], labels)
            and any(matches_label_selector(webhook["object_selector"], item) for item in pod_labels)
        ]
    return covering


def _list_pod_labels(site: Site, namespace: str) -> list[Labels]:
    workloads = [item for item in site.chart["workloads"] if not item.get("removed")]
    templates = [item["template"] for item in workloads if site.get_namespace(item) == namespace]
    templates += [site.options.pod] if site.options.pod and site.job_namespace == namespace else []
    labels = [template["metadata"].get("labels", {}) for template in templates]
    labels += [pod["labels"] for pod in site.get_cached(list_client_pods) if pod["namespace"] == namespace]
    return labels or [{}]
