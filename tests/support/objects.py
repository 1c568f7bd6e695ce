"""Builders of Kubernetes objects that a real API server accepts. They apply no rule of the product."""

import base64
import json
from typing import Any

Object = dict[str, Any]

IMAGE = "registry.invalid/app:1"
CLIENT_LABELS = {"app.kubernetes.io/name": "client", "app.kubernetes.io/managed-by": "Helm"}


def drop_none_values(**fields: Any) -> Object:
    """The fields that are not None."""
    return {key: value for key, value in fields.items() if value is not None}


def build_resource(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Object:
    """Any object. `labels`, `annotations` and `ownerReferences` go into its metadata, and None is left out."""
    metadata_fields = {key: fields.pop(key, None) for key in ("labels", "annotations", "ownerReferences")}
    metadata = drop_none_values(name=name, namespace=namespace, **metadata_fields)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **drop_none_values(**fields)}


def build_namespace(name: str, labels: Object | None = None) -> Object:
    return build_resource("v1", "Namespace", name, labels=labels)


def build_taint(key: str, effect: str = "NoSchedule", value: str | None = None) -> Object:
    return drop_none_values(key=key, value=value, effect=effect)


def build_node(
    name: str,
    cpu: str | int = "8",
    memory: str | int = "32Gi",
    *,
    pods: int = 110,
    extra: Object | None = None,
    capacity: Object | None = None,
    labels: Object | None = None,
    taints: list[Object] | None = None,
    ready: bool = True,
    unschedulable: bool | None = None,
    arch: str = "amd64",
    images: list[str] | None = None,
    provider_id: str | None = None,
) -> Object:
    """`cpu`, `memory`, `pods` and `extra` are allocatable. Capacity is the same, with `capacity` merged into it."""
    allocatable = {
        key: str(value) for key, value in {"cpu": cpu, "memory": memory, "pods": pods, **(extra or {})}.items()
    }
    standard = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": arch}
    return build_resource(
        "v1",
        "Node",
        name,
        labels={**standard, **(labels or {})},
        spec=drop_none_values(taints=taints, unschedulable=unschedulable, providerID=provider_id),
        status=drop_none_values(
            allocatable=allocatable,
            capacity={**allocatable, **{key: str(value) for key, value in (capacity or {}).items()}},
            conditions=[{"type": "Ready", "status": str(ready)}],
            nodeInfo={"architecture": arch, "operatingSystem": "linux"},
            images=images and [{"names": [image]} for image in images],
        ),
    )


def build_container(
    name: str = "main",
    requests: Object | None = None,
    limits: Object | None = None,
    *,
    image: str = IMAGE,
    env: dict[str, str] | None = None,
    **fields: Any,
) -> Object:
    return drop_none_values(
        name=name,
        image=image,
        resources=drop_none_values(requests=requests or None, limits=limits or None),
        env=env and [{"name": key, "value": value} for key, value in env.items()],
        **fields,
    )


def build_pod_spec(
    cpu: str | int | None = None,
    memory: str | int | None = None,
    *,
    extra: Object | None = None,
    image: str = IMAGE,
    env: dict[str, str] | None = None,
    pull_secrets: list[str] | None = None,
    **spec: Any,
) -> Object:
    """One container that requests `cpu`, `memory` and `extra`. Other keywords are PodSpec fields, and win."""
    # The API server demands a limit equal to the request for GPUs and huge pages.
    limits = {key: str(value) for key, value in (extra or {}).items()}
    requests = {key: str(value) for key, value in drop_none_values(cpu=cpu, memory=memory, **limits).items()}
    secret_references = pull_secrets and [{"name": name} for name in pull_secrets]
    containers = [build_container("main", requests, limits, image=image, env=env)]
    return drop_none_values(**{"containers": containers, "imagePullSecrets": secret_references, **spec})


