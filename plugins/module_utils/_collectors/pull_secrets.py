"""Collects each pull secret that a pod names or inherits, with one `get`. Secrets are never listed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._kubernetes.keyring import parse_pull_secret
from .._model.pulls import index_chart_secrets, plan_pulls
from .base import Collector, CollectorInput, Read, create_read
from .kubernetes.api import build_resource_path

_SECRET_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    chart_secrets = index_chart_secrets(inputs.site)
    for namespace, name in plan_pulls(inputs.site).secrets:
        if (namespace, name) not in chart_secrets:
            yield create_read(f"secrets/{namespace}/{name}", _fetch_secret, inputs, namespace, name)


def _fetch_secret(inputs: CollectorInput, namespace: str, name: str) -> object:
    """Return the secret's record, or None if it does not exist. Store its logins in `inputs.logins`."""
    # A pod may name any string, and the path of a secret named "." is that of the whole list.
    if not _SECRET_NAME.fullmatch(name):
        return None
    secret = inputs.get_api().get_object(build_resource_path("v1", "secrets", namespace, name))
    if secret is None:
        return None
    record, inputs.logins[namespace, name] = parse_pull_secret(secret)
    return record


# Not reusable: a snapshot lacks the logins that the image probes need.
COLLECTOR = Collector(
    "secrets", _plan_reads, depends_on=("deployments",), replans_after=("serviceaccounts",), is_reusable=False
)
