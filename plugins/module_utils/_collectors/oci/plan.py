"""Plans the registry requests for a site's images, each with the logins that the kubelet would try."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..._kubernetes.images import parse_image
from ..._kubernetes.keyring import find_matching_logins, parse_pull_secret
from ..._model.pulls import index_chart_secrets, plan_pulls
from ..._model.records import NodeRecord, RegistryProbeRecord
from ..base import CollectorInput, Read
from ..context import ReadContext
from ..host.identity import find_local_nodes
from .endpoint import Credential
from .prober import ImageQuery, probe_registry


def plan_probes(inputs: CollectorInput) -> Iterator[Read]:
    """Plan one read for each registry, so that one that is silent does not delay another."""
    site = inputs.site
    chart_logins = {key: parse_pull_secret(secret)[1] for key, secret in index_chart_secrets(site).items()}
    logins_by_secret = {**inputs.logins, **chart_logins}
    queries_by_host: dict[str, dict[str, ImageQuery]] = {}
    for pull in plan_pulls(site).pulls:
        if pull.policy != "Never":
            image = parse_image(pull.image)
            logins = [login for name in pull.secrets for login in logins_by_secret.get((pull.namespace, name), ())]
            credentials = dict.fromkeys(Credential(login.credential) for login in find_matching_logins(logins, image))
            queries_by_host.setdefault(image.host, {})[pull.key] = ImageQuery(image, tuple(credentials))
    nodes = site.snapshot.get("nodes", [])
    for queries in queries_by_host.values():
        yield Read(tuple(queries), partial(_fetch_probes, queries, nodes, site.options.registry_ca, inputs.context))


def _fetch_probes(
    queries: dict[str, ImageQuery], nodes: list[NodeRecord], registry_ca: str | None, context: ReadContext
) -> dict[str, RegistryProbeRecord]:
    local_node = next(iter(find_local_nodes(nodes)), None)
    records = probe_registry(list(dict.fromkeys(queries.values())), local_node, registry_ca, context)
    return {key: records[query] for key, query in queries.items()}
