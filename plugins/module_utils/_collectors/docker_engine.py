"""Collects the Docker engine's capacity, and the containers that are Kubernetes nodes."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

from .._common.errors import ReadError
from .._common.schema import Json, get_nested_value
from .._common.text import to_single_line
from .._kubernetes.quantity import CORE
from .._model.records import ContainerRecord, EngineRecord
from .addresses import is_local_address
from .base import Collector, CollectorInput, Read, create_read
from .context import ReadContext, find_program
from .engine_socket import ERROR_KIND, EngineSocket, find_default_socket
from .packages import is_package_installed

_TIMEOUT_SECONDS = 5
# For each tool, the label that names a container's cluster.
_CLUSTER_LABELS = {"k3d": "k3d.cluster", "kind": "io.x-k8s.kind.cluster", "minikube": "name.minikube.sigs.k8s.io"}
_NODE_ROLES = (None, "server", "agent", "control-plane", "worker")


def read_engine(docker_host: str | None, server_url: str, context: ReadContext) -> EngineRecord | None:
    """Return None if the site has no engine. `server_url` is that of the cluster's API server."""
    host, docker_context = _resolve_endpoint(docker_host)
    is_local = host.startswith("unix://")
    if is_local and not os.path.exists(host.removeprefix("unix://")):
        if docker_host:
            raise ReadError(ERROR_KIND, f"there is no socket at {host}")
        return None
    info, containers = _query_engine(host, docker_context, context)
    nodes = [(container, record) for container in containers if (record := _build_container_record(container))]
    addresses = {urlsplit(host).hostname, *(address for node, _ in nodes for address in _list_addresses(node))}
    api_host = urlsplit(server_url).hostname or ""
    return {
        "memory": info.get("MemTotal") or 0,
        "cpu": (info.get("NCPU") or 0) * CORE,
        "host_memory": _get_host_memory() if is_local else None,
        # Names such as kind-control-plane are the same on every machine, so a remote cluster's nodes may match too.
        "serves_cluster": bool(nodes) and (api_host in addresses or is_local_address(api_host)),
        "containers": sorted((record for _, record in nodes), key=lambda record: record["name"]),
    }


def _resolve_endpoint(docker_host: str | None) -> tuple[str, str | None]:
    """Return the engine's address as the docker CLI selects it, and the Docker context that defines it."""
    if host := docker_host or os.environ.get("DOCKER_HOST"):
        return f"unix://{host}" if host.startswith("/") else host, None
    directory = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"))
    name = os.environ.get("DOCKER_CONTEXT") or get_nested_value(_load_json(directory / "config.json"), "currentContext")
    if not name or name == "default":
        return f"unix://{find_default_socket()}", None
    metadata = _load_json(directory / "contexts" / "meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json")
    if not (host := get_nested_value(metadata, "Endpoints", "docker", "Host")):
        raise ReadError(ERROR_KIND, f"the Docker context {name!r} does not exist")
    return host, name


def _load_json(path: Path) -> object:
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    return None


def _query_engine(host: str, docker_context: str | None, context: ReadContext) -> tuple[Json, list[Json]]:
    """Return the engine's info, and the inspection of each container that has a cluster label."""
    socket_path = host.removeprefix("unix://") if host.startswith("unix://") else None
    # There, `docker` may be a wrapper of podman, whose output has another format.
    if socket_path and "podman" in os.path.basename(os.path.realpath(socket_path)):
        return _query_socket(socket_path)
    if program := find_program("docker"):
        return _query_with_program(
            program, f"--context={docker_context}" if docker_context else f"--host={host}", context
        )
    # Over SSH the package needs paramiko, and starts a process that no deadline ends.
    if is_package_installed("docker") and not host.startswith("ssh://"):
        return _query_with_package(host, docker_context)
    if socket_path:
        return _query_socket(socket_path)
    raise ReadError(ERROR_KIND, f"the site has neither the docker program nor a Python package that can reach {host}")


def _query_socket(path: str) -> tuple[Json, list[Json]]:
    engine = EngineSocket(path, _TIMEOUT_SECONDS + 1)
    rows = [row for row in engine.get_document("/containers/json?all=1") if _find_tool(row.get("Labels") or {})]
    return engine.get_document("/info"), [engine.get_document(f"/containers/{row['Id']}/json") for row in rows]


