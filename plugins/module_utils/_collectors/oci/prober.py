"""Probes the images of one registry concurrently, through its mirrors and over a bounded number of connections."""

from __future__ import annotations

import math
import threading
import time
from contextlib import ExitStack, closing
from typing import NamedTuple

from ..._common.errors import ReadError
from ..._kubernetes.images import Image
from ..._model.records import NodeRecord, RegistryProbeRecord
from ..context import ReadContext
from .endpoint import Credential, build_default_endpoint, get_api_host
from .mirrors import list_endpoints
from .node_config import read_node_config
from .registry import INCONCLUSIVE_KINDS, ManifestProbe
from .transport import HttpClient

# Seconds for one image at one endpoint.
REGISTRY_TIMEOUT = 5.0
MAX_CONNECTIONS_PER_REGISTRY = 12


class ImageQuery(NamedTuple):
    image: Image
    # Those of the pod's secrets that match the image, in the kubelet's order.
    credentials: tuple[Credential, ...]


def probe_registry(
    queries: list[ImageQuery], local_node: NodeRecord | None, registry_ca: str | None, context: ReadContext
) -> dict[ImageQuery, RegistryProbeRecord]:
    """Probe `queries`, which are all for one registry, through the mirrors of `local_node` if there is one."""
    host = queries[0].image.host
    try:
        config = read_node_config(local_node) if local_node else None
        endpoints = list_endpoints(config, host) if config else [build_default_endpoint(host)]
    except ReadError as error:
        return dict.fromkeys(queries, _build_failure_record(error))
    with ExitStack() as cleanup:
        clients = [cleanup.enter_context(closing(HttpClient(endpoint, registry_ca))) for endpoint in endpoints]
        return _RegistryProber(clients, context, local_node.get("platform", "") if local_node else "").probe_images(
            queries
        )


def _build_failure_record(error: ReadError) -> RegistryProbeRecord:
    return {"result": error.kind, "detail": str(error)}


class _RegistryProber:
    def __init__(self, clients: list[HttpClient], context: ReadContext, node_platform: str) -> None:
        self._clients, self._context, self._node_platform = clients, context, node_platform
        self._responsive_clients: set[HttpClient] = set()
        # Later images skip an endpoint that has never responded, so that its timeout elapses only once.
        self._connection_errors: dict[HttpClient, ReadError] = {}
        self._semaphore = threading.Semaphore(MAX_CONNECTIONS_PER_REGISTRY)

    def probe_images(self, queries: list[ImageQuery]) -> dict[ImageQuery, RegistryProbeRecord]:
        # A socket timeout covers neither DNS nor a response that arrives slowly, so there is an overall timeout too.
        # It precedes the site's deadline, at which the completed records would be discarded.
        attempt_count = math.ceil(len(queries) / MAX_CONNECTIONS_PER_REGISTRY) * len(self._clients)
        timeout = round(min(REGISTRY_TIMEOUT * (attempt_count + 0.2), self._context.get_remaining_seconds() * 0.9), 1)
        start_time = time.monotonic()
        futures = {query: self._context.submit(self._probe_image, query) for query in queries}
        records = {}
        for query, future in futures.items():
            try:
                records[query] = self._context.get_result(future, timeout, start_time=start_time)
            except ReadError as error:
                records[query] = {"result": "no_answer", "detail": str(error)}
        return records

    def _probe_image(self, query: ImageQuery) -> RegistryProbeRecord:
        """Try each endpoint in order, as containerd does after any error."""
        origin_host = get_api_host(query.image.host)
        errors: list[tuple[str, ReadError]] = []
        with self._semaphore:
            self._context.get_remaining_seconds()  # Raises if the read has ended meanwhile.
            for client in (client for client in self._clients if query.image.digest or client.endpoint.resolves_tags):
                host = client.endpoint.host
                try:
                    record = self._probe_endpoint(client, query)
                except ReadError as error:
                    errors.append((host, error))
                    continue
                if host != origin_host:
                    record["mirror"] = host
                return record
        if not errors:
            return {"result": "missing", "detail": "no host in its hosts.toml can pull and resolve"}
        if [host for host, _ in errors] == [origin_host]:
            return _build_failure_record(errors[0][1])
        # An endpoint without a conclusive response may still have the image.
        kinds = [error.kind for _, error in reversed(errors)]
        kind = next((kind for kind in kinds if kind in (*INCONCLUSIVE_KINDS, "login_needed")), kinds[0])
        return {"result": kind, "detail": "; ".join(f"{host}: {error}" for host, error in errors)}

    def _probe_endpoint(self, client: HttpClient, query: ImageQuery) -> RegistryProbeRecord:
        if client in self._connection_errors and client not in self._responsive_clients:
            raise self._connection_errors[client]
        # containerd uses the node's login only if the kubelet found no matching secret.
        credentials = query.credentials or (client.endpoint.node_credential or Credential(),)
        probe = ManifestProbe(client, query.image, time.monotonic() + REGISTRY_TIMEOUT, self._node_platform)
        try:
            record: RegistryProbeRecord = {"result": "found", "platforms": probe.fetch_platforms(credentials)}
            if probe.layer_sizes:
                record["layers"] = probe.layer_sizes
            return record
        except ValueError:  # Its text may quote a URL that holds a token.
            raise ReadError("no_answer", "a URL that is not valid") from None
        except ReadError as error:
            if error.transient and not probe.has_response:
                self._connection_errors[client] = error
            if error.kind == "refused" and set(credentials) == {Credential()}:
                raise ReadError("login_needed", str(error)) from None
            if error.kind == "refused" and not query.credentials:
                raise ReadError("node_login_refused", str(error)) from None
            raise
        finally:
            if probe.has_response:
                self._responsive_clients.add(client)
