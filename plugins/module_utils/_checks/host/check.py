"""The host check: the disks, GPU driver and clock of the nodes' machines."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.text import format_name_list
from ..._model.finding import Finding, Outcome, Status, build_finding
from ..._model.host import get_host
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..base import Check, collect_outcomes
from . import disks
from .gpu_driver import evaluate_gpu_driver, index_gpu_drivers
from .images import evaluate_missing_images
from .reasons import HostReason


def check_host(site: Site) -> Finding:
    try:
        site.get_nodes()
        site.get_required_client()
    except MissingDataError as error:
        return build_finding([error.to_outcome()])
    evaluators = (
        disks.evaluate_disks,
        evaluate_missing_images,
        disks.evaluate_data_directories,
        evaluate_gpu_driver,
        disks.evaluate_kubelet_reads,
        _evaluate_machine,
    )
    measured = {"disks": site.get_cached(disks.index_disks), "gpu_drivers": site.get_cached(index_gpu_drivers)}
    return build_finding(collect_outcomes(site, evaluators), measured)


def _evaluate_machine(site: Site) -> Iterator[Outcome]:
    host, disks_by_node = get_host(site), site.get_cached(disks.index_disks)
    measured_names = format_name_list(disks_by_node)
    if host is None:
        clause = f"only the disks of {measured_names} were" if disks_by_node else "no machine was"
        summary = f"The inventory host is not a node, so {clause} measured."
        yield Outcome(Status.UNKNOWN, HostReason.NOT_A_NODE, summary, "Nothing, or make a node the inventory host.")
        return
    names = format_name_list(host["nodes"])
    if host["is_clock_synchronized"] is False:
        remedy = "Run `timedatectl set-ntp true`, and allow NTP through the firewall."
        yield Outcome(
            Status.WARN, HostReason.CLOCK_UNSYNCHRONIZED, f"The clock of {names} is not synchronized.", remedy
        )
    if disks_by_node.keys().isdisjoint(host["nodes"]):
        summary = f"The inventory host shares the kernel of {names}, and has none of a node's directories."
        remedy = "Run the check on the node itself, or grant `get` on nodes/proxy."
        yield Outcome(Status.UNKNOWN, HostReason.DISK_UNMEASURED, summary, remedy)
        return
    free_bytes = min(disk["free_bytes"] for node_disks in disks_by_node.values() for disk in node_disks)
    yield Outcome(
        Status.PASS, HostReason.SOUND, f"At least {disks.format_bytes(free_bytes)} of disk is free on {measured_names}."
    )


CHECK = Check(
    "host",
    "host",
    frozenset(
        {
            "nodes",
            "pods",
            "deployments",
            "engine",
            "host",
            "kubelets",
            "datadirectories",
            "images",
            "serviceaccounts",
            "version",
        }
    ),
    check_host,
    option_groups=frozenset({"engine", "workload", "scheduling", "images", "host"}),
    not_applicable_reasons=frozenset({HostReason.NOT_A_NODE, "not_recorded"}),
)
