"""The types of the records in a snapshot and in parsed manifests. Their keys are part of the stored format.

Python 3.9 has no `NotRequired`, so optional keys are declared in a base class with `total=False`.
"""

from __future__ import annotations

from typing import Any, Optional, TypedDict

from .._common.schema import Json
from .._kubernetes.quantity import Amounts

Labels = dict[str, str]


class _Created(TypedDict, total=False):
    # True if the manifests create the object and the cluster does not have it yet.
    new: bool


class NamedRecord(_Created):
    name: str


class TaintRecord(TypedDict):
    key: str
    value: str
    effect: str


class _OptionalNodeKeys(TypedDict, total=False):
    # Set on a simulated node: the name of the node pool that would create it.
    pool: str
    # Set on a simulated node if its pool limits the number of nodes: how many more the pool may create.
    max_new_nodes: int
    # Derived, and never stored: the extended resources that DRA serves on the node.
    dra_resources: list[str]
    # Snapshots of 0.1.0 lack the following keys. `images` has several names for each image.
    image_count: int
    boot_id: str
    # As in "containerd://2.1.4-k3s1".
    runtime: str
    kubelet_version: str
    # The status of each condition, by its type.
    conditions: dict[str, str]
    # The distributions that the node shows other than by its labels.
    distributions: list[str]
    kernel: str
    declared_features: list[str]
    # Absent if the container runtime does not report its handlers.
    runtime_handlers: list[str]


class NodeRecord(NamedRecord, _OptionalNodeKeys):
    labels: Labels
    cordoned: bool
    ready: bool
    taints: list[TaintRecord]
    capacity: Amounts
    allocatable: Amounts
    platform: str
    images: list[str]


class PullErrorRecord(TypedDict):
    image: str
    reason: str
    message: str


class RestartRecord(TypedDict):
    """Of the container that restarted most often. `since` is the pod's start time."""

    count: int
    since: str
    last_at: str


class _OptionalPodKeys(TypedDict, total=False):
    owner: str
    terminating: bool
    best_effort: bool
    deadline: bool
    priority_class: str
    nominated: str
    # Each host port is [number, protocol, address].
    ports: list[list[Any]]
    sidecar_ports: list[list[Any]]
    claims: list[str]
    pull_errors: list[PullErrorRecord]
    # REGISTRY/OWNER of each image that the node pulled for this running pod, if it has no pull secret.
    secretless_pulls: list[str]
    anti_affinity: list[Json]
    cross_namespace: bool
    runtime_class: str
    # The end of a terminating pod's grace period.
    deleted_at: str
    # A healthy pod has none of the following keys.
    unready: bool
    pending_since: str
    # The reason for which a container waits, or "CrashLoopBackOff" if it has failed again after a restart.
    waiting_reason: str
    restarts: RestartRecord


class PodRecord(NamedRecord, _OptionalPodKeys):
    namespace: str
    node: str
    labels: Labels
    requests: Amounts
    limits: Amounts
    priority: int
    # True if the pod runs indefinitely: it restarts, is not terminating, and belongs to no Job.
    standing: bool


class ImageRecord(TypedDict):
    image: str
    policy: str


class PlacementRecord(TypedDict, total=False):
    """The parts of a pod that restrict the nodes where it can run."""

    node_name: str
    node_selector: Labels
    node_affinity: Json
    tolerations: list[Json]
    runtime_class: str
    gpus: list[str]
    daemon_set: bool


class _OptionalPullKeys(TypedDict, total=False):
    volume_images: list[ImageRecord]
    placement: PlacementRecord


class PullRequirements(_OptionalPullKeys):
    images: list[ImageRecord]
    secrets: list[str]
    account: str


class DeploymentRecord(NamedRecord, PullRequirements):
    namespace: str
    release: str
    settings: dict[str, str]
    selector: Json | None


class _OptionalNamespaceKeys(TypedDict, total=False):
    terminating: bool


class NamespaceRecord(NamedRecord, _OptionalNamespaceKeys):
    labels: Labels


