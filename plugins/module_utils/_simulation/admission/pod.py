"""A pod after admission and before scheduling."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._common.schema import Json
from ..._kubernetes.quantity import Amounts
from ..._model.finding import Outcome
from ..._model.records import PodRecord
from .claims import Claim


class AdmittedPodRecord(PodRecord, total=False):
    # The pod's claims for which `Claim.is_competing` is true.
    competing_claims: list[Claim]


@dataclass(frozen=True, eq=False)
class AdmittedPod:
    title: str
    spec: Json
    # What other pods' filters see of it once it is placed.
    record: AdmittedPodRecord
    claims: list[Claim] = field(default_factory=list)
    # Why the API server would reject it.
    refusals: list[Outcome] = field(default_factory=list)
    # The features and missing data that the simulation could not take into account.
    warnings: list[Outcome] = field(default_factory=list)

    @property
    def namespace(self) -> str:
        return self.record["namespace"]

    @property
    def requests(self) -> Amounts:
        return self.record["requests"]

    @property
    def tolerations(self) -> list[Json]:
        tolerations: list[Json] = self.spec.get("tolerations", [])
        return tolerations

    @property
    def preemption_threshold(self) -> float:
        """The pod can preempt pods whose priority is below this."""
        return float("-inf") if self.spec.get("preemptionPolicy") == "Never" else self.record["priority"]

    def with_requests(self, requests: Amounts) -> AdmittedPod:
        return replace(self, record={**self.record, "requests": requests})
