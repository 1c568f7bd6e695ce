"""Extracts the images that a pod pulls, and the secrets and service account that it pulls them with."""

from __future__ import annotations

from typing import cast

from .._common.schema import Json, drop_empty_values, get_nested_value
from .._kubernetes.images import mask_login
from .._kubernetes.pod_resources import list_containers
from .._kubernetes.resources import is_gpu
from .._kubernetes.selectors import REQUIRED_AFFINITY
from .records import PlacementRecord, PullRequirements


def get_pull_requirements(spec: Json) -> PullRequirements:
    requirements: PullRequirements = {
        "images": [
            {"image": mask_login(container["image"]), "policy": container.get("imagePullPolicy", "")}
            for container in list_containers(spec)
            if container.get("image")
        ],
        "secrets": list_pull_secret_names(spec),
        "account": spec.get("serviceAccountName") or spec.get("serviceAccount") or "default",
    }
    sources = [
        volume["image"] for volume in spec.get("volumes") or () if get_nested_value(volume, "image", "reference")
    ]
    if sources:
        requirements["volume_images"] = [
            {"image": mask_login(source["reference"]), "policy": source.get("pullPolicy", "")} for source in sources
        ]
    if placement := _extract_placement(spec):
        requirements["placement"] = placement
    return requirements


def _extract_placement(spec: Json) -> PlacementRecord:
    limits = (get_nested_value(container, "resources", "limits") or {} for container in list_containers(spec))
    placement = drop_empty_values(
        node_name=spec.get("nodeName"),
        node_selector=spec.get("nodeSelector"),
        node_affinity=get_nested_value(spec, "affinity", "nodeAffinity", REQUIRED_AFFINITY),
        tolerations=spec.get("tolerations"),
        runtime_class=spec.get("runtimeClassName"),
        gpus=sorted({name for amounts in limits for name in amounts if is_gpu(name) and str(amounts[name]) != "0"}),
    )
    return cast(PlacementRecord, placement)


def list_pull_secret_names(spec_or_account: Json) -> list[str]:
    return [secret["name"] for secret in spec_or_account.get("imagePullSecrets") or () if secret.get("name")]
