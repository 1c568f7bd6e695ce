"""The part of node_fit that evaluates whether the manifests' claims can get a volume."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.finding import Outcome, Status
from ..._model.records import StorageClassRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..._simulation.admission.claims import Claim, find_unmatched_claim
from ..._simulation.admission.provisioners import get_provisioner
from .reasons import NodeFitReason

_REMEDY = (
    "Name a StorageClass that `kubectl get storageclass` lists, with an access mode that it supports, "
    "or create the class or a volume."
)


def evaluate_claims(site: Site) -> Iterator[Outcome]:
    claims = []
    for item in site.chart["objects"]:
        if item["plural"] == "persistentvolumeclaims":
            namespace, name = site.get_namespace(item), item["record"]["name"]
            try:
                claims.append(Claim(site, namespace, name, site.get_claims(namespace)[name]))
            except MissingDataError as error:
                yield error.to_outcome()
    static_claims = [claim for claim in claims if claim.is_competing and not claim.provisioner]
    unmatched_claim = find_unmatched_claim(
        {claim.full_name: [volume["name"] for volume in claim.volumes] for claim in static_claims}
    )
    classes: dict[str, StorageClassRecord] = {}
    for claim in claims:
        is_unmatched = claim.full_name == unmatched_claim
        problem = "has no volume left, as other claims need those that suit it" if is_unmatched else claim.error
        if problem:
            summary = f"Claim {claim.full_name} {problem}."
            yield Outcome(Status.FAIL, NodeFitReason.CLAIM_UNUSABLE, summary, _REMEDY, claim.name)
        elif claim.provisioner and not claim.volumes:
            classes[claim.provisioner["name"]] = claim.provisioner
    for storage_class in classes.values():
        yield from _evaluate_provisioner(site, storage_class)


def _evaluate_provisioner(site: Site, storage_class: StorageClassRecord) -> Iterator[Outcome]:
    pod_name, class_name = get_provisioner(storage_class).pod_name, storage_class["name"]
    if not pod_name or any(pod_name in workload["name"] for workload in site.chart["workloads"]):
        return
    pods = [pod for pod in site.get_pods() if pod_name in pod["name"]]
    clause = f"New claims of StorageClass {class_name} need {storage_class['provisioner']}"
    if not pods:  # It may run under another name, so this is no proof.
        remedy = "Install that provisioner, or name another StorageClass."
        summary = f"{clause}, and no pod has {pod_name} in its name."
        yield Outcome(Status.WARN, NodeFitReason.PROVISIONER_MISSING, summary, remedy, class_name)
    elif all(pod.get("unready") for pod in pods):
        remedy = f"Repair the provisioner: see `kubectl -n {pods[0]['namespace']} describe pod {pods[0]['name']}`."
        yield Outcome(
            Status.FAIL, NodeFitReason.CLAIM_UNUSABLE, f"{clause}, which has no ready pod.", remedy, class_name
        )
