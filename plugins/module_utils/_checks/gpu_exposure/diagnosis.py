"""Determines why no usable node advertises the job's GPUs, with a remedy for each vendor."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..._common.text import format_name_list
from ..._kubernetes.quantity import Amounts, describe_size
from ..._kubernetes.resources import filter_gpus
from ..._model.devices import list_current_slices
from ..._model.finding import Outcome, Status
from ..._model.records import NodeRecord
from ..._model.site import Site
from ..._simulation.scheduler.explain import format_remedy
from ..._simulation.scheduler.filters.base import Refusal
from .reasons import GpuReason


class _Vendor(NamedTuple):
    domain: str
    hardware_label: str
    plugin: str
    health_command: str


# Node Feature Discovery names a PCI device by vendor, with or without its class. Intel's needs the display class.
_NFD = r"feature\.node\.kubernetes\.io/"
_VENDORS = (
    _Vendor(
        "nvidia.com",
        rf"{_NFD}pci-(03.._)?10de\.present|nvidia\.com/gpu\.(present|count|product)",
        "the NVIDIA driver, container toolkit and device plugin (or the GPU Operator)",
        "nvidia-smi",
    ),
    _Vendor(
        "amd.com",
        rf"{_NFD}(pci-((03..|1200)_)?1002\.present|amd-gpu)|(beta\.)?amd\.com/gpu\..+",
        "the amdgpu driver and AMD's device plugin (or the AMD GPU Operator)",
        "amd-smi list",
    ),
    _Vendor(
        "intel.com",
        rf"{_NFD}pci-03.._8086\.present|intel\.{_NFD}gpu|gpu\.intel\.com/.+",
        "Intel's GPU device plugin",
        "ls /dev/dri",
    ),
)
# GKE, EKS, AKS and Karpenter name the vendor in the label's value, as in nvidia-l4.
_CLOUD_LABELS = ("/gke-accelerator", "/accelerator", "-gpu-manufacturer")
_OTHER_VENDOR = _Vendor("", "(?!)", "the vendor's device plugin", "dmesg")


def has_gpus(amounts: Amounts, gpus: Amounts) -> bool:
    return all(amounts.get(resource, 0) >= units for resource, units in gpus.items())


def diagnose_missing_gpus(
    site: Site, nodes: list[NodeRecord], refusals: dict[str, Refusal], gpus: Amounts, failure_status: Status
) -> Outcome:
    # If several resources are requested, explain the first one that no node advertises.
    unadvertised = [
        name for name in gpus if not any(node["capacity"].get(name) or node["allocatable"].get(name) for node in nodes)
    ]
    resource = (unadvertised or list(gpus))[0]
    vendor = next((vendor for vendor in _VENDORS if resource.partition("/")[0].endswith(vendor.domain)), _OTHER_VENDOR)
    reason, cause, remedy = (
        _diagnose_unadvertised(site, nodes, resource, vendor)
        if unadvertised
        else _diagnose_advertised(nodes, refusals, gpus, vendor)
    )
    return Outcome(failure_status, reason, f"The job needs {describe_size(gpus)}, but {cause}.", remedy, resource)


def _diagnose_advertised(
    nodes: list[NodeRecord], refusals: dict[str, Refusal], gpus: Amounts, vendor: _Vendor
) -> tuple[GpuReason, str, str]:
    def select_gpus(amounts: Amounts) -> Amounts:
        return {resource: amounts.get(resource, 0) for resource in gpus}

    gpu_nodes = [node for node in nodes if has_gpus(node["capacity"], gpus) or has_gpus(node["allocatable"], gpus)]
    for node in gpu_nodes:
        if node["name"] not in refusals:
            capacity, healthy = (
                describe_size(select_gpus(amounts)) for amounts in (node["capacity"], node["allocatable"])
            )
            cause = f"{node['name']} has capacity {capacity} and only {healthy} healthy"
            return (
                GpuReason.UNHEALTHY,
                cause,
                f"Run `{vendor.health_command}` on {node['name']}, and read the device plugin's log.",
            )
    if gpu_nodes:
        first = gpu_nodes[0]["name"]
        cause = format_name_list(f"{node['name']} ({refusals[node['name']].reason})" for node in gpu_nodes)
        return (
            GpuReason.UNAVAILABLE,
            f"the nodes that have it refuse the job: {cause}",
            format_remedy(refusals[first], first),
        )
    largest_node = max(nodes, key=lambda node: sum(select_gpus(node["capacity"]).values()))
    capacity = describe_size(select_gpus(largest_node["capacity"]))
    cause = f"a pod takes all its GPUs from one node, and the best, {largest_node['name']}, has {capacity}"
    return GpuReason.TOO_FEW, cause, "Lower the job's GPU request, or add a node that has them all."


def _diagnose_unadvertised(
    site: Site, nodes: list[NodeRecord], resource: str, vendor: _Vendor
) -> tuple[GpuReason, str, str]:
    other_resources = sorted({name for node in nodes for name in filter_gpus(node["capacity"])} - {resource})
    same_vendor = [name for name in other_resources if vendor.domain and vendor.domain in name]
    drivers = _list_dra_drivers(site)
    # A plugin that has stopped leaves its resource at a capacity of zero.
    hardware_nodes = [node["name"] for node in nodes if resource in node["capacity"] or _has_hardware(node, vendor)]
    if hardware_nodes:  # Another vendor's driver is then irrelevant.
        drivers = [driver for driver in drivers if driver.endswith(vendor.domain)]
    if same_vendor or (other_resources and not hardware_nodes and not drivers):
        names = same_vendor or other_resources
        return (
            GpuReason.OTHER_RESOURCE,
            f"the site offers {format_name_list(names)} instead",
            _format_rename_remedy(site, names[0]),
        )
    if drivers:
        cause = f"GPUs are offered only through dynamic resource allocation, by {format_name_list(drivers)}"
        remedy = f"Install {vendor.plugin}, or from Kubernetes 1.36 give a DeviceClass extendedResourceName {resource}."
        return GpuReason.DYNAMIC_ONLY, cause, remedy
    if hardware_nodes:
        cause = f"no device plugin advertises the hardware of {format_name_list(hardware_nodes)}"
        return GpuReason.PLUGIN_MISSING, cause, f"Install or restart {vendor.plugin}."
    return (
        GpuReason.ABSENT,
        "no node shows any sign of a GPU",
        f"Add a GPU node with {vendor.plugin}, or {site.profile.disable_gpu_remedy}.",
    )


def _format_rename_remedy(site: Site, name: str) -> str:
    alternative = (
        ", or turn MIG off" if "/mig-" in name else ", or turn off renameByDefault" if name.endswith(".shared") else ""
    )
    return f"Request {name}=1 in {site.profile.gpu_request_sources}{alternative}."


def _has_hardware(node: NodeRecord, vendor: _Vendor) -> bool:
    # A Jetson's GPU is not a PCI device, so only the kernel's name shows it.
    is_jetson = vendor.domain == "nvidia.com" and "-tegra" in node.get("kernel", "")
    return is_jetson or any(
        (re.fullmatch(vendor.hardware_label, key) and value not in ("false", "0"))
        or (key.endswith(_CLOUD_LABELS) and f"{value.partition('-')[0]}.com" == vendor.domain)
        for key, value in node["labels"].items()
    )


def _list_dra_drivers(site: Site) -> list[str]:
    slices = list_current_slices(site.snapshot.get("resourceslices", []))
    return sorted({record["driver"] for record in slices if record["devices"] and "gpu" in record["driver"]})
