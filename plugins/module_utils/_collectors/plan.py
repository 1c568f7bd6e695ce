"""Plans which snapshot keys a site's options require."""

from __future__ import annotations

from contextlib import suppress

from .._kubernetes.pod_resources import uses_claims
from .._model.gpu_requirement import get_gpu_requirement
from .._model.pod_record import get_affinity_terms
from .._model.site import Site
from .._model.snapshot import MissingDataError


def list_dependent_keys(site: Site, *, include_optional_resources: bool) -> list[str]:
    """Return the keys that depend on the client. The optional resources are those that another job may need."""
    claim_namespaces = {namespace for namespace, spec in site.templates if uses_claims(spec)}
    claim_namespaces |= {
        site.get_namespace(item) for item in site.chart["objects"] if item["plural"] == "persistentvolumeclaims"
    }
    namespaces = {site.namespace, site.job_namespace, *(namespace for namespace, _ in site.templates)}
    keys = [
        f"{plural}/{namespace}"
        for plural in ("serviceaccounts", "limitranges", "resourcequotas")
        for namespace in sorted(namespaces)
    ]
    counted_objects = () if site.options.rollout else site.chart.get("object_usage", ())
    keys += [f"resourcequotas/{site.get_namespace(entry)}" for entry in counted_objects]
    keys += [f"apis/{version}" for version, _ in site.chart["kinds"]]
    keys += ["apis/v1", "apis/apps/v1", "apis/batch/v1"] if include_optional_resources else []
    if claim_namespaces or include_optional_resources:
        keys += ["storageclasses", "persistentvolumes"]
        keys += [
            f"persistentvolumeclaims/{namespace}"
            for namespace in sorted(claim_namespaces | namespaces if include_optional_resources else claim_namespaces)
        ]
    requests_gpus, runtime_class = False, None
    with suppress(MissingDataError):
        requirement = get_gpu_requirement(site)
        requests_gpus, runtime_class = bool(requirement.gpus), requirement.runtime_class
    if include_optional_resources or requests_gpus or site.extended_resources:
        keys.append("resourceslices")
    if include_optional_resources or runtime_class or any(spec.get("runtimeClassName") for _, spec in site.templates):
        keys.append("runtimeclasses")
    return list(dict.fromkeys(keys))


def uses_namespace_selector(site: Site) -> bool:
    """Return whether any affinity term, an existing pod's included, selects namespaces by label."""
    terms = [
        term
        for _, spec in site.templates
        for kind in ("podAffinity", "podAntiAffinity")
        for term in get_affinity_terms(spec, kind)
    ]
    terms += [term for pod in site.snapshot.get("pods", ()) for term in pod.get("anti_affinity", ())]
    return any(term.get("namespaceSelector") for term in terms)
