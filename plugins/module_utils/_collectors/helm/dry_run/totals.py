"""What no single dry run shows: the release's total use of quotas, its own collisions, and its unmounted claims."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...._common.schema import get_nested_value
from ...._kubernetes.object_quota import compute_object_usage
from ...._kubernetes.quantity import Amounts, add_amounts
from ...._model.dry_run import PHASES, RejectionCause
from .items import Item, ObjectKey
from .pods import DerivedItem, get_pod_template, get_replica_count, has_new_template, iter_claim_templates
from .rejections import RejectionError


def compute_added_usage(items: Sequence[Item], derived: Sequence[DerivedItem], claim_names: set[str]) -> Amounts:
    """Return the peak usage that `items`, all of one namespace, add. `claim_names` are the claims that exist."""
    total: Amounts = {}
    peak: Amounts = {}
    counted_keys: set[ObjectKey] = set()
    for phase in PHASES:
        transient: Amounts = {}
        for item in items:
            if item.phase == phase and item.admitted and not (item.name and item.key in counted_keys):
                is_transient = item.has_delete_policy("hook-succeeded")
                counted_keys.update(() if is_transient else [item.key])
                for usage in _iter_added_usage(item, derived, claim_names):
                    add_amounts(transient if is_transient else total, usage)
        add_amounts(transient, total)
        peak = {name: max(peak.get(name, 0), transient.get(name, 0)) for name in {*peak, *transient}}
    return {name: units for name, units in sorted(peak.items()) if units}


def _iter_added_usage(item: Item, derived: Sequence[DerivedItem], claim_names: set[str]) -> Iterator[Amounts]:
    before = compute_object_usage(item.group, item.plural, item.live) if item.live else {}
    if item.is_created or item.live:
        after = compute_object_usage(item.group, item.plural, item.admitted or {})
        yield {name: max(units - before.get(name, 0), 0) for name, units in after.items()}
    if (item.group, item.kind) == ("apps", "Deployment") and has_new_template(item):
        yield {"count/replicasets.apps": 1}
    admitted_claims = {other.name: other.admitted for other in derived if other.owner is item}
    replicas = get_replica_count(item.admitted) if item.kind == "StatefulSet" else 0
    for name, template in iter_claim_templates(item):
        # The claim that was dry-run has the default class.
        claim = admitted_claims.get(f"{name}-{item.name}-{replicas - 1}") or template
        for ordinal in range(replicas):
            if f"{name}-{item.name}-{ordinal}" not in claim_names:
                yield compute_object_usage("", "persistentvolumeclaims", claim)


def find_collisions(items: Sequence[Item]) -> Iterator[tuple[Item, RejectionError]]:
    """Yield each object that takes a name or a node port which an earlier one of the release takes."""
    created: dict[ObjectKey, Item] = {}
    services_by_port: dict[object, Item] = {}
    # Helm reads each object just before it writes it, unless it creates all of them.
    creates_all = not any(item.live or item.stored for item in items if item.phase in ("main", "removal"))
    for item in items:
        earlier = created.get(item.key) if item.name and item.is_created else None
        if earlier and not item.has_delete_policy("before-hook-creation") and (creates_all or item.is_hook):
            if earlier.phase == "setup":
                message = "Helm creates the release's namespace before the chart's objects"
                yield item, RejectionError(RejectionCause.OWN_NAMESPACE, "create", message)
            elif earlier.phase != "crds":
                yield item, RejectionError(RejectionCause.ALREADY_EXISTS, "create", "the chart creates it twice")
        if item.is_created and not item.has_delete_policy("hook-succeeded"):
            created[item.key] = item
        if item.is_core_kind("Service") and item.admitted and item.phase == "main":
            for port in get_nested_value(item.document, "spec", "ports") or ():
                if (number := port.get("nodePort")) and services_by_port.setdefault(number, item).key != item.key:
                    message = f"{services_by_port[number].title} also has the node port {number}"
                    yield item, RejectionError(RejectionCause.ALLOCATED, "create", message)


def list_unmounted_claims(items: Sequence[Item]) -> list[list[str]]:
    """Helm waits for the claims of the main phase before it runs a post hook, and no CronJob need have run by then."""
    mounted = set()
    for item in items:
        if item.phase == "main" and item.kind != "CronJob" and get_replica_count(item.admitted or item.document):
            for volume in get_nested_value(get_pod_template(item, item.document), "spec", "volumes") or ():
                mounted.add((item.namespace, get_nested_value(volume, "persistentVolumeClaim", "claimName")))
    return [
        [item.namespace or "", item.name]
        for item in items
        if item.phase == "main" and item.is_core_kind("PersistentVolumeClaim") and item.admitted
        if get_nested_value(item.live, "status", "phase") != "Bound" and (item.namespace, item.name) not in mounted
    ]
