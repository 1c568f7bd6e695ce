"""Converts the DRA devices that serve extended resources into node allocatable and pod requests.

The scheduler uses DRA for an extended resource on each node whose allocatable lacks it, if a DeviceClass has its name.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .._kubernetes.device_selectors import matches_device
from .._kubernetes.quantity import Amounts
from .._kubernetes.versions import DRA_EXTENDED_RESOURCES
from .records import DeviceClassRecord, DeviceRecord, NodeRecord, PodRecord, ResourceSliceRecord, Snapshot
from .snapshot import MissingDataError, get_required_data, get_version

IMPLICIT_RESOURCE_PREFIX = "deviceclass.resource.kubernetes.io/"
# Preemption does not release a claim's devices for the preemptor, so their pod counts as having this priority.
_MAX_PRIORITY = 2**31 - 1
# A device's driver, pool and name. A counter set is identified in the same way.
_DeviceKey = tuple[str, str, str]


class _Device(NamedTuple):
    driver: str
    pool: str
    node: str
    record: DeviceRecord

    def list_counter_sets(self) -> list[_DeviceKey]:
        return [(self.driver, self.pool, name) for name in self.record.get("counter_sets", ())]


@dataclass
class DeviceInventory:
    # By node name, the devices of each resource. Those that a claim holds without a pod are not allocatable.
    capacity: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    allocatable: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # By (namespace, pod name).
    usage: dict[tuple[str, str], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # By resource name, or under "" for any resource: why there may be more devices.
    errors: dict[str, MissingDataError] = field(default_factory=dict)

    def apply_to_node(self, node: NodeRecord) -> NodeRecord:
        if node["name"] not in self.capacity:
            return node
        capacity, allocatable = self.capacity[node["name"]], self.allocatable[node["name"]]
        return {
            **node,
            "capacity": {**node["capacity"], **capacity},
            "allocatable": {**node["allocatable"], **allocatable},
            "dra_resources": sorted(capacity),
        }

    def apply_to_pod(self, pod: PodRecord) -> PodRecord:
        if not (usage := self.usage.get((pod["namespace"], pod["name"]))):
            return pod
        # The claim that the scheduler creates for an extended resource holds what the pod already requests.
        return {**pod, "requests": dict(Counter(pod["requests"]) | usage), "priority": _MAX_PRIORITY}

    def list_errors(self, requests: Amounts) -> list[MissingDataError]:
        names = [name for name, units in requests.items() if units and "/" in name]
        return [error for name in names if (error := self.errors.get(name) or self.errors.get(""))]


def select_classes_by_resource(snapshot: Snapshot, requested: frozenset[str]) -> dict[str, DeviceClassRecord]:
    """Of the classes that name one resource, the newest wins, and then the first by name."""
    classes = sorted(snapshot.get("deviceclasses", ()), key=lambda record: record["name"], reverse=True)
    classes.sort(key=lambda record: record["created_at"])
    selected = {record["resource"]: record for record in classes if record["resource"]}
    if selected or DRA_EXTENDED_RESOURCES.applies_to(get_version(snapshot)):
        implicit = {IMPLICIT_RESOURCE_PREFIX + record["name"]: record for record in classes}
        selected.update({name: record for name, record in implicit.items() if name in requested})
    return selected


def build_device_inventory(snapshot: Snapshot, requested: frozenset[str]) -> DeviceInventory:
    """`requested` are the resource names in use. Only those are considered among the classes' implicit names."""
    inventory = DeviceInventory()
    classes = select_classes_by_resource(snapshot, requested)
    if not classes and not DRA_EXTENDED_RESOURCES.applies_to(get_version(snapshot)):
        return inventory
    try:
        slices = list_current_slices(get_required_data(snapshot, "resourceslices"))
        if not any(record["devices"] for record in slices):
            return inventory
        get_required_data(snapshot, "deviceclasses")
        if classes:
            get_required_data(snapshot, "resourceclaims")
    except MissingDataError as error:
        inventory.errors = dict.fromkeys(classes or [""], error)
        return inventory
    devices = list(_iterate_devices(slices))
    holders = _find_holders(snapshot, devices) if classes else {}
    for resource, device_class in classes.items():
        _add_devices(inventory, snapshot, resource, device_class, devices, holders)
    return inventory


