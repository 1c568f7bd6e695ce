"""The tracebloc profile for clients with `TRACEBLOC_` settings. The constants are those of the installer of 1.18."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace

from ...._kubernetes.quantity import CORE, GI, MI, Amounts, format_quantity
from ...pull_requirements import get_pull_requirements
from ...records import ImageRecord, PodRecord, PullRequirements
from ...snapshot import MissingDataError
from ..base import ClientFootprint, GpuRequirement, JobSize, SizingRules
from .discovery import MANAGER_SUFFIX, is_jobs_manager
from .profile import LIMITS, REQUESTS, TraceblocProfile


class CurrentTraceblocProfile(TraceblocProfile):
    default_sizing = SizingRules(
        reserve={"cpu": 650, "memory": 2400 * MI},
        step={"cpu": CORE, "memory": MI},
        default_size={"cpu": CORE, "memory": 2 * GI},
        footprint=ClientFootprint(
            standing={"cpu": 650, "memory": 2144 * MI},
            periodic={"cpu": 700, "memory": 384 * MI},
            periodic_min_cpu=8 * CORE,
            ingestion={"cpu": 0, "memory": 256 * MI},
        ),
        keeps_installer_size=False,
    )
    disable_gpu_remedy = 'set env.GPU_LIMITS to "" in the client\'s values'
    gpu_request_sources = "preflight_gpu_requests and the client's GPU_LIMITS"

    def is_client_pod(self, pod: PodRecord) -> bool:
        # The chart runs its DaemonSets in a second namespace. Their names share the jobs-manager's prefix.
        prefix = self.client.manager["name"].removesuffix(MANAGER_SUFFIX) if self.client else None
        is_daemon_pod = prefix is not None and pod.get("owner", "").startswith(f"DaemonSet/{prefix}-")
        return is_daemon_pod or super().is_client_pod(pod)

    def complete_limits(self, requests: Amounts, limits: Amounts | None) -> Amounts:
        """There is no CPU limit unless `limits` has one, so that a job can use idle CPU."""
        complete_limits = super().complete_limits(requests, limits)
        if "cpu" not in (limits or {}):
            complete_limits.pop("cpu", None)
        return complete_limits

    def resolve_limits(self, size: JobSize) -> JobSize:
        """Stored limits are complete for this runtime, so nothing is added to them."""
        is_overridden = self.options.limits or self._parse_operator_size(LIMITS) is not None
        return size if size.limits_text and not is_overridden else super().resolve_limits(size)

    def format_computed_size(self, size: Amounts) -> str:
        """Use Mi, as the installer does: another spelling of the same size would restart the jobs-manager."""
        return f"cpu={format_quantity('cpu', size['cpu'])},memory={size['memory'] // MI}Mi"

    def get_gpu_requirement(self, gpus: Amounts | None) -> GpuRequirement:
        requirement = super().get_gpu_requirement(gpus)
        if gpus is None and not self.settings.keys() & {"GPU_REQUESTS", "GPU_LIMITS"}:
            return replace(requirement, gpus={"nvidia.com/gpu": 1}, fallback=True)
        return requirement

    def get_training_pulls(self, *, with_gpus: bool) -> PullRequirements | None:
        digests_json = self.settings.get("TRAINING_IMAGE_DIGESTS")
        if not digests_json:
            return None
        variants = ("cpu", "gpu") if with_gpus else ("cpu",)
        try:
            prefix = self.settings["JOB_IMAGE_HOST"] + "tracebloc/client"
            images: list[ImageRecord] = [
                {"image": f"{prefix}-{task}-{variant}@{digest}", "policy": "IfNotPresent"}
                for task, digests in json.loads(digests_json).items()
                for variant, digest in digests.items()
                if variant in variants
            ]
        except (AttributeError, KeyError, RecursionError, ValueError):
            message = "The client's TRAINING_IMAGE_DIGESTS must be JSON, {task: {cpu: digest}}, with a JOB_IMAGE_HOST."
            raise MissingDataError("bad_client_setting", message) from None
        manager = self._get_manager_pulls()
        return {"images": images, "secrets": manager["secrets"], "account": manager["account"]}

    def _get_manager_pulls(self) -> PullRequirements:
        """The chart gives training pods the jobs-manager's pull secret."""
        for workload in self.manifests["workloads"]:
            if workload["kind"] == "Deployment" and is_jobs_manager(workload["name"]) and not workload.get("removed"):
                return get_pull_requirements(workload["template"]["spec"])
        return self.client.manager if self.client else get_pull_requirements({})

    def _get_effective_limits(self, requests: Amounts, limits: Amounts) -> Amounts:
        return limits or requests

    def _read_gpus(self) -> Amounts:
        """GPU_LIMITS is the switch: empty means CPU only, and GPU_REQUESTS defaults to it."""
        if "GPU_LIMITS" not in self.settings:
            return super()._read_gpus()
        limits = self._parse_gpu_setting("GPU_LIMITS")
        if limits and super()._read_gpus() not in ({}, limits):
            message = "The client's GPU_REQUESTS and GPU_LIMITS differ, so the API server would refuse its jobs."
            raise MissingDataError("bad_client_setting", message)
        return limits

    def _read_size(self, settings: Mapping[str, object]) -> JobSize | None:
        """The runtime copies a lone REQUESTS or LIMITS to the other, and uses its default for an omitted resource."""
        requests_text, limits_text = settings.get(REQUESTS), settings.get(LIMITS)
        mirrored = {REQUESTS: requests_text or limits_text, LIMITS: limits_text or requests_text}
        size = super()._read_size({**settings, **mirrored})
        return size and replace(size, requests={**self.sizing.default_size, **size.requests})
