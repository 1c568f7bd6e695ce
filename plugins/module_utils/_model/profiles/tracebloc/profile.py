"""The tracebloc profile for clients with unprefixed settings, and for sites with neither a client nor a chart."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...._common.errors import InputError
from ...._common.schema import Json
from ...._kubernetes.quantity import CORE, GI, Amounts, format_size
from ...._kubernetes.resources import parse_size
from ...options import Options
from ...records import DeploymentRecord, Manifests, PodRecord
from ...snapshot import MissingDataError
from ..base import ClientProfile, GpuRequirement, InstalledClient, JobSize, Provenance, SizingRules
from .discovery import list_client_locations, normalize_settings

REQUESTS, LIMITS, PROVENANCE = "RESOURCE_REQUESTS", "RESOURCE_LIMITS", "RESOURCE_PROVENANCE"
# Older charts render this size if no value sets one, so it is a chosen size only if it is marked `user`.
OLDER_DEFAULT_SIZE: Amounts = {"cpu": 2 * CORE, "memory": 8 * GI}


class TraceblocProfile(ClientProfile):
    name = "tracebloc"
    starts_jobs = True
    default_sizing = SizingRules(default_size=OLDER_DEFAULT_SIZE)
    busy_selector = "tracebloc.io/workload=training"
    self_upgrade_remedy = "Set autoUpgrade.enabled and imageRefresh.enabled to false in client_values."
    gpu_request_sources = "preflight_gpu_requests and the client's GPU_REQUESTS"
    # The installer's "10 GB" and "20 GB" are binary units.
    min_free_disk = 10 * GI
    recommended_free_disk = 20 * GI
    min_gpu_driver = "580"
    data_claim_prefix = "mysql-pvc"

    def __init__(
        self, options: Options, clients: list[InstalledClient], settings: dict[str, str], manifests: Manifests
    ) -> None:
        super().__init__(options, clients)
        # The settings that are in effect after `manifests` are applied.
        self.settings = normalize_settings(settings)
        self.manifests = manifests

    def list_client_locations(
        self, deployments: list[DeploymentRecord], pods: list[PodRecord]
    ) -> list[tuple[str, str]]:
        return list_client_locations(deployments, pods)

    def get_installed_size(self) -> JobSize | None:
        return self._read_size(normalize_settings(self.client.manager["settings"])) if self.client else None

    def get_chosen_size(self) -> JobSize | None:
        """The order of precedence is `client_values`, `requests`, the stored values, then the installed pods."""
        requests = self._parse_operator_size(REQUESTS)
        limits = self._parse_operator_size(LIMITS)
        if requests is not None:
            # The operator's text is deployed as it is, so the runtime supplies each resource that it omits.
            return JobSize({**self.sizing.default_size, **(requests or limits or {})}, None, Provenance.USER)
        if size := super().get_chosen_size():
            return size
        sizes = [
            size
            for size in (self._read_size(_get_env(self.options.stored_values)), self.get_installed_size())
            if size and (size.requests != OLDER_DEFAULT_SIZE or size.provenance == Provenance.USER)
        ]
        return min(sizes, key=lambda size: size.provenance == Provenance.INSTALLER, default=None)

    def resolve_limits(self, size: JobSize) -> JobSize:
        limits = self._parse_operator_size(LIMITS)
        if limits is None:
            return super().resolve_limits(size)
        return replace(size, limits=self._get_effective_limits(size.requests, limits), limits_text=None)

    def build_values(self, size: JobSize) -> Json:
        if self._parse_operator_size(REQUESTS) == {}:
            # The operator unset the size. A remaining limit would become the job's request.
            return {"env": dict.fromkeys((REQUESTS, LIMITS, PROVENANCE))}
        return {
            "env": {
                REQUESTS: size.requests_text or format_size(size.requests),
                LIMITS: size.limits_text or format_size(size.limits or {}),
                PROVENANCE: size.provenance.value,
            }
        }

    def get_gpu_requirement(self, gpus: Amounts | None) -> GpuRequirement:
        gpus = self._read_gpus() if gpus is None else gpus
        # A multi-node client leaves a GPU job Pending for an autoscaler, and never moves it to CPU.
        is_single_node = self.settings.get("SINGLE_NODE", "").strip().lower() != "false"
        return GpuRequirement(gpus, is_single_node, self.settings.get("RUNTIME_CLASS_NAME") or None)

    def _get_effective_limits(self, requests: Amounts, limits: Amounts) -> Amounts:
        """Return the limits that the runtime gives a job for the setting `limits`. It merges them into its default."""
        return {**OLDER_DEFAULT_SIZE, **limits}

    def _read_gpus(self) -> Amounts:
        return self._parse_gpu_setting("GPU_REQUESTS")

    def _parse_gpu_setting(self, name: str) -> Amounts:
        try:
            return parse_size(self.settings.get(name, ""))
        except InputError as error:
            raise MissingDataError("bad_client_setting", f"The client's {name} can't be read: {error}") from None

    def _read_size(self, settings: Mapping[str, object]) -> JobSize | None:
        """Return the size in `settings`, or None if its requests are absent or malformed."""
        requests, limits = (_try_parse_size(settings.get(name)) for name in (REQUESTS, LIMITS))
        if not requests:
            return None
        marker = str(settings.get(PROVENANCE)).strip()
        provenance = Provenance(marker) if marker in (Provenance.INSTALLER, Provenance.USER) else Provenance.UNKNOWN
        return JobSize(requests, limits, provenance, str(settings[REQUESTS]), str(settings[LIMITS]) if limits else None)

    def _parse_operator_size(self, name: str) -> Amounts | None:
        """Return `client_values.env[name]`: None if the key is absent, and {} if it is null or empty."""
        env = _get_env(self.options.client_values)
        if name not in env:
            return None
        try:
            if not isinstance(env[name], (str, type(None))):
                raise InputError("it must be a string such as cpu=2,memory=8Gi.")
            return parse_size(env[name] or "")
        except InputError as error:
            raise InputError(f"client_values.env.{name}: {error}") from None


def _get_env(values: Json) -> Json:
    env = values.get("env")
    return env if isinstance(env, dict) else {}


def _try_parse_size(text: object) -> Amounts | None:
    try:
        return parse_size(text) or None if isinstance(text, str) else None
    except InputError:
        return None
