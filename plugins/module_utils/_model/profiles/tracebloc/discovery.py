"""Identifies the tracebloc client's objects, and extracts its settings from the jobs-manager's environment."""

from __future__ import annotations

import re

from ...._common.schema import Json
from ...._kubernetes.images import mask_login
from ...options import Options
from ...records import DeploymentRecord, PodRecord
from ..base import InstalledClient

CHART_NAME = "client"
CLIENT_LABELS = {"app.kubernetes.io/name": CHART_NAME, "app.kubernetes.io/managed-by": "Helm"}
MANAGER_SUFFIX = "-jobs-manager"

# Charts from 1.9.218 set only the prefixed names. Some earlier charts set both spellings.
_PREFIX = "TRACEBLOC_"
_JOB_SETTINGS = (
    "RESOURCE_REQUESTS",
    "RESOURCE_LIMITS",
    "RESOURCE_PROVENANCE",
    "GPU_REQUESTS",
    "GPU_LIMITS",
    "RUNTIME_CLASS_NAME",
    "SINGLE_NODE",
)
_IMAGE_SETTINGS = ("JOB_IMAGE_HOST", "TRAINING_IMAGE_DIGESTS")


def is_jobs_manager(name: str) -> bool:
    return f"-{name}".endswith(MANAGER_SUFFIX)


def is_self_upgrade_cronjob(name: str) -> bool:
    return bool(re.search("auto-upgrade|image-refresh", name))


def parse_client_settings(env: list[Json]) -> dict[str, str]:
    """Return the known settings in `env`, under their original names. Other variables may hold credentials."""
    settings = {}
    for entry in env:
        name = str(entry.get("name"))
        # A setting with `valueFrom` has no literal value, and counts as absent.
        if name.removeprefix(_PREFIX) in (*_JOB_SETTINGS, *_IMAGE_SETTINGS) and "valueFrom" not in entry:
            value = str(entry.get("value") or "")
            settings[name] = mask_login(value) if name.endswith("JOB_IMAGE_HOST") else value
    return settings


def has_prefixed_settings(settings: dict[str, str]) -> bool:
    return any(_PREFIX + name in settings for name in _JOB_SETTINGS)


def normalize_settings(settings: dict[str, str]) -> dict[str, str]:
    """Return `settings` under their unprefixed names. If both spellings are set, the prefixed one is used."""
    prefixed_last = sorted(settings, key=lambda name: name.startswith(_PREFIX))
    return {name.removeprefix(_PREFIX): settings[name] for name in prefixed_last}


def find_clients(deployments: list[DeploymentRecord], options: Options) -> list[InstalledClient]:
    """Return the installed clients that match `options.namespace` and `options.release`."""
    by_release: dict[tuple[str, str], list[DeploymentRecord]] = {}
    for deployment in deployments:
        by_release.setdefault((deployment["namespace"], deployment["release"]), []).append(deployment)
    return [
        InstalledClient(deployment, by_release[deployment["namespace"], deployment["release"]])
        for deployment in deployments
        if is_jobs_manager(deployment["name"])
        and options.namespace in (None, deployment["namespace"])
        and options.release in (None, deployment["release"])
    ]


def list_client_locations(deployments: list[DeploymentRecord], pods: list[PodRecord]) -> list[tuple[str, str]]:
    """Return each client's namespace and release. `deployments` may be of one namespace, and `pods` are of all."""
    managers = {
        (item["namespace"], item["name"]): item["release"] for item in deployments if is_jobs_manager(item["name"])
    }
    for pod in pods:
        owner = pod.get("owner", "")
        if MANAGER_SUFFIX in owner and owner.startswith("ReplicaSet/"):
            name = owner.removeprefix("ReplicaSet/").rpartition("-")[0]
            if is_jobs_manager(name):
                managers.setdefault((pod["namespace"], name), name.removesuffix(MANAGER_SUFFIX))
    return sorted({(namespace, release) for (namespace, _), release in managers.items()})