class LimitRangeRecord(NamedRecord):
    limits: list[Json]


class _OptionalQuotaKeys(TypedDict, total=False):
    used: Amounts


class QuotaRecord(NamedRecord, _OptionalQuotaKeys):
    hard: Amounts
    scopes: list[Json]


class ServiceAccountRecord(NamedRecord):
    secrets: list[str]


class _OptionalRuntimeClassKeys(TypedDict, total=False):
    handler: str


class RuntimeClassRecord(NamedRecord, _OptionalRuntimeClassKeys):
    overhead: dict[str, str]
    node_selector: Labels
    tolerations: list[Json]


class PriorityClassRecord(NamedRecord):
    value: int
    default: bool
    preemption: str


class _OptionalStorageClassKeys(TypedDict, total=False):
    provisioner: str


class StorageClassRecord(NamedRecord, _OptionalStorageClassKeys):
    provisions: bool
    waits: bool
    default: bool
    topologies: list[list[Json]]


# The key `class` is a Python keyword, so these two use the functional syntax.
_OptionalClaimKeys = TypedDict(
    "_OptionalClaimKeys",
    {
        "class": Optional[str],
        "volume": str,
        "block": bool,
        "selector": Json,
        "bound": bool,
        "selected_node": str,
        "unusable": bool,
    },
    total=False,
)
_VolumeClassKey = TypedDict("_VolumeClassKey", {"class": str})


class ClaimRecord(NamedRecord, _OptionalClaimKeys):
    modes: list[str]
    size: int


class _OptionalVolumeKeys(TypedDict, total=False):
    claim: str
    block: bool
    spent: bool
    # The directory of a hostPath or local volume.
    path: str


class VolumeRecord(NamedRecord, _VolumeClassKey, _OptionalVolumeKeys):
    labels: Labels
    modes: list[str]
    size: int
    affinity: Json | None


class _OptionalDeviceKeys(TypedDict, total=False):
    node: str
    tainted: bool
    # True if several claims can allocate the device.
    shared: bool
    counter_sets: list[str]


class DeviceRecord(NamedRecord, _OptionalDeviceKeys):
    attributes: dict[str, object]


class DeviceClassRecord(NamedRecord):
    created_at: str
    # Its `extendedResourceName`, or "".
    resource: str
    # CEL expressions.
    selectors: list[str]
    # True if one unit of the resource is a part of a device.
    shares_devices: bool


class ResourceClaimRecord(NamedRecord):
    namespace: str
    # Each allocated device is [driver, pool, name].
    devices: list[list[str]]
    pods: list[str]


class _OptionalResourceSliceKeys(TypedDict, total=False):
    # The number of slices in the pool's generation.
    slice_count: int
    device_details: list[DeviceRecord]


class ResourceSliceRecord(NamedRecord, _OptionalResourceSliceKeys):
    driver: str
    node: str
    pool: str
    generation: int
    devices: int


class NodePoolRecord(NamedRecord):
    labels: Labels
    taints: list[TaintRecord]
    requirements: list[Json]
    limits: Amounts
    used: Amounts


class ContainerRecord(TypedDict):
    """A Docker container that is a Kubernetes node. A `memory` or `cpu` of 0 means unlimited."""

    name: str
    tool: str
    cluster: str
    running: bool
    memory: int
    cpu: int


class EngineRecord(TypedDict):
    memory: int
    cpu: int
    host_memory: int | None
    serves_cluster: bool
    containers: list[ContainerRecord]


class _OptionalProbeKeys(TypedDict, total=False):
    platforms: list[str]
    # The host of the mirror that has the image.
    mirror: str
    # The compressed size of each layer, by the end of its digest. Read only if the inventory host is a node.
    layers: dict[str, int]
    detail: str


class RegistryProbeRecord(_OptionalProbeKeys):
    """Has `platforms` if `result` is "found", otherwise `detail`."""

    result: str


class _OptionalSecretKeys(TypedDict, total=False):
    type: str
    registries: list[str]
    without_credential: list[str]


