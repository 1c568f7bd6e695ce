"""Collects the admission webhooks that can block the creation of pods, and whether their Services have a backend."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ..._common.schema import Json, get_nested_value
from ..._model.health import WEBHOOK_KEYS, WebhookRecord, find_covering_webhooks
from ..._model.snapshot import MissingDataError
from ..base import Collector, CollectorInput, Read, create_read
from .api import ApiClient, build_resource_path


def build_webhook_records(configurations: list[Json]) -> list[WebhookRecord]:
    return [
        {
            "name": webhook["name"],
            "configuration": configuration["metadata"]["name"],
            "service": f"{service['namespace']}/{service['name']}",
            "namespace_selector": webhook.get("namespaceSelector") or {},
            "object_selector": webhook.get("objectSelector") or {},
            "has_match_conditions": bool(webhook.get("matchConditions")),
        }
        for configuration in configurations
        for webhook in configuration.get("webhooks") or ()
        if webhook.get("failurePolicy", "Fail") == "Fail"
        and (service := webhook["clientConfig"].get("service"))
        and any(map(_matches_pod_creation, webhook.get("rules") or ()))
    ]


def _matches_pod_creation(rule: Json) -> bool:
    accepted_values = {
        "operations": {"CREATE", "*"},
        "apiGroups": {"", "*"},
        "apiVersions": {"v1", "*"},
        "resources": {"pods", "pods/*", "*", "*/*"},
    }
    return rule.get("scope") != "Cluster" and all(
        values.intersection(rule.get(field) or ()) for field, values in accepted_values.items()
    )


def _list_webhooks(api: ApiClient, key: str) -> list[WebhookRecord]:
    path = build_resource_path("admissionregistration.k8s.io/v1", f"{key.partition('/')[2]}webhookconfigurations")
    return [record for page in api.iterate_pages(path, None, build_webhook_records) for record in page]


def _has_backend(api: ApiClient, namespace: str, name: str) -> bool:
    path = build_resource_path("discovery.k8s.io/v1", "endpointslices", namespace)
    pages = api.iterate_pages(path, {"labelSelector": f"kubernetes.io/service-name={name}"})
    conditions = [
        endpoint.get("conditions") or {} for page in pages for item in page for endpoint in item.get("endpoints") or ()
    ]
    # kube-proxy falls back to endpoints that are terminating and still serving.
    if any(condition.get("ready", True) or condition.get("serving") for condition in conditions):
        return True
    # A Service of type ExternalName works without endpoints.
    service = None if conditions else api.get_object(build_resource_path("v1", "services", namespace, name))
    return bool(get_nested_value(service, "spec", "type") == "ExternalName")


def _plan_webhooks(inputs: CollectorInput) -> Iterator[Read]:
    for key in WEBHOOK_KEYS:
        yield create_read(key, _list_webhooks, inputs.get_api(), key)


def _plan_endpoints(inputs: CollectorInput) -> Iterator[Read]:
    for key in WEBHOOK_KEYS:
        with suppress(MissingDataError):  # The check reports the read error.
            for webhook, _ in find_covering_webhooks(inputs.site, key):
                service = webhook["service"]
                yield create_read(f"endpoints/{service}", _has_backend, inputs.get_api(), *service.split("/"))


COLLECTORS = (
    Collector("webhooks", _plan_webhooks),
    Collector(
        "endpoints", _plan_endpoints, depends_on=("deployments", "webhooks", "namespace"), replans_after=("pods",)
    ),
)
