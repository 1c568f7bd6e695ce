"""Evaluates one site: reads it, plans its release, and runs the checks. It imports no Ansible and is thread-safe."""

import time
import traceback
from pathlib import Path
from typing import NotRequired, TypedDict

from ...module_utils._checks.table import list_snapshot_keys, run_checks
from ...module_utils._collectors.reader import read_site
from ...module_utils._common.errors import InputError, ReadError
from ...module_utils._model.clock import record_reader_clock
from ...module_utils._model.records import Snapshot
from ...module_utils._model.site import Site
from ...module_utils._model.site_facts import SiteFacts, build_site_facts
from ...module_utils._model.snapshot import create_failed_snapshot, format_timestamp
from .._config.site_config import SiteConfig
from .._rollout.deferral import get_settled_deployment
from .._rollout.plan import ReleasePlan, plan_release
from .._rollout.site_client import SiteClient
from .._storage.records import Deployment, SiteResult
from .._storage.run_state import RunState
from .._storage.snapshots import load_saved_site, save_snapshot
from .verdict import build_site_result, build_unread_result

# A rollout reads these only once it has rendered the chart, which names the images and their secrets.
_CHART_DEPENDENT_KEYS = frozenset({"images", "secrets"})


class SiteEvaluation(TypedDict):
    result: SiteResult
    evaluated_at: str
    seconds: float
    # These are set only in a rollout. See `PlannedSite`.
    plan: ReleasePlan | None
    target_key: str | None
    # The result of a site that is unchanged or deferred, and so takes no place in a wave.
    settled_deployment: Deployment | None
    # For rules and `preflight.site`. Neither the run's state nor a report keeps them.
    facts: NotRequired[SiteFacts]


def build_failed_evaluation(kind: str, message: str) -> SiteEvaluation:
    return _build_evaluation(build_unread_result(kind, message))


def _build_evaluation(result: SiteResult) -> SiteEvaluation:
    return SiteEvaluation(
        result=result, evaluated_at=format_timestamp(), seconds=0, plan=None, target_key=None, settled_deployment=None
    )


def load_offline_snapshot(config: SiteConfig) -> Snapshot | None:
    """Return the snapshot of a site that must not be contacted, or None for any other site."""
    if config.options.snapshot_file:
        try:
            return load_saved_site(Path(config.options.snapshot_file), config.options)
        except InputError as error:
            return create_failed_snapshot("bad_file", str(error))
    if config.is_cluster_unnamed:
        message = "Several sites have a local connection, and this one names neither a kubeconfig nor a context."
        return create_failed_snapshot("unnamed_cluster", message)
    return None


def evaluate_site(config: SiteConfig, client: SiteClient, state: RunState) -> SiteEvaluation:
    """Never raise: any failure becomes the site's verdict. `state` holds the run's pinned charts."""
    started_at, evaluated_at = time.monotonic(), format_timestamp()
    try:
        evaluation = _evaluate_site(config, client, state)
    except InputError as error:
        evaluation = build_failed_evaluation("bad_variable", str(error))
    except ReadError as error:
        evaluation = build_failed_evaluation(error.kind, str(error))
    except Exception as error:
        # The exception's text is omitted, because it could quote a credential.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"The evaluation raised {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}."
        evaluation = build_failed_evaluation("internal_error", message)
    return {**evaluation, "evaluated_at": evaluated_at, "seconds": time.monotonic() - started_at}


def _evaluate_site(config: SiteConfig, client: SiteClient, state: RunState) -> SiteEvaluation:
    options = config.options
    keys = list_snapshot_keys() - _CHART_DEPENDENT_KEYS if config.chart else list_snapshot_keys()
    snapshot = load_offline_snapshot(config)
    if not snapshot:
        start_time, is_saved = time.time(), bool(options.snapshot_dir)
        snapshot = client.call_operation(read_site, options, keys=sorted(keys), include_optional_resources=is_saved)
        record_reader_clock(snapshot, start_time, time.time())
    planned = plan_release(config, snapshot, client, state) if config.chart else None
    site = planned.site if planned else Site(snapshot, options)
    save_snapshot(options, config.name, site.snapshot)
    evaluation = _build_evaluation(build_site_result(site, run_checks(site)))
    evaluation["facts"] = build_site_facts(site)
    if planned:
        settled = planned.plan and get_settled_deployment(planned.plan, is_defer_requested=options.defer)
        evaluation.update({"plan": planned.plan, "target_key": planned.target_key, "settled_deployment": settled})
    return evaluation