class SecretRecord(_OptionalSecretKeys):
    """A pull secret without its credentials. `state` is the only key if it is "missing"."""

    state: str


class ConnectionRecord(TypedDict, total=False):
    context: str
    namespace: str | None
    server: str


class ReadErrorRecord(TypedDict):
    kind: str
    message: str


class _SnapshotData(TypedDict, total=False):
    nodes: list[NodeRecord]
    pods: list[PodRecord]
    deployments: list[DeploymentRecord]
    namespaces: list[NamespaceRecord]
    priorityclasses: list[PriorityClassRecord]
    runtimeclasses: list[RuntimeClassRecord]
    storageclasses: list[StorageClassRecord]
    persistentvolumes: list[VolumeRecord]
    resourceslices: list[ResourceSliceRecord]
    deviceclasses: list[DeviceClassRecord]
    resourceclaims: list[ResourceClaimRecord]
    nodepools: list[NodePoolRecord]
    autoscaler: list[str]
    engine: EngineRecord | None
    version: int | None
    patch_version: int | None
    # Seconds by which the API server's clock is ahead of the clock of `taken_at`.
    server_clock_offset: int | None
    # Seconds by which the clock of `taken_at` is ahead of the controller's.
    reader_clock_offset: int


class Snapshot(_SnapshotData):
    """Keys with a path, such as `limitranges/NAMESPACE`, can't be declared: use the functions of snapshot.py."""

    format: int
    taken_at: str
    source: str
    connection: ConnectionRecord
    errors: dict[str, ReadErrorRecord]


class ManifestItem(TypedDict):
    # None means the release's namespace.
    namespace: str | None


class _OptionalWorkloadKeys(TypedDict, total=False):
    # True for a CronJob that upgrades the release or changes its images.
    upgrades_release: bool
    # A rollout sets these two by comparing with the installed release's manifest.
    unchanged: bool
    removed: bool


class WorkloadRecord(ManifestItem, _OptionalWorkloadKeys):
    kind: str
    name: str
    replicas: int | None
    selector: Json | None
    strategy: Json
    template: Json
    # Equal digests mean that an upgrade leaves the workload's pods running.
    digest: str


class ManifestObject(ManifestItem):
    plural: str
    record: NamedRecord


class RuleRecord(TypedDict):
    """An entry of `preflight_rules` without its templates, which stay in Ansible's variables."""

    name: str
    status: str


class AnalyzerOutcomeRecord(TypedDict):
    status: str
    when: str
    message: str
    uri: str


class _OptionalAnalyzerKeys(TypedDict, total=False):
    # Why a chart's analyzer or spec is malformed.
    error: str


class AnalyzerRecord(_OptionalAnalyzerKeys):
    """An analyzer of a Troubleshoot Preflight spec. `name` is its `checkName`."""

    type: str
    name: str
    is_from_chart: bool
    object_name: str
    namespaces: list[str]
    key: str
    filters: Json
    outcomes: list[AnalyzerOutcomeRecord]


class LoadBalancerRecord(ManifestItem):
    name: str
    # Each port is [number, protocol].
    ports: list[list[Any]]


class ObjectUsageRecord(ManifestItem):
    # What the objects of one namespace, except pods and claims, use of a ResourceQuota.
    usage: Amounts


class _OptionalManifestKeys(TypedDict, total=False):
    object_usage: list[ObjectUsageRecord]
    # The Services of type LoadBalancer that name no loadBalancerClass.
    load_balancers: list[LoadBalancerRecord]
    # In a rollout: the analyzers of the chart's Preflight specs.
    analyzers: list[AnalyzerRecord]
    # The client settings of the jobs-manager Deployment. Present only if the manifests have one.
    settings: dict[str, str]


class Manifests(_OptionalManifestKeys):
    workloads: list[WorkloadRecord]
    objects: list[ManifestObject]
    # Raw Secrets, with `name` and `namespace` at the top level. Only pull secrets keep their data.
    secrets: list[Json]
    # Each entry is [apiVersion, kind].
    kinds: list[list[str]]
    defined_kinds: list[list[str]]
