"""The GPUs that the job requests, and whether it can run without them."""

from __future__ import annotations

from .._kubernetes.pod_resources import compute_requests_and_limits
from .._kubernetes.resources import filter_gpus
from .profiles.base import GpuRequirement
from .site import Site


def get_gpu_requirement(site: Site) -> GpuRequirement:
    """The options take precedence over the client's settings. Raise MissingDataError if a setting is malformed."""
    options = site.options
    if options.pod:
        spec = options.pod["spec"]
        requests, limits = compute_requests_and_limits(spec)
        return GpuRequirement(filter_gpus({**limits, **requests}), False, spec.get("runtimeClassName"))
    operator_gpus = {**filter_gpus(options.requests or {}), **(options.gpu_requests or {})}
    is_set_by_operator = bool(operator_gpus) or options.gpu_requests is not None
    requirement = site.profile.get_gpu_requirement(operator_gpus if is_set_by_operator else None)
    gpus = {resource: units for resource, units in sorted(requirement.gpus.items()) if units}
    fallback = requirement.fallback if options.gpu_fallback is None else options.gpu_fallback
    return GpuRequirement(gpus, fallback, requirement.runtime_class if gpus else None)