def _query_with_package(host: str, docker_context: str | None) -> tuple[Json, list[Json]]:
    import docker  # Only a site that has an engine and no CLI pays for the import.

    try:
        if docker_context:
            tls = docker.ContextAPI.get_context(docker_context).TLSConfig
        else:
            tls = docker.utils.kwargs_from_env().get("tls")
        is_tcp = host.startswith(("tcp://", "https://"))
        with closing(docker.APIClient(host, timeout=_TIMEOUT_SECONDS + 1, tls=is_tcp and tls)) as client:
            container_ids = [row["Id"] for row in client.containers(all=True) if _find_tool(row.get("Labels") or {})]
            return client.info(), [client.inspect_container(container_id) for container_id in container_ids]
    except (docker.errors.DockerException, OSError) as error:
        raise ReadError(ERROR_KIND, f"the request to {host} failed: {to_single_line(error)}") from None


def _query_with_program(program: str, endpoint_flag: str, context: ReadContext) -> tuple[Json, list[Json]]:
    def run_docker(*arguments: str) -> str:
        try:
            result = context.run_program([program, endpoint_flag, *arguments])
        except OSError as error:
            raise ReadError(ERROR_KIND, f"{program} can't be run: {error.strerror}") from None
        if result.return_code:
            raise ReadError(ERROR_KIND, f"`docker {arguments[0]}` failed: {to_single_line(result.stderr)}")
        return result.stdout.decode(errors="replace")

    label_template = "".join(f'{{{{.Label "{label}"}}}}' for label in _CLUSTER_LABELS.values())
    rows = [line.split() for line in run_docker("ps", "--all", f"--format={{{{.ID}}}} {label_template}").splitlines()]
    container_ids = [row[0] for row in rows if len(row) > 1]
    info = json.loads(run_docker("info", "--format={{json .}}"))
    return info, json.loads(run_docker("inspect", *container_ids)) if container_ids else []


def _find_tool(labels: dict[str, str]) -> str | None:
    return next((tool for tool, label in _CLUSTER_LABELS.items() if labels.get(label)), None)


def _build_container_record(container: Json) -> ContainerRecord | None:
    """Return None unless `container` is a node. No other label is copied: k3d stores the cluster's token in one."""
    labels, limits = get_nested_value(container, "Config", "Labels") or {}, container.get("HostConfig") or {}
    tool = _find_tool(labels)
    if not tool or labels.get("k3d.role", labels.get("io.x-k8s.kind.role")) not in _NODE_ROLES:
        return None
    cluster_name = labels[_CLUSTER_LABELS[tool]]
    cpu_quota = max(limits.get("CpuQuota") or 0, 0) * CORE // (limits.get("CpuPeriod") or 100_000)
    return {
        "name": container["Name"].lstrip("/"),
        "tool": tool,
        # minikube labels each node with its own name: PROFILE, PROFILE-m02 and so on.
        "cluster": re.sub(r"-m[0-9]{2,}$", "", cluster_name) if tool == "minikube" else cluster_name,
        "running": bool(get_nested_value(container, "State", "Running")),
        "memory": limits.get("Memory") or 0,
        "cpu": (limits.get("NanoCpus") or 0) // 10**6 or cpu_quota,
    }


def _list_addresses(container: Json) -> list[str]:
    networks = (get_nested_value(container, "NetworkSettings", "Networks") or {}).values()
    return [container["Name"].lstrip("/"), *(network["IPAddress"] for network in networks if network.get("IPAddress"))]


def _get_host_memory() -> int | None:
    """Return the physical memory in bytes, on Linux and macOS."""
    try:
        return max(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), 0) or None
    except (OSError, ValueError):
        return None


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    server_url = inputs.get_api().transport.kube_context.cluster["server"]
    yield create_read("engine", read_engine, inputs.site.options.docker_host, server_url, inputs.context)


COLLECTOR = Collector("engine", _plan_reads, timeout=_TIMEOUT_SECONDS, error_kind=ERROR_KIND)
