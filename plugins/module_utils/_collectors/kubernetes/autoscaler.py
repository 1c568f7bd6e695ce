"""Collects cluster-autoscaler's status: YAML since 1.30, free text before. A site may have no YAML parser."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..._common.schema import get_nested_value
from ..._model.records import PodRecord
from ..base import Collector, CollectorInput, Read, create_read
from .api import ApiClient, build_resource_path

STATUS_MAP_NAME = "cluster-autoscaler-status"
# Managed clusters run the autoscaler outside the cluster, and write its status here.
_DEFAULT_NAMESPACE = "kube-system"


def list_autoscaler_namespaces(pods: Iterable[PodRecord]) -> list[str]:
    """Return the namespaces of the autoscaler's pods. Its Helm chart writes the status in the release's namespace."""
    return sorted(
        {
            pod["namespace"]
            for pod in pods
            if (pod["labels"].get("app.kubernetes.io/name") or pod["labels"].get("app", "")).endswith(
                "cluster-autoscaler"
            )
        }
    )


def find_scalable_groups(status: str) -> list[str]:
    """Return the node groups in `status` whose target size is below their maximum, or whose maximum is not stated."""
    sections = re.split(r"(?im)^nodeGroups:", status, maxsplit=1)
    if len(sections) < 2:
        return ["node groups"]  # The autoscaler is running, and has not listed its groups.
    group_names = []
    for group in re.split(r"(?m)^(?: {0,4}- |(?=  Name:))", sections[1])[1:]:
        name = re.search(r"(?im)^ {0,6}name:\s*(\S+)", group)
        target_size, max_size = (
            re.search(rf"{field}(?:=|: )([0-9]{{1,9}})", group) for field in ("cloudProviderTarget", "maxSize")
        )
        if not max_size or (int(target_size[1]) if target_size else 0) < int(max_size[1]):
            group_names.append(name[1].strip("\"'") if name else "node group")
    return group_names


def _fetch_scalable_groups(api: ApiClient, namespaces: list[str]) -> list[str]:
    group_names = []
    for namespace in namespaces:
        if config_map := api.get_object(build_resource_path("v1", "configmaps", namespace, STATUS_MAP_NAME)):
            group_names += find_scalable_groups(get_nested_value(config_map, "data", "status") or "")
    return group_names


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    namespaces = {_DEFAULT_NAMESPACE, *list_autoscaler_namespaces(inputs.site.snapshot.get("pods", ()))}
    yield create_read("autoscaler", _fetch_scalable_groups, inputs.get_api(), sorted(namespaces))


COLLECTOR = Collector("autoscaler", _plan_reads, depends_on=("pods",))
