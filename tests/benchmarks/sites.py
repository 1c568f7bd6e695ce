"""Clusters to measure on, with pods about as large as real ones."""

import hashlib
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import ClassVar

from tests.lab.cluster import Cluster
from tests.lab.process import wait_until
from tests.support import objects
from tests.support.objects import Object

_CREATED = "2026-01-01T00:00:00Z"


def _add_identity(api_object: Object) -> Object:
    uid = hashlib.md5(api_object["metadata"]["name"].encode()).hexdigest()
    api_object["metadata"].update(uid=uid, creationTimestamp=_CREATED)
    return api_object


def build_nodes(count: int) -> list[Object]:
    images = [f"registry.invalid/team/app-{index}:1.{index}" for index in range(25)]
    return [
        _add_identity(
            objects.build_node(f"node-{index}", 32, "128Gi", labels={"zone": f"zone-{index % 3}"}, images=images)
        )
        for index in range(count)
    ]


def generate_pods(count: int, node_count: int) -> Iterator[Object]:
    for index in range(count):
        app = f"app-{index // 10}"
        generator = random.Random(app)
        env = {f"SETTING_{k}": f"{generator.getrandbits(96):x}" for k in range(24)}
        requests = {"cpu": f"{generator.randrange(10, 500, 10)}m", "memory": f"{generator.randrange(32, 2048, 32)}Mi"}
        probe = {"httpGet": {"path": "/healthz", "port": 8080}}
        mounts = [{"name": "settings", "mountPath": "/etc/app", "readOnly": True}]
        main = objects.build_container("main", requests, requests, env=env, livenessProbe=probe, volumeMounts=mounts)
        running = {"name": "main", "ready": True, "image": objects.IMAGE, "state": {"running": {"startedAt": _CREATED}}}
        running.update(
            resources=main["resources"], containerID=f"containerd://{random.Random(index).getrandbits(256):x}"
        )
        kinds = ("PodScheduled", "Initialized", "PodReadyToStartContainers", "ContainersReady", "Ready")
        pod = objects.build_pod(
            f"{app}-{index}",
            node=f"node-{index % node_count}",
            namespace=f"team-{index // 300}",
            labels={"app": app, "pod-template-hash": f"{generator.getrandbits(40):x}"},
            owner=("Job" if index % 7 == 0 else "ReplicaSet", app),
            containers=[main],
            volumes=[{"name": "settings", "configMap": {"name": app}}],
            status={
                "conditions": [{"type": kind, "status": "True", "lastTransitionTime": _CREATED} for kind in kinds],
                "containerStatuses": [running],
            },
        )
        pod["metadata"]["managedFields"] = [
            {"manager": manager, "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": owned}
            for manager, owned in (
                ("controller", _build_field_set({"spec": pod["spec"]})),
                ("kubelet", _build_field_set(pod["status"])),
            )
        ]
        yield _add_identity(pod)


def _build_field_set(value: object) -> Object:
    if isinstance(value, list):
        return {f'k:{{"name":"{item.get("name", item.get("type"))}"}}': _build_field_set(item) for item in value}
    return (
        {".": {}, **{f"f:{key}": _build_field_set(item) for key, item in value.items()}}
        if isinstance(value, dict)
        else {}
    )


def build_client_objects() -> list[Object]:
    env = {"RESOURCE_REQUESTS": "cpu=2,memory=8Gi", "GPU_REQUESTS": "", "GPU_LIMITS": ""}
    return [
        objects.build_client(namespace="training", env=env, pull_secrets=["regcred"]),
        objects.build_pull_secret("regcred", namespace="training"),
    ]


class PopulatedCluster(Cluster):
    _SERVER_ENVIRONMENT: ClassVar[dict[str, str]] = {}  # Go's defaults, as at a real site.

    def __init__(self, directory: Path, node_count: int, pod_count: int) -> None:
        super().__init__(directory)
        self._counts = node_count, pod_count

    def _start(self) -> None:
        super()._start()
        node_count, pod_count = self._counts
        self.apply(*build_client_objects())
        self._etcd.store({f"/registry/minions/{node['metadata']['name']}": node for node in build_nodes(node_count)})
        stream = generate_pods(pod_count, node_count)
        while batch := list(islice(stream, 1000)):
            self._etcd.store({"/registry/pods/{namespace}/{name}".format(**pod["metadata"]): pod for pod in batch})
            last = self.path(batch[-1])
            wait_until(
                lambda last=last: self.exists(f"{last}?resourceVersion=0"), "the API server's cache", timeout=300
            )
