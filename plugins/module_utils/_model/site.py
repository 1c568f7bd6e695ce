"""A snapshot combined with a site's options. Each `get_*` accessor raises MissingDataError if its read failed."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Callable, TypeVar, cast

from .._common.schema import Json
from .._common.text import format_name_list
from .._kubernetes.pod_resources import get_declared_resources, list_containers
from .._kubernetes.versions import Behavior
from .devices import DeviceInventory, build_device_inventory
from .options import Options
from .profiles.base import ClientProfile, InstalledClient
from .profiles.selection import select_profile
from .records import (
    ClaimRecord,
    DeploymentRecord,
    EngineRecord,
    LimitRangeRecord,
    ManifestItem,
    Manifests,
    NamespaceRecord,
    NodeRecord,
    PodRecord,
    PriorityClassRecord,
    QuotaRecord,
    RegistryProbeRecord,
    RuntimeClassRecord,
    ServiceAccountRecord,
    Snapshot,
    StorageClassRecord,
    VolumeRecord,
)
from .snapshot import MissingDataError, get_required_data, get_version

T = TypeVar("T")
_EMPTY_MANIFESTS: Manifests = {"workloads": [], "objects": [], "secrets": [], "kinds": [], "defined_kinds": []}


class Site:
    def __init__(self, snapshot: Snapshot, options: Options) -> None:
        self.snapshot = snapshot
        self.options = options
        self.chart = options.manifests or _EMPTY_MANIFESTS
        self._cache: dict[object, Any] = {}

    def get_required_data(self, key: str) -> Any:
        return get_required_data(self.snapshot, key)

    def get_nodes(self) -> list[NodeRecord]:
        """Return the nodes, with the DRA devices that serve extended resources as allocatable."""
        nodes: list[NodeRecord] = self.get_required_data("nodes")
        return self.get_cached(_list_nodes_with_devices) if self.devices.capacity else nodes

    def get_pods(self) -> list[PodRecord]:
        """Return the pods, with the DRA devices that they hold as requests."""
        pods: list[PodRecord] = self.get_required_data("pods")
        return self.get_cached(_list_pods_with_devices) if self.devices.usage else pods

    def get_deployments(self) -> list[DeploymentRecord]:
        return cast("list[DeploymentRecord]", self.get_required_data("deployments"))

    def get_engine(self) -> EngineRecord | None:
        return cast("EngineRecord | None", self.get_required_data("engine"))

    def get_served_kinds(self, api_version: str) -> list[str]:
        return cast("list[str]", self.get_required_data(f"apis/{api_version}"))

    def get_registry_probe(self, key: str) -> RegistryProbeRecord | None:
        """Return None if the snapshot has no probe under `key`."""
        return cast("RegistryProbeRecord | None", self.snapshot.get(key))

    def get_namespaces(self) -> dict[str, NamespaceRecord]:
        return self.get_records_by_name("namespaces")

    def get_limit_ranges(self, namespace: str) -> dict[str, LimitRangeRecord]:
        return self.get_records_by_name("limitranges", namespace)

    def get_quotas(self, namespace: str) -> dict[str, QuotaRecord]:
        return self.get_records_by_name("resourcequotas", namespace)

    def get_service_accounts(self, namespace: str) -> dict[str, ServiceAccountRecord]:
        return self.get_records_by_name("serviceaccounts", namespace)

    def get_claims(self, namespace: str) -> dict[str, ClaimRecord]:
        return self.get_records_by_name("persistentvolumeclaims", namespace)

    def get_volumes(self) -> dict[str, VolumeRecord]:
        return self.get_records_by_name("persistentvolumes")

    def get_storage_classes(self) -> dict[str, StorageClassRecord]:
        return self.get_records_by_name("storageclasses")

    def get_runtime_classes(self) -> dict[str, RuntimeClassRecord]:
        return self.get_records_by_name("runtimeclasses")

    def get_priority_classes(self) -> dict[str, PriorityClassRecord]:
        return self.get_records_by_name("priorityclasses")

    def get_cached(self, derive: Callable[[Site], T]) -> T:
        """Return `derive(self)`, which is computed once for all checks."""
        if derive not in self._cache:
            self._cache[derive] = derive(self)
        result: T = self._cache[derive]
        return result

    def get_records_by_name(self, plural: str, namespace: str | None = None) -> dict[str, Any]:
        """Return the records of `plural` by name, as they will be after the manifests are applied."""
        key = f"{plural}/{namespace}" if namespace else plural
        if key not in self._cache:
            records = {record["name"]: record for record in self.get_required_data(key)}
            for item in self.chart["objects"]:
                if item["plural"] == plural and (not namespace or self.get_namespace(item) == namespace):
                    name = item["record"]["name"]
                    records[name] = {**records.get(name, {"new": True}), **item["record"]}
            self._cache[key] = records
        return cast("dict[str, Any]", self._cache[key])

    def get_namespace(self, item: ManifestItem | Json) -> str:
        return item.get("namespace") or self.namespace

    @cached_property
    def profile(self) -> ClientProfile:
        return select_profile(self.options, self.chart, self.snapshot.get("deployments", []))

    @property
    def client(self) -> InstalledClient | None:
        """The installed client, if exactly one matches the options. Always None under the generic profile."""
        return self.profile.client

    def get_required_client(self) -> InstalledClient | None:
        """Return `client`. Raise MissingDataError if the Deployments were not read, or several clients match."""
        self.get_deployments()
        clients = self.profile.clients
        if len(clients) > 1:
            names = format_name_list(f"{client.namespace}/{client.release}" for client in clients)
            raise MissingDataError("several_clients", f"The cluster has {len(clients)} clients: {names}.")
        return self.client

    @cached_property
    def namespace(self) -> str:
        client_namespace = self.client.namespace if self.client else None
        return self.options.namespace or client_namespace or self.snapshot["connection"].get("namespace") or "default"

    @cached_property
    def job_namespace(self) -> str:
        return self.get_namespace(self.options.pod["metadata"]) if self.options.pod else self.namespace

    @cached_property
    def templates(self) -> list[tuple[str, Json]]:
        """The namespace and spec of each pod that the options describe."""
        workloads = [workload for workload in self.chart["workloads"] if not workload.get("removed")]
        templates = [(self.get_namespace(workload), workload["template"]["spec"]) for workload in workloads]
        return templates + ([(self.job_namespace, self.options.pod["spec"])] if self.options.pod else [])

    def has_behavior(self, behavior: Behavior) -> bool:
        return behavior.applies_to(get_version(self.snapshot))

    @cached_property
    def extended_resources(self) -> frozenset[str]:
        """The extended resources that the options name. Those of an installed client's job are not included."""
        containers = [container for _, spec in self.templates for container in list_containers(spec)]
        sizes = [get_declared_resources(container, "limits") for container in containers]
        sizes += [self.options.requests or {}, self.options.gpu_requests or {}]
        return frozenset(name for size in sizes for name in size if "/" in name)

    @cached_property
    def devices(self) -> DeviceInventory:
        return build_device_inventory(self.snapshot, self.extended_resources)


def _list_nodes_with_devices(site: Site) -> list[NodeRecord]:
    return list(map(site.devices.apply_to_node, site.snapshot["nodes"]))


def _list_pods_with_devices(site: Site) -> list[PodRecord]:
    return list(map(site.devices.apply_to_pod, site.snapshot["pods"]))
