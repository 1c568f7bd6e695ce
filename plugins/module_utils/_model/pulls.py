"""The images that a site will pull, and with which secrets. The collector and the check both use this plan."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, cast

from .._common.schema import Json
from .._kubernetes.images import is_image, strip_login
from .._kubernetes.keyring import parse_pull_secret
from .._kubernetes.versions import IMAGE_VOLUMES
from .gpu_requirement import get_gpu_requirement
from .pull_requirements import get_pull_requirements
from .records import ImageRecord, PlacementRecord, PullRequirements, SecretRecord
from .site import Site
from .snapshot import MissingDataError


class Pull(NamedTuple):
    namespace: str
    secrets: tuple[str, ...]
    image: str
    policy: str

    @property
    def key(self) -> str:
        return f"images/{self.namespace}/{','.join(self.secrets)}/{self.image}"


class PullPlan(NamedTuple):
    pulls: list[Pull]
    secrets: list[tuple[str, str]]
    # References that no runtime can parse. The API server accepts any string as an image.
    invalid: list[str]
    # Service accounts and client settings that could not be read, and may name more secrets or images.
    read_errors: list[MissingDataError]
    # The distinct placements of the pods that share each pull.
    placements: dict[Pull, list[PlacementRecord]]


def plan_pulls(site: Site) -> PullPlan:
    plan = PullPlan([], [], [], [], {})
    for namespace, requirements in _iter_pull_requirements(site, plan.read_errors):
        # A pod inherits its service account's secrets only if it names none of its own.
        names = requirements["secrets"] or _get_account_secrets(site, namespace, requirements, plan.read_errors)
        secrets = tuple(dict.fromkeys(names))
        plan.secrets.extend((namespace, name) for name in secrets)
        placement = requirements.get("placement", {})
        # Before 1.35, the API server drops image volumes by default.
        volume_images = requirements.get("volume_images", []) if site.has_behavior(IMAGE_VOLUMES) else []
        for image in requirements["images"] + volume_images:
            if is_image(image["image"]):
                placements = plan.placements.setdefault(Pull(namespace, secrets, image["image"], image["policy"]), [])
                if placement not in placements:
                    placements.append(placement)
            else:
                plan.invalid.append(strip_login(image["image"]))
    return plan._replace(pulls=list(plan.placements), secrets=list(dict.fromkeys(plan.secrets)))


def index_chart_secrets(site: Site) -> dict[tuple[str, str], Json]:
    return {(site.get_namespace(secret), secret["name"]): secret for secret in site.chart["secrets"]}


def get_secret_record(site: Site, namespace: str, name: str) -> SecretRecord | None:
    """Return the secret as it will be after the manifests are applied, or None if it will not exist."""
    chart_secret = site.get_cached(index_chart_secrets).get((namespace, name))
    record = (
        parse_pull_secret(chart_secret)[0] if chart_secret else site.get_required_data(f"secrets/{namespace}/{name}")
    )
    return cast("SecretRecord | None", record)


def _iter_pull_requirements(site: Site, read_errors: list[MissingDataError]) -> Iterator[tuple[str, PullRequirements]]:
    options, client = site.options, site.client
    for workload in site.chart["workloads"]:
        if not workload.get("removed"):
            requirements = get_pull_requirements(workload["template"]["spec"])
            if workload["kind"] == "DaemonSet":
                requirements.setdefault("placement", {})["daemon_set"] = True
            yield site.get_namespace(workload), requirements
    if options.pod:
        yield site.job_namespace, get_pull_requirements(options.pod["spec"])
    replaced = {
        (site.get_namespace(workload), workload["name"])
        for workload in site.chart["workloads"]
        if workload["kind"] == "Deployment"
    }
    for deployment in client.deployments if client else ():
        if (deployment["namespace"], deployment["name"]) not in replaced:
            yield deployment["namespace"], deployment
    if options.images or options.pull_secrets:
        # `options.images` are assumed to be pulled as the job's images are, with `options.pull_secrets` added.
        job: PullRequirements = get_pull_requirements(options.pod["spec"] if options.pod else {})
        if client and not options.pod:
            job = client.manager
        images: list[ImageRecord] = [{"image": image, "policy": ""} for image in options.images]
        secrets = options.pull_secrets + job["secrets"]
        placement = job.get("placement", {}) if options.pod else {}
        yield (
            site.job_namespace,
            {"images": images, "secrets": secrets, "account": job["account"], "placement": placement},
        )
    try:
        yield from ((site.namespace, requirements) for requirements in _iter_training_pulls(site))
    except MissingDataError as error:
        read_errors.append(error)


def _iter_training_pulls(site: Site) -> Iterator[PullRequirements]:
    """Yield the CPU images, and then the GPU images, which only nodes with the job's GPUs pull."""
    cpu_pulls = site.profile.get_training_pulls(with_gpus=False)
    if not cpu_pulls:
        return
    yield cpu_pulls
    try:
        gpus = list(get_gpu_requirement(site).gpus)
        if not gpus:
            return
    except MissingDataError:  # node_fit and gpu_exposure report the malformed setting.
        gpus = []
    all_pulls = site.profile.get_training_pulls(with_gpus=True) or cpu_pulls
    images = [image for image in all_pulls["images"] if image not in cpu_pulls["images"]]
    tolerations: list[Json] = [{"key": resource, "operator": "Exists"} for resource in gpus]
    yield {**all_pulls, "images": images, "placement": {"gpus": gpus, "tolerations": tolerations}}


def _get_account_secrets(
    site: Site, namespace: str, requirements: PullRequirements, read_errors: list[MissingDataError]
) -> list[str]:
    try:
        account = site.get_service_accounts(namespace).get(requirements["account"])
    except MissingDataError as error:
        read_errors.append(error)
        return []
    return account["secrets"] if account else []
