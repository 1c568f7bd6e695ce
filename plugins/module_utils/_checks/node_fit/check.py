"""The node_fit check: whether the job and the manifests' pods can be scheduled."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..._common.text import format_count
from ..._kubernetes.quantity import Amounts, format_size
from ..._kubernetes.versions import NEWEST_MINOR
from ..._model.finding import Finding, FindingRecord, Outcome, Status, build_finding
from ..._model.gpu_requirement import get_gpu_requirement
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..._simulation.admission.admit import AdmissionReason
from ..._simulation.admission.pod import AdmittedPod
from ..._simulation.admission.quota import QuotaTracker
from ..._simulation.planning.job import build_job_pod
from ..._simulation.planning.job_size import compute_envelope
from ..._simulation.planning.occupancy import build_cluster_state, list_current_pods
from ..._simulation.planning.outcomes import PLACEMENT_SNAPSHOT_KEYS
from ..._simulation.planning.workloads import list_demands_beside_job
from ..._simulation.scheduler.cluster import ClusterState
from ..._simulation.scheduler.explain import explain_refusals
from ..._simulation.scheduler.fit import SCHEDULER_FILTERS, FilterChain
from ..._simulation.scheduler.placement import place_pods
from ..base import Check
from .chart import ChartFit, evaluate_chart
from .client_lookup import evaluate_client_lookup
from .job import apply_gpu_fallback, evaluate_job
from .reasons import NodeFitReason
from .runtime_handlers import evaluate_runtime_handlers


class _JobSpec(NamedTuple):
    # The value of `measured.job_from`.
    source: str
    requests: Amounts
    limits: Amounts | None = None


def check_node_fit(site: Site) -> Finding:
    finding, minor = _evaluate_fit(site), site.snapshot.get("version") or 0
    if minor <= NEWEST_MINOR:
        return finding
    note = f"Kubernetes 1.{minor} was evaluated as 1.{NEWEST_MINOR}, the newest version that this collection knows."
    outcome = replace(finding.outcome, summary=f"{finding.outcome.summary} {note}")
    return replace(finding, outcome=outcome, measured={**finding.measured, "evaluated_as": f"1.{NEWEST_MINOR}"})


def _evaluate_fit(site: Site) -> Finding:
    try:
        site.get_nodes()
        site.get_pods()
        spec = _select_job_spec(site)
        requirement = site.get_cached(get_gpu_requirement)
    except MissingDataError as error:
        return build_finding([error.to_outcome()], fits=None, fits_now=None, slots=None)
    chart = evaluate_chart(site)
    if spec is None:
        return _build_finding_without_job(site, chart)
    job = build_job_pod(site, spec.requests, spec.limits)
    demands = list_demands_beside_job(site) if chart.demands else []
    fit = evaluate_job(site, job, demands)
    if fit.outcome.status in (Status.FAIL, Status.UNKNOWN) and requirement.gpus and requirement.fallback:
        cpu_job = build_job_pod(site, spec.requests, spec.limits, with_gpus=False)
        fit = apply_gpu_fallback(site, fit, evaluate_job(site, cpu_job, demands), requirement.gpus)
    outcome = _mark_size_assumed(fit.outcome) if spec.source == "chart_default" else fit.outcome
    is_admitted = not job.refusals and not QuotaTracker(site, job.namespace).reserve_quota(job.record)
    is_modelled = not any(warning.reason == AdmissionReason.NOT_MODELLED for warning in job.warnings)
    # gpu_exposure evaluates the RuntimeClass of any other job, which may fall back to CPU.
    runtime_outcomes = evaluate_runtime_handlers(site, [job] if site.options.pod else [])
    measured = {"job": format_size(job.requests), "job_from": spec.source, "requests": job.requests}
    return build_finding(
        [*evaluate_client_lookup(site), *chart.outcomes, outcome, *job.warnings, *runtime_outcomes],
        {**measured, "admitted": is_admitted, **chart.measured, **fit.measured},
        fits=fit.fits if chart.fits else chart.fits,
        fits_now=is_admitted and (_is_schedulable_now(site, job) if is_modelled else None),
        slots=fit.slots if is_modelled else None,
    )


def get_job_size(finding: FindingRecord) -> str | None:
    return finding["measured"].get("job") or None


def _select_job_spec(site: Site) -> _JobSpec | None:
    """Return None if the chart starts no jobs and the options define none."""
    options, profile, client = site.options, site.profile, site.get_required_client()
    if options.pod:
        return _JobSpec("pod", {})
    writes_size = options.rollout and profile.starts_jobs
    if options.requests and not writes_size:
        return _JobSpec("requests", options.requests, options.limits)
    if not profile.starts_jobs:
        return None
    if client and not writes_size:
        if installed := profile.get_installed_size():
            return _JobSpec("client", installed.requests, installed.limits)
        return _JobSpec("chart_default", profile.sizing.default_size)
    size = site.get_cached(compute_envelope).size
    # The options can name resources that the envelope does not size, such as ephemeral-storage.
    other_limits = {name: units for name, units in (options.limits or {}).items() if name not in size.requests}
    return _JobSpec("envelope", {**(options.requests or {}), **size.requests}, {**other_limits, **(size.limits or {})})


def _build_finding_without_job(site: Site, chart: ChartFit) -> Finding:
    summary = "No job is defined, and there is no new pod to place."
    outcome = Outcome(Status.PASS, NodeFitReason.NO_JOB, summary)
    if chart.demands:
        placement = place_pods(chart.demands, build_cluster_state(site, list_current_pods(site)))
        workloads = format_count(len(chart.demands), "workload")
        outcome = Outcome(Status.PASS, NodeFitReason.FITS, f"The pods of {workloads} fit now. No job is defined.")
        if placement.unschedulable_pod:
            cause = explain_refusals(placement.unschedulable_pod, placement.refusals).cause
            summary = f"The pods of {placement.unschedulable_pod.title} fit once other work ends: {cause}."
            outcome = Outcome(Status.WARN, NodeFitReason.BUSY, summary, "Let the running work end, or add a node.")
    measured = {"job": None, "job_from": "none", **chart.measured}
    return build_finding([*chart.outcomes, outcome], measured, fits=chart.fits, fits_now=None, slots=None)


def _is_schedulable_now(site: Site, job: AdmittedPod) -> bool:
    cluster = ClusterState(site, site.get_nodes(), site.get_pods())
    return bool(FilterChain(job, cluster, SCHEDULER_FILTERS).find_feasible_nodes())


def _mark_size_assumed(outcome: Outcome) -> Outcome:
    summary = f"The client has no readable job size, so the chart's default is assumed. {outcome.summary}"
    remedy = "Set preflight_requests, or let a rollout write the site's envelope."
    status = Status.WARN if outcome.status in (Status.PASS, Status.WARN) else Status.UNKNOWN
    return Outcome(status, NodeFitReason.SIZE_ASSUMED, summary, remedy)


CHECK = Check(
    "node_fit",
    "fit",
    PLACEMENT_SNAPSHOT_KEYS | {"apis", "namespace"},
    check_node_fit,
    get_job_size=get_job_size,
    option_groups=frozenset({"engine", "workload", "scheduling", "sizing"}),
)
