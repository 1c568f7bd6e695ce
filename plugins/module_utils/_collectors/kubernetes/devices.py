"""Collects DeviceClasses only if a driver publishes devices, and ResourceClaims only if a class serves a resource."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.devices import select_classes_by_resource
from ..base import Collector, CollectorInput, Read, create_read
from .records import list_records


def _plan_classes(inputs: CollectorInput) -> Iterator[Read]:
    if any(record["devices"] for record in inputs.site.snapshot.get("resourceslices", ())):
        yield create_read("deviceclasses", list_records, inputs.get_api(), "deviceclasses")


def _plan_claims(inputs: CollectorInput) -> Iterator[Read]:
    if select_classes_by_resource(inputs.site.snapshot, inputs.site.extended_resources):
        yield create_read("resourceclaims", list_records, inputs.get_api(), "resourceclaims")


COLLECTORS = (
    Collector("deviceclasses", _plan_classes, depends_on=("resourceslices",)),
    Collector("resourceclaims", _plan_claims, depends_on=("deviceclasses", "version")),
)
