"""The table of checks, in report order, and the function that runs them."""

from __future__ import annotations

import traceback
from collections.abc import Collection
from pathlib import Path

from .._model.finding import FindingRecord, build_finding
from .._model.site import Site
from .._model.snapshot import MissingDataError
from .base import Check
from .cluster_health.check import CHECK as CLUSTER_HEALTH
from .egress import CHECK as EGRESS
from .envelope import CHECK as ENVELOPE
from .gpu_exposure.check import CHECK as GPU_EXPOSURE
from .host.check import CHECK as HOST
from .machine_capacity.check import CHECK as MACHINE_CAPACITY
from .node_fit.check import CHECK as NODE_FIT
from .pull_secret.check import CHECK as PULL_SECRET
from .release.check import CHECK as RELEASE
from .rules.check import CHECK as RULES

CHECKS: dict[str, Check] = {
    check.name: check
    for check in (
        NODE_FIT,
        ENVELOPE,
        PULL_SECRET,
        GPU_EXPOSURE,
        MACHINE_CAPACITY,
        CLUSTER_HEALTH,
        HOST,
        EGRESS,
        RULES,
        RELEASE,
    )
}


def run_checks(site: Site, names: Collection[str] | None = None) -> dict[str, FindingRecord]:
    """Run the checks in `names` (default: all) that apply to `site`. An exception affects only its own check."""
    findings = {}
    for check in _select_checks(names):
        try:
            if check.applies(site):
                findings[check.name] = check.run(site).to_record()
        except MissingDataError as error:
            findings[check.name] = build_finding([error.to_outcome()]).to_record()
        except Exception as error:
            # The exception's text is omitted, because it could quote a credential.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"Check {check.name} raised {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}."
            findings[check.name] = build_finding([MissingDataError("internal_error", message).to_outcome()]).to_record()
    return findings


def list_snapshot_keys(names: Collection[str] | None = None) -> frozenset[str]:
    """Return the collector keys that the checks in `names` (default: all) need."""
    return frozenset(key for check in _select_checks(names) for key in check.snapshot_keys)


def _select_checks(names: Collection[str] | None) -> list[Check]:
    return [check for name, check in CHECKS.items() if names is None or name in names]
