"""Computes the envelope: the job size that a site gets, and the Helm values that set it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._common.errors import InputError
from ..._common.schema import Json
from ..._common.text import format_name_list
from ..._kubernetes.quantity import Amounts, describe_size, format_size
from ..._model.finding import Outcome, Reason, Status
from ..._model.profiles.base import SIZED_RESOURCES, JobSize, Provenance
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from .headroom import (
    MIN_JOB_SIZE,
    MIN_TRAINING_SIZE,
    HeadroomSurvey,
    NodeHeadroom,
    fits_size,
    measure_headroom,
    round_size,
)
from .job import build_job_pod
from .node_pools import find_node_pools
from .outcomes import PlacementReason, build_quota_outcome
from .workloads import build_quota_for_job

_POOL_REMEDY = "If a pool can scale up, describe it in preflight_node_pools."


class EnvelopeReason(Reason):
    COMPUTED = "computed"
    KEPT = "kept"
    INFORMATIONAL = "informational"
    BELOW_FLOOR = "below_floor"
    CHOSEN_TOO_LARGE = "chosen_too_large"
    NO_USABLE_NODE = "no_usable_node"
    TOO_SMALL = "too_small"


@dataclass(frozen=True)
class Envelope:
    size: JobSize
    outcome: Outcome
    measured: dict[str, object]


def compute_client_values(site: Site) -> Json:
    """Return the Helm values that the profile writes. Raise InputError if `client_values` has a malformed size."""
    site.profile.get_chosen_size()
    return site.profile.build_values(site.get_cached(compute_envelope).size)


def compute_envelope(site: Site) -> Envelope:
    """Raise MissingDataError if `client_values` has a malformed size."""
    try:
        chosen = site.profile.get_chosen_size()
    except InputError as error:
        raise MissingDataError("bad_variable", str(error)) from None
    try:
        site.get_required_client()
        survey = measure_headroom(site)
        computed = _compute_size(site, survey)
    except MissingDataError as error:
        survey = HeadroomSurvey([], None, {})
        computed = Envelope(_build_default_size(site), error.to_outcome(), {})
    return _apply_chosen_size(site, chosen, computed, survey) if chosen else computed


def format_requests(size: JobSize) -> str:
    return size.requests_text or format_size(size.requests)


def _apply_chosen_size(site: Site, chosen: JobSize, computed: Envelope, survey: HeadroomSurvey) -> Envelope:
    if any(resource not in chosen.requests for resource in SIZED_RESOURCES):
        chosen = replace(chosen, requests={**computed.size.requests, **chosen.requests}, requests_text=None)
    size = site.profile.resolve_limits(chosen)
    measured = {**computed.measured, "computed_size": format_requests(computed.size)}
    if not survey.headrooms:
        return Envelope(size, computed.outcome, measured)
    requests = {resource: units for resource, units in size.requests.items() if resource in SIZED_RESOURCES}
    fits = any(fits_size(headroom.available, requests) for headroom in survey.headrooms)
    if size.provenance == Provenance.INSTALLER and not (fits and site.profile.sizing.keeps_installer_size):
        if requests == computed.size.requests:
            return computed
        return replace(computed, measured={**computed.measured, "replaces": format_requests(size)})
    if fits:
        summary = f"The chosen size, {describe_size(requests)}, is kept, and the site can give it."
        return Envelope(size, Outcome(Status.PASS, EnvelopeReason.KEPT, summary), measured)
    available = survey.anchor.available if survey.anchor else {}
    summary = (
        f"The chosen size, {describe_size(requests, needed=True)}, is kept, "
        f"but the site can give {describe_size(available)}."
    )
    can_lower = survey.anchor and fits_size(survey.anchor.left, MIN_JOB_SIZE)
    remedy = f"Lower it to {format_requests(computed.size)}, or add" if can_lower else "Add"
    outcome = Outcome(Status.WARN, EnvelopeReason.CHOSEN_TOO_LARGE, summary, f"{remedy} a larger node.")
    return Envelope(size, outcome, measured)


def _build_default_size(site: Site) -> JobSize:
    return site.profile.resolve_limits(JobSize(site.profile.sizing.default_size, None, Provenance.INSTALLER))


def _build_computed_size(site: Site, requests: Amounts) -> JobSize:
    text = site.profile.format_computed_size(requests)
    size = site.profile.resolve_limits(JobSize(requests, None, Provenance.INSTALLER, text))
    limits = size.limits or {}
    if all(requests[resource] == units for resource, units in limits.items()):
        # Each limit equals its request, so it gets the same spelling.
        return replace(size, limits_text=",".join(pair for pair in text.split(",") if pair.partition("=")[0] in limits))
    return size


def _compute_size(site: Site, survey: HeadroomSurvey) -> Envelope:
    anchor = survey.anchor
    measured: dict[str, object] = {"left_out": survey.excluded_nodes}
    excluded = format_name_list(f"{name} ({reason})" for name, reason in survey.excluded_nodes.items())
    if anchor is None:
        summary = f"No node is usable, so none was measured: {excluded or 'the cluster has no nodes'}."
        remedy = f"Bring a node back into service. {_POOL_REMEDY}"
        outcome = Outcome(Status.UNKNOWN, EnvelopeReason.NO_USABLE_NODE, summary, remedy)
        return Envelope(_build_default_size(site), outcome, measured)
    measured.update(anchor=anchor.name, left=format_size(anchor.left), bounded_by=anchor.bounded_by)
    measured.update(allocatable=format_size(anchor.allocatable), reserve=format_size(anchor.reserve))
    if fits_size(anchor.left, MIN_JOB_SIZE):
        size = _build_computed_size(site, round_size(site, anchor.left))
    else:
        size = _build_default_size(site)
    return Envelope(size, _evaluate_computed_size(site, anchor, size, excluded), measured)


def _evaluate_computed_size(site: Site, anchor: NodeHeadroom, size: JobSize, excluded: str) -> Outcome:
    bounds = format_name_list(anchor.bounded_by)
    derivation = (
        f"{anchor.name} has {describe_size(anchor.allocatable)}, "
        f"less a reserve of {describe_size(anchor.reserve, needed=True)}"
        + (f", within {bounds}" if bounds else "")
        + (f"; left out: {excluded}" if excluded else "")
    )
    remedy = f"Raise {bounds}." if bounds else "Give the node more CPU or memory, or add a larger one."
    requests = size.requests or MIN_JOB_SIZE
    job = build_job_pod(site, requests, size.limits, with_gpus=False)
    if not fits_size(anchor.left, MIN_JOB_SIZE):
        minimum = describe_size(MIN_JOB_SIZE)
        summary = f"Only {describe_size(anchor.left)} is left for a job, which needs {minimum}: {derivation}."
        pools = find_node_pools(site, job)
        if pools.unknown or pools.read_errors or any(fits_size(node["allocatable"], requests) for node in pools.nodes):
            return Outcome(Status.UNKNOWN, PlacementReason.AUTOSCALER_UNKNOWN, summary, _POOL_REMEDY)
        return Outcome(Status.FAIL, EnvelopeReason.TOO_SMALL, summary, remedy)
    if job.refusals and not site.options.pod:
        return job.refusals[0]
    if not site.options.pod and (excess := build_quota_for_job(site, job, now=False).reserve_quota(job.record)):
        return build_quota_outcome(job, excess, now=False)
    if not fits_size(requests, MIN_TRAINING_SIZE):
        minimum = describe_size(MIN_TRAINING_SIZE)
        summary = f"A job may have only {describe_size(requests)}, and training needs {minimum}: {derivation}."
        return Outcome(Status.WARN, EnvelopeReason.BELOW_FLOOR, summary, remedy)
    return Outcome(Status.PASS, EnvelopeReason.COMPUTED, f"A job may have {describe_size(requests)}: {derivation}.")