def build_pod(
    name: str,
    cpu: str | int | None = None,
    memory: str | int | None = None,
    *,
    node: str | None = None,
    namespace: str = "default",
    phase: str | None = None,
    labels: Object | None = None,
    owner: tuple[str, str] | None = None,
    terminating: bool = False,
    status: Object | None = None,
    **spec: Any,
) -> Object:
    """A pod on `node` is Running unless `phase` says otherwise. `owner` is (kind, name). See also `build_pod_spec`."""
    phase = phase or ("Running" if node else None)
    pod = build_resource(
        "v1",
        "Pod",
        name,
        namespace,
        labels=labels,
        ownerReferences=owner and [_build_owner_reference(*owner)],
        spec=build_pod_spec(cpu, memory, **{"nodeName": node, **spec}),
        status={**drop_none_values(phase=phase), **(status or {})} or None,
    )
    if terminating:
        pod["metadata"]["deletionTimestamp"] = "2126-01-01T00:00:00Z"  # Its grace period has not ended.
    return pod


def _build_owner_reference(kind: str, name: str) -> Object:
    api_version = "batch/v1" if kind == "Job" else "apps/v1"
    return {"apiVersion": api_version, "kind": kind, "name": name, "uid": f"uid-{name}", "controller": True}


def build_deployment(
    name: str,
    cpu: str | int | None = None,
    memory: str | int | None = None,
    *,
    namespace: str | None = "default",
    replicas: int = 1,
    labels: Object | None = None,
    annotations: Object | None = None,
    pod_labels: Object | None = None,
    strategy: Object | None = None,
    **spec: Any,
) -> Object:
    """Other keywords are `build_pod_spec`'s."""
    pod_labels = pod_labels or {"app": name}
    template = {"metadata": {"labels": pod_labels}, "spec": build_pod_spec(cpu, memory, **spec)}
    body = drop_none_values(
        replicas=replicas, selector={"matchLabels": pod_labels}, strategy=strategy, template=template
    )
    return build_resource("apps/v1", "Deployment", name, namespace, labels=labels, annotations=annotations, spec=body)


def build_client(
    release: str = "tracebloc",
    *,
    namespace: str = "tracebloc",
    env: dict[str, str] | None = None,
    image: str = IMAGE,
    **spec: Any,
) -> Object:
    """The jobs-manager Deployment as the client chart renders it, with its settings in `env`."""
    return build_deployment(
        f"{release}-jobs-manager",
        namespace=namespace,
        labels={**CLIENT_LABELS, "app.kubernetes.io/instance": release},
        annotations={"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace},
        pod_labels={"app": "manager"},
        **{"containers": [build_container("api", {"cpu": "350m", "memory": "1536Mi"}, image=image, env=env)], **spec},
    )


def encode_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def build_secret(name: str, data: dict[str, str], *, namespace: str = "default", type: str = "Opaque") -> Object:
    """`data` is plain text."""
    return build_resource(
        "v1", "Secret", name, namespace, type=type, data={key: encode_base64(text) for key, text in data.items()}
    )


def build_pull_secret(
    name: str,
    registry: str = "registry.invalid",
    username: str = "puller",
    password: str = "lab-password",
    *,
    namespace: str = "default",
) -> Object:
    """What `kubectl create secret docker-registry` makes."""
    entry = {"username": username, "password": password, "auth": encode_base64(f"{username}:{password}")}
    data = {".dockerconfigjson": json.dumps({"auths": {registry: entry}})}
    return build_secret(name, data, namespace=namespace, type="kubernetes.io/dockerconfigjson")


def build_service_account(
    name: str = "default", *, namespace: str = "default", pull_secrets: list[str] | None = None
) -> Object:
    secret_references = pull_secrets and [{"name": secret_name} for secret_name in pull_secrets]
    return build_resource("v1", "ServiceAccount", name, namespace, imagePullSecrets=secret_references)


def build_limit_range(*limits: Object, name: str = "limits", namespace: str = "default") -> Object:
    """Each item is of type Container unless it says otherwise."""
    return build_resource(
        "v1", "LimitRange", name, namespace, spec={"limits": [{"type": "Container", **item} for item in limits]}
    )


def build_quota(
    hard: Object, used: Object | None = None, *, name: str = "quota", namespace: str = "default", **spec: Any
) -> Object:
    """With the status that the quota controller would write."""
    status = {"hard": hard, "used": {**dict.fromkeys(hard, "0"), **(used or {})}}
    return build_resource("v1", "ResourceQuota", name, namespace, spec={"hard": hard, **spec}, status=status)
