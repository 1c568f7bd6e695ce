"""The facts that rules see as `site`, and playbooks as `preflight.site`. A fact that was not read has no key."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TypedDict

from .._common.schema import Json
from .._kubernetes.resources import filter_gpus
from .analyzed_objects import get_existing_storage_classes
from .distributions import detect_distributions
from .records import NodeRecord
from .site import Site
from .snapshot import MissingDataError

# Ansible copies a host's facts for each later task, so a larger cluster's `nodes` are visible only to rules.
MAX_PUBLISHED_NODES = 250
_MAX_PATCH_VERSION = 9999


class NodeFacts(TypedDict):
    name: str
    ready: bool
    architecture: str
    labels: dict[str, str]
    cpu_millicores: int
    memory_bytes: int
    gpus: int


class SiteFacts(TypedDict, total=False):
    # Has no patch number if the snapshot recorded none.
    kubernetes_version: str
    distribution: str
    node_count: int
    nodes: list[NodeFacts]
    storage_classes: list[str]
    default_storage_class: str | None
    host: Json


def build_site_facts(site: Site) -> SiteFacts:
    """Return no facts for a site whose nodes were not read."""
    if "nodes" not in site.snapshot:
        return {}
    nodes = site.get_nodes()
    facts = SiteFacts(node_count=len(nodes))
    if site.options.rules or len(nodes) <= MAX_PUBLISHED_NODES:
        facts["nodes"] = [_build_node_facts(node) for node in nodes]
    if distribution := _find_distribution(nodes):
        facts["distribution"] = distribution
    with suppress(MissingDataError):
        facts["kubernetes_version"] = get_kubernetes_version(site)
    with suppress(MissingDataError):
        classes = get_existing_storage_classes(site)
        facts["storage_classes"] = [record["name"] for record in classes]
        facts["default_storage_class"] = next((record["name"] for record in classes if record["default"]), None)
    with suppress(MissingDataError):
        # It is None if the inventory host, such as the controller, is not one of the nodes.
        if host := site.get_required_data("host"):
            facts["host"] = host
    return facts


def select_published_facts(facts: SiteFacts) -> SiteFacts:
    published = facts.copy()
    if facts.get("node_count", 0) > MAX_PUBLISHED_NODES:
        published.pop("nodes", None)
    return published


def get_kubernetes_version(site: Site) -> str:
    minor, patch = site.get_required_data("version"), site.snapshot.get("patch_version")
    if minor is None:
        raise MissingDataError("bad_response", "The API server's gitVersion is not of the form v1.MINOR.PATCH.")
    return f"1.{minor}" if patch is None else f"1.{minor}.{patch}"


def list_possible_versions(version: str, conditions: str) -> list[str]:
    """If `version` lacks its patch number, return one full version from each range that `conditions` distinguish."""
    if version.count(".") != 1:
        return [version]
    bounds = [int(patch) for patch in re.findall(rf"{re.escape(version)}\.([0-9]{{1,4}})", conditions)]
    return [f"{version}.{patch}" for patch in sorted({0, _MAX_PATCH_VERSION, *bounds, *(n + 1 for n in bounds)})]


def _build_node_facts(node: NodeRecord) -> NodeFacts:
    allocatable = node["allocatable"]
    return {
        "name": node["name"],
        "ready": node["ready"],
        "architecture": node["platform"].partition("/")[2],
        "labels": node["labels"],
        "cpu_millicores": allocatable.get("cpu", 0),
        "memory_bytes": allocatable.get("memory", 0),
        "gpus": sum(filter_gpus(allocatable).values()),
    }


def _find_distribution(nodes: list[NodeRecord]) -> str | None:
    """Return None if the snapshot predates the markers that labels do not show."""
    for node in nodes[:1]:
        if match := re.search(r"\+(k3s|rke2|k0s)", node.get("kubelet_version", "")):
            return match[1]
        if "node.openshift.io/os_id" in node["labels"]:
            return "openshift"
    default = "other" if all("distributions" in node for node in nodes) else None
    return next(iter(detect_distributions(nodes)), default)
