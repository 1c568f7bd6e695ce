"""Builds the request for a release's dry run: what Helm would write, and a pod of the job."""

from collections.abc import Iterator
from contextlib import suppress

from ...module_utils._common.schema import Json, get_nested_value
from ...module_utils._kubernetes.pod_resources import list_containers
from ...module_utils._kubernetes.security_schema import PROBES
from ...module_utils._model.dry_run import DryRunRequest, Phase, PlannedDocument
from ...module_utils._model.gpu_requirement import get_gpu_requirement
from ...module_utils._model.release import HelmProgram, ReleaseInspection
from ...module_utils._model.site import Site
from ...module_utils._model.snapshot import MissingDataError
from ...module_utils._simulation.planning.job import build_job_template
from ...module_utils._simulation.planning.job_size import compute_envelope
from .._config.settings import ChartOptions
from .manifests import RenderedObjects, list_hook_events

# Helm orders hooks of one weight and name by kind, and these kinds follow those that they depend on.
_LATE_KINDS = ("RoleBinding", "ClusterRoleBinding", "Pod", "Job")
# Validation reduces the pod's other volumes to their type, and keeps only a part of these fields.
_COMPLETE_VOLUME_TYPES = {"name", "persistentVolumeClaim", "hostPath"}
_PARTIAL_POD_FIELDS = ("schedulingGates", "resourceClaims")
_PARTIAL_CONTAINER_FIELDS = (*PROBES, "lifecycle", "restartPolicyRules")
# A job that is known only by its size is assumed to comply with every Pod Security level.
_SECURITY_CONTEXT = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}


def build_dry_run_request(
    site: Site,
    chart: ChartOptions,
    helm: HelmProgram,
    inspection: ReleaseInspection,
    rendered: RenderedObjects,
    stored_objects: list[Json] | None,
    secrets: list[str],
) -> DryRunRequest:
    stored = inspection["stored"]
    return {
        "release": site.options.release or "",
        "namespace": site.namespace,
        "creates_namespace": inspection["is_namespace_missing"] and not stored,
        "revision": stored["latest_revision"] + 1 if stored else 1,
        "is_upgrade": stored is not None,
        "waits": chart.wait,
        "helm_major_version": helm["major_version"],
        "documents": _plan_documents(site, *rendered, is_upgrade=stored is not None),
        "stored_documents": stored_objects or [],
        "skipped_definitions": rendered.definitions if stored else [],
        "secrets": secrets,
    }


def _plan_documents(
    site: Site, templates: list[Json], definitions: list[Json], *, is_upgrade: bool
) -> list[PlannedDocument]:
    operation = "upgrade" if is_upgrade else "install"
    hooks = sorted(filter(list_hook_events, templates), key=_get_hook_order)
    by_phase: dict[Phase, list[Json]] = {
        "crds": [] if is_upgrade else definitions,
        "pre_hook": [hook for hook in hooks if f"pre-{operation}" in list_hook_events(hook)],
        "main": [document for document in templates if not list_hook_events(document)],
        "post_hook": [hook for hook in hooks if f"post-{operation}" in list_hook_events(hook)],
        "job": list(_iter_job_pods(site)),
    }
    return [{"phase": phase, "document": document} for phase, documents in by_phase.items() for document in documents]


def _get_hook_order(hook: Json) -> tuple[int, str, bool]:
    weight = 0
    with suppress(TypeError, ValueError):
        weight = int(get_nested_value(hook, "metadata", "annotations", "helm.sh/hook-weight"))
    return weight, hook["metadata"].get("name") or "", hook["kind"] in _LATE_KINDS


def _iter_job_pods(site: Site) -> Iterator[Json]:
    """Yield no pod if no job is defined, or if its size is unknown, which node_fit reports."""
    options = site.options
    with suppress(MissingDataError):
        if options.pod:
            yield _complete_pod(site, options.pod)
        elif site.profile.starts_jobs or options.requests:
            size = site.get_cached(compute_envelope).size if site.profile.starts_jobs else None
            requests, limits = (size.requests, size.limits) if size else (options.requests or {}, options.limits)
            with_gpus = not site.get_cached(get_gpu_requirement).fallback
            template = build_job_template(site, requests, limits, with_gpus=with_gpus)
            template["spec"]["containers"][0]["securityContext"] = _SECURITY_CONTEXT
            label_name, _, label_value = site.profile.busy_selector.partition("=")
            yield _complete_pod(
                site, {**template, "metadata": {"labels": {label_name: label_value} if label_name else {}}}
            )


def _complete_pod(site: Site, template: Json) -> Json:
    """Add the fields that the API requires and that a description of the job may omit."""
    # An image of the chart is the likeliest to pass a policy on registries.
    images = [container.get("image") for _, spec in site.templates for container in list_containers(spec)]
    image = next(filter(None, images), "job:1")
    spec = {key: value for key, value in template["spec"].items() if key not in _PARTIAL_POD_FIELDS}
    for field in ("containers", "initContainers"):
        spec[field] = [
            {"name": f"{field.lower()}-{index}", "image": image}
            | {key: value for key, value in container.items() if key not in _PARTIAL_CONTAINER_FIELDS}
            for index, container in enumerate(spec.get(field, ()))
        ]
    volumes = [volume for volume in spec.get("volumes", ()) if volume.keys() <= _COMPLETE_VOLUME_TYPES]
    spec["volumes"] = [{"name": f"volume-{index}", **volume} for index, volume in enumerate(volumes)]
    metadata = {"generateName": "preflight-", "namespace": site.job_namespace}
    metadata["labels"] = template["metadata"].get("labels", {})
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
