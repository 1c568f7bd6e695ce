"""Collects a registry probe for each image that the site will pull, with the logins that the kubelet would use."""

from __future__ import annotations

from collections.abc import Iterator

from .base import Collector, CollectorInput, Read


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    if inputs.site.options.verify_registry:
        from .oci.plan import plan_probes  # A site compiles each module that it imports.

        yield from plan_probes(inputs)


# Not reusable: a chart can change a secret's logins, and the snapshot key has only the secret's name.
COLLECTOR = Collector(
    "images",
    _plan_reads,
    depends_on=("version", "nodes", "deployments", "secrets"),
    is_reusable=False,
    convert_error=lambda error: {"result": "no_answer", "detail": str(error)},
)
