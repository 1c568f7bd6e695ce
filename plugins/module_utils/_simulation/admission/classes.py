"""The RuntimeClass and Priority admission plugins: each copies a class's settings into the pod, or rejects it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.schema import Json
from ..._kubernetes.quantity import parse_amounts
from ..._model.records import PriorityClassRecord
from ..._model.site import Site

_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


def apply_runtime_class(site: Site, spec: Json) -> Iterator[str]:
    name = spec.get("runtimeClassName")
    runtime_class = site.get_runtime_classes().get(name) if name else None
    if name and not runtime_class:
        yield f"RuntimeClass {name} does not exist"
    overhead = runtime_class["overhead"] if runtime_class else {}
    if spec.get("overhead") and parse_amounts(spec["overhead"]) != parse_amounts(overhead):
        yield "its overhead is not that of its RuntimeClass"
    if runtime_class:
        selector = spec.get("nodeSelector", {})
        for key, value in runtime_class["node_selector"].items():
            if selector.get(key, value) != value:
                yield f"its node selector conflicts with RuntimeClass {name} over {key}"
        spec["overhead"] = overhead
        spec["nodeSelector"] = {**runtime_class["node_selector"], **selector}
        spec["tolerations"] = spec.get("tolerations", []) + runtime_class["tolerations"]


def apply_priority_class(site: Site, spec: Json) -> Iterator[str]:
    name = spec.get("priorityClassName")
    if name in _SYSTEM_PRIORITIES:
        priority_class: PriorityClassRecord | None = {
            "name": name,
            "value": _SYSTEM_PRIORITIES[name],
            "default": False,
            "preemption": "PreemptLowerPriority",
        }
    elif name:
        priority_class = site.get_priority_classes().get(name)
        if not priority_class:
            yield f"PriorityClass {name} does not exist"
            return
    else:
        # Few clusters have a default class, so a denied list is not reported.
        classes = site.get_priority_classes().values() if "priorityclasses" in site.snapshot else ()
        priority_class = min(
            (record for record in classes if record["default"]), key=lambda record: record["value"], default=None
        )
    value = priority_class["value"] if priority_class else 0
    if spec.setdefault("priority", value) != value:
        yield f"its priority is {spec['priority']}, but its PriorityClass gives {value}"
    if priority_class:
        if spec.setdefault("preemptionPolicy", priority_class["preemption"]) != priority_class["preemption"]:
            yield f"its preemptionPolicy is not that of PriorityClass {priority_class['name']}"
        spec["priorityClassName"] = priority_class["name"]