def list_current_slices(slices: list[ResourceSliceRecord]) -> list[ResourceSliceRecord]:
    """Return the slices of each pool's latest generation, unless that generation is incomplete."""
    slices_by_pool: dict[tuple[str, str], list[ResourceSliceRecord]] = defaultdict(list)
    for record in slices:
        slices_by_pool[record["driver"], record["pool"]].append(record)
    current_slices = []
    for pool_slices in slices_by_pool.values():
        generation = max(record["generation"] for record in pool_slices)
        latest = [record for record in pool_slices if record["generation"] == generation]
        current_slices += latest if len(latest) >= latest[0].get("slice_count", 1) else []
    return current_slices


def _iterate_devices(slices: list[ResourceSliceRecord]) -> Iterator[_Device]:
    for record in slices:
        for device in record.get("device_details", ()):
            yield _Device(record["driver"], record["pool"], device.get("node") or record["node"], device)


def _find_holders(snapshot: Snapshot, devices: list[_Device]) -> dict[_DeviceKey, PodRecord | None]:
    """Return, for each allocated device, the pod that holds it longest. None if its claim has no unfinished pod."""
    pods = {(pod["namespace"], pod["name"]): pod for pod in snapshot.get("pods", ()) if pod["node"]}
    holders: dict[_DeviceKey, PodRecord | None] = {}
    for claim in snapshot["resourceclaims"]:
        consumers = [pod for name in claim["pods"] if (pod := pods.get((claim["namespace"], name)))]
        holder = max(consumers, key=lambda pod: pod["standing"], default=None)
        for driver, pool, name in claim["devices"]:
            holders[driver, pool, name] = holder
    # An allocated partition, such as a MIG instance, also blocks the whole device, which consumes the same counters.
    holders_by_counter_set = {
        counter_set: holders[key]
        for device in devices
        if (key := (device.driver, device.pool, device.record["name"])) in holders
        for counter_set in device.list_counter_sets()
    }
    for device in devices:
        for counter_set in holders_by_counter_set.keys() & device.list_counter_sets():
            holders.setdefault((device.driver, device.pool, device.record["name"]), holders_by_counter_set[counter_set])
    return holders


def _add_devices(
    inventory: DeviceInventory,
    snapshot: Snapshot,
    resource: str,
    device_class: DeviceClassRecord,
    devices: list[_Device],
    holders: dict[_DeviceKey, PodRecord | None],
) -> None:
    plugin_nodes = {node["name"] for node in snapshot.get("nodes", ()) if node["allocatable"].get(resource)}
    used_counter_sets: set[_DeviceKey] = set()
    for device in devices:
        is_match = matches_device(device_class["selectors"], device.driver, device.record["attributes"])
        if is_match is False or device.node in plugin_nodes:
            continue
        is_shared = device.record.get("shared") or not used_counter_sets.isdisjoint(device.list_counter_sets())
        if is_match is None or is_shared or device_class["shares_devices"] or not device.node:
            cause = "has a selector" if is_match is None else "selects shared or network-attached devices"
            message = f"DeviceClass {device_class['name']} serves {resource}, and {cause} that this check can't count."
            inventory.errors[resource] = MissingDataError("devices_not_modelled", message)
            continue
        used_counter_sets.update(device.list_counter_sets())
        key = device.driver, device.pool, device.record["name"]
        holder = holders.get(key)
        inventory.capacity[device.node][resource] += 1
        inventory.allocatable[device.node][resource] += bool(
            holder or not (key in holders or "tainted" in device.record)
        )
        if holder:
            inventory.usage[holder["namespace"], holder["name"]][resource] += 1
