"""A control plane on which Helm's wait ends: it has the quota and volume controllers, and a fake node."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tests.lab.api import ApiError
from tests.lab.cluster import WORKLOAD_CONTROLLERS, Cluster
from tests.lab.process import wait_until
from tests.support import objects, releases
from tests.support.objects import Object

_CONTROLLERS = (*WORKLOAD_CONTROLLERS, "resourcequota", "persistentvolume-binder")
_RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
_CHECK_RESOURCES = [
    *("nodes", "pods", "deployments", "namespaces", "persistentvolumes", "storageclasses", "priorityclasses"),
    *("runtimeclasses", "resourceslices", "resourcequotas", "limitranges", "serviceaccounts"),
]


class ReleaseCluster(Cluster):
    """Has the classes `immediate` (the default) and `waiting`. Every user may list what the checks read."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory, scheduler=True, controllers=_CONTROLLERS)
        self._is_stopped = threading.Event()

    def _start(self) -> None:
        super()._start()
        default = {"storageclass.kubernetes.io/is-default-class": "true"}
        rule = {"apiGroups": ["*"], "resources": _CHECK_RESOURCES, "verbs": ["list"]}
        self.apply(
            objects.build_node("edge-1", 64, "256Gi", pods=2000, extra={"ephemeral-storage": "100Gi"}),
            _build_storage_class("immediate", "Immediate", annotations=default),
            _build_storage_class("waiting", "WaitForFirstConsumer"),
            *releases.build_role_and_binding("checks", None, {"kind": "Group", "name": "system:authenticated"}, [rule]),
        )
        thread = threading.Thread(target=self._run_node)
        thread.start()
        self._cleanup.callback(thread.join)
        self._cleanup.callback(self._is_stopped.set)

    def _run_node(self) -> None:
        while not self._is_stopped.wait(0.25):
            with suppress(ApiError):  # The object may have been deleted since the list.
                self._start_pods()
                self._provision_volumes()

    def _start_pods(self) -> None:
        for pod in self.get("/api/v1/pods?fieldSelector=status.phase%3DPending,spec.nodeName%3Dedge-1")["items"]:
            status = _RUNNING if pod["spec"]["restartPolicy"] == "Always" else {"phase": "Succeeded"}
            self.patch({**pod, "apiVersion": "v1", "kind": "Pod"}, {"status": status}, "status")

    def _provision_volumes(self) -> None:
        for claim in self.get("/api/v1/persistentvolumeclaims")["items"]:
            metadata, spec = claim["metadata"], claim["spec"]
            # The volume controller sets this once the claim may be provisioned.
            if "volume.kubernetes.io/storage-provisioner" in metadata.get("annotations", {}) and not spec.get(
                "volumeName"
            ):
                volume_spec = {
                    **{field: spec[field] for field in ("accessModes", "storageClassName")},
                    "capacity": spec["resources"]["requests"],
                    "claimRef": {field: metadata[field] for field in ("name", "namespace", "uid")},
                    "hostPath": {"path": "/nonexistent"},
                }
                with suppress(ApiError):  # It exists since the previous iteration.
                    self.create(objects.build_resource("v1", "PersistentVolume", metadata["uid"], spec=volume_spec))

    def impersonate_user(self, user: str | None) -> Object:
        """Return a kubeconfig of `user`, who needs no token, or of `admin`."""
        kubeconfig = self.kubeconfig()
        kubeconfig["users"][0]["user"].update({"as": user} if user else {})
        return kubeconfig

    def wait_for_admission(self, api_objects: Sequence[Object]) -> None:
        """Wait until each quota has its status, and admission applies the policies that exist now."""
        for quota in (api_object for api_object in api_objects if api_object["kind"] == "ResourceQuota"):
            wait_until(lambda quota=quota: self._has_usage(quota), "a quota's status")
        name = f"marker-{secrets.token_hex(4)}"
        self.apply(
            *releases.build_policy(name, "configmaps", "false", objectSelector={"matchLabels": {"marker": name}})
        )
        marker = objects.build_resource("v1", "ConfigMap", name, "default", labels={"marker": name})
        wait_until(lambda: self._is_refused(marker), "the admission policies")

    def _has_usage(self, quota: Object) -> bool:
        return self.get(quota)["status"].get("used", {}).keys() == quota["spec"]["hard"].keys()

    def _is_refused(self, api_object: Object) -> bool:
        try:
            self.dry_run(api_object)
        except ApiError:
            return True
        return False


def _build_storage_class(name: str, mode: str, **metadata: Object) -> Object:
    fields = {"provisioner": "lab.invalid/disk", "volumeBindingMode": mode}
    return objects.build_resource("storage.k8s.io/v1", "StorageClass", name, **fields, **metadata)
