"""ClientProfile: what the checks and the rollout need to know about one kind of chart."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._common.schema import Json
from ..._kubernetes.quantity import CORE, GI, Amounts, format_size
from ..._kubernetes.selectors import matches_label_selector
from ..finding import StringEnum
from ..options import Options
from ..records import DeploymentRecord, PodRecord, PullRequirements

SIZED_RESOURCES = ("cpu", "memory")
RELEASE_LABEL = "app.kubernetes.io/instance"


@dataclass(frozen=True)
class ClientFootprint:
    """The minimum capacity that the second sizing pass deducts for the client itself."""

    standing: Amounts
    # For the CronJobs. Deducted only on a node with at least `periodic_min_cpu` millicores.
    periodic: Amounts
    periodic_min_cpu: int
    # For an ingestion job. Deducted only down to the minimum training size.
    ingestion: Amounts


@dataclass(frozen=True)
class SizingRules:
    reserve: Amounts = field(default_factory=lambda: {"cpu": CORE, "memory": 3 * GI})
    # A computed size is rounded down to a multiple of `step`.
    step: Amounts = field(default_factory=lambda: {"cpu": CORE, "memory": GI})
    # The size of a job for which none is set, and the result when no size can be computed.
    default_size: Amounts = field(default_factory=dict)
    # None means a single pass, in which the chart's Jobs and CronJobs count as standing pods.
    footprint: ClientFootprint | None = None
    # Whether an installed size with the provenance `installer` is kept while it fits.
    keeps_installer_size: bool = True


class Provenance(StringEnum):
    INSTALLER = "installer"
    USER = "user"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class JobSize:
    requests: Amounts
    # None means the profile's default limits for `requests`.
    limits: Amounts | None
    provenance: Provenance
    # The original text of each field. It is written back unchanged, so that an equal size causes no upgrade.
    requests_text: str | None = None
    limits_text: str | None = None


@dataclass(frozen=True)
class GpuRequirement:
    gpus: Amounts
    # Whether the job runs on CPU if it can't get `gpus`.
    fallback: bool
    runtime_class: str | None


@dataclass(frozen=True)
class InstalledClient:
    """An installed release: the Deployment that starts its jobs, and all of its Deployments."""

    manager: DeploymentRecord
    deployments: list[DeploymentRecord]

    @property
    def namespace(self) -> str:
        return self.manager["namespace"]

    @property
    def release(self) -> str:
        return self.manager["release"]

    def owns_pod(self, pod: PodRecord) -> bool:
        return pod["namespace"] == self.namespace and (
            pod["labels"].get(RELEASE_LABEL) == self.release
            or any(matches_label_selector(deployment["selector"], pod["labels"]) for deployment in self.deployments)
        )


class ClientProfile:
    """The default methods describe a chart of which nothing is known."""

    name: str
    # Whether the chart starts jobs. If not, there is a job only if the options define one.
    starts_jobs = False
    default_sizing = SizingRules()
    # The label selector of the pods that defer an upgrade.
    busy_selector = ""
    self_upgrade_remedy = "Disable or suspend that CronJob in client_values."
    disable_gpu_remedy = 'set preflight_gpu_requests to ""'
    # The places in which an operator names the job's GPU resource.
    gpu_request_sources = "preflight_gpu_requests"
    # In bytes. Less free disk than the first is a failure, and less than the second a warning.
    min_free_disk = 0
    recommended_free_disk = 0
    # The NVIDIA driver's version.
    min_gpu_driver = ""
    # The name prefix of the claim whose volume must be on a local filesystem.
    data_claim_prefix = ""

    def __init__(self, options: Options, clients: list[InstalledClient]) -> None:
        self.options = options
        # The installed clients that match `options.namespace` and `options.release`.
        self.clients = clients
        self.sizing = replace(self.default_sizing, reserve={**self.default_sizing.reserve, **(options.reserve or {})})

    @property
    def client(self) -> InstalledClient | None:
        return self.clients[0] if len(self.clients) == 1 else None

    def is_client_pod(self, pod: PodRecord) -> bool:
        """Return whether `pod` counts toward the client's footprint."""
        return self.client is not None and self.client.owns_pod(pod)

    def list_client_locations(
        self, deployments: list[DeploymentRecord], pods: list[PodRecord]
    ) -> list[tuple[str, str]]:
        """Return the namespace and release of every client in the cluster, whatever the options name."""
        return []

    def get_installed_size(self) -> JobSize | None:
        """Return the size in the installed client's pods, or None if they have no valid size."""
        return None

    def get_chosen_size(self) -> JobSize | None:
        """Return the size that takes precedence over a computed size. Raise InputError if it is malformed."""
        requests = self.options.requests or {}
        sized_requests = {resource: requests[resource] for resource in SIZED_RESOURCES if resource in requests}
        return JobSize(sized_requests, None, Provenance.USER) if sized_requests else None

    def complete_limits(self, requests: Amounts, limits: Amounts | None) -> Amounts:
        """Return the limits of a job with `requests`, given its explicit `limits`."""
        return {resource: (limits or {}).get(resource, units) for resource, units in requests.items()}

    def resolve_limits(self, size: JobSize) -> JobSize:
        """Return `size` with complete limits. The operator's limits take precedence over `size.limits`."""
        if self.options.limits:
            return replace(size, limits=self.complete_limits(size.requests, self.options.limits), limits_text=None)
        limits = {**(size.limits or {}), **self.complete_limits(size.requests, size.limits)}
        return replace(size, limits=limits, limits_text=size.limits_text if limits == size.limits else None)

    def format_computed_size(self, size: Amounts) -> str:
        return format_size(size)

    def build_values(self, size: JobSize) -> Json:
        """Return the Helm values that set `size`. A value of None removes a stored key."""
        return {}

    def get_gpu_requirement(self, gpus: Amounts | None) -> GpuRequirement:
        """Return the job's GPU settings. `gpus` is the operator's request, or None if there is none."""
        return GpuRequirement(gpus or {}, fallback=True, runtime_class=None)

    def get_training_pulls(self, *, with_gpus: bool) -> PullRequirements | None:
        """Return the images that the client's jobs pull. Raise MissingDataError if their settings are malformed."""
        return None
