"""The table of collectors, by key."""

from __future__ import annotations

from collections.abc import Collection

from . import analyzed_objects, docker_engine, egress, images, pull_secrets
from .base import Collector
from .host import data_directories, system
from .kubernetes import autoscaler, certificates, collectors, devices, health, kubelets, webhooks

COLLECTORS: dict[str, Collector] = {
    collector.key: collector
    for collector in (
        *collectors.COLLECTORS,
        *devices.COLLECTORS,
        autoscaler.COLLECTOR,
        pull_secrets.COLLECTOR,
        images.COLLECTOR,
        analyzed_objects.COLLECTOR,
        docker_engine.COLLECTOR,
        *health.COLLECTORS,
        *webhooks.COLLECTORS,
        certificates.COLLECTOR,
        system.COLLECTOR,
        data_directories.COLLECTOR,
        kubelets.COLLECTOR,
        egress.COLLECTOR,
    )
}


def select_collectors(keys: Collection[str] | None) -> list[Collector]:
    """Return the collectors of `keys` (None is all), the required ones, and their transitive dependencies."""
    selected_keys: set[str] = set()
    stack = [*(COLLECTORS if keys is None else keys), *(key for key in COLLECTORS if COLLECTORS[key].is_required)]
    while stack:
        collector = COLLECTORS[stack.pop()]
        if collector.key not in selected_keys:
            selected_keys.add(collector.key)
            stack += [*collector.depends_on, *collector.replans_after]
    return [collector for key, collector in COLLECTORS.items() if key in selected_keys]
