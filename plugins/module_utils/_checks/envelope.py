"""The envelope check: the size that a job may have at this site."""

from __future__ import annotations

from .._kubernetes.quantity import format_size
from .._model.finding import Finding, Outcome, Status, build_finding
from .._model.site import Site
from .._simulation.planning.headroom import compute_contract_size
from .._simulation.planning.job_size import EnvelopeReason, compute_envelope, format_requests
from .._simulation.planning.outcomes import PLACEMENT_SNAPSHOT_KEYS
from .base import Check


def check_envelope(site: Site) -> Finding:
    profile, envelope = site.profile, site.get_cached(compute_envelope)
    outcome, size = envelope.outcome, envelope.size
    if not profile.starts_jobs and outcome.status in (Status.WARN, Status.FAIL):
        summary = f"For information only, as the chart is not sized: {outcome.summary}"
        outcome = Outcome(Status.PASS, EnvelopeReason.INFORMATIONAL, summary)
    contract_size = compute_contract_size(site)
    return build_finding(
        [outcome],
        {**envelope.measured, "profile": profile.name},
        size=format_requests(size),
        limits=size.limits_text or format_size(size.limits or {}),
        provenance=size.provenance.value,
        contract_size=(
            profile.format_computed_size(contract_size) if contract_size else format_size(profile.sizing.default_size)
        ),
    )


CHECK = Check(
    "envelope",
    "envelope",
    PLACEMENT_SNAPSHOT_KEYS,
    check_envelope,
    option_groups=frozenset({"engine", "workload", "scheduling", "sizing"}),
)
