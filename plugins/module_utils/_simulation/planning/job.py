"""The training job as a pod: the operator's own, or one of a given size."""

from __future__ import annotations

from ..._common.schema import Json
from ..._kubernetes.quantity import Amounts, format_quantity
from ..._model.gpu_requirement import get_gpu_requirement
from ..._model.site import Site
from ..admission.admit import admit_pod
from ..admission.pod import AdmittedPod

JOB_TITLE = "the job"


def build_job_pod(
    site: Site, requests: Amounts, limits: Amounts | None = None, *, with_gpus: bool = True
) -> AdmittedPod:
    """Admit a pod with `requests` and `limits`. If `options.pod` is set, admit that pod instead."""
    if site.options.pod:
        return admit_pod(site, site.options.pod, site.job_namespace, JOB_TITLE)
    template = build_job_template(site, requests, limits, with_gpus=with_gpus)
    return admit_pod(site, template, site.job_namespace, JOB_TITLE, is_sized_only=True)


def build_job_template(site: Site, requests: Amounts, limits: Amounts | None, *, with_gpus: bool) -> Json:
    requirement = site.get_cached(get_gpu_requirement)
    requests = {resource: units for resource, units in requests.items() if resource not in requirement.gpus}
    requests.update(requirement.gpus if with_gpus else {})
    limits = site.profile.complete_limits(requests, limits)
    resources = {
        field: {resource: format_quantity(resource, units) for resource, units in size.items()}
        for field, size in (("requests", requests), ("limits", limits))
    }
    container = {"name": "job", "resources": resources}
    spec = {"restartPolicy": "Never", "containers": [container]}
    runtime = {"runtimeClassName": requirement.runtime_class} if with_gpus and requirement.runtime_class else {}
    return {"metadata": {}, "spec": {**spec, **runtime}}


def strip_size(pod: AdmittedPod) -> AdmittedPod:
    """Return `pod` without CPU and memory requests, to find the nodes that pass every other filter."""
    return pod.with_requests({name: units for name, units in pod.requests.items() if name not in ("cpu", "memory")})
