"""What the common volume provisioners refuse, and the names of their pods. Any other serves every claim."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..._model.records import ClaimRecord, StorageClassRecord, VolumeRecord


class Provisioner(NamedTuple):
    # The access modes that it refuses for a filesystem volume.
    refused_modes: tuple[str, ...] = ()
    supports_block: bool = True
    accepts_selector: bool = False
    # A part of its controller pod's name. Empty if the controller may run outside the cluster.
    pod_name: str = ""


_MULTI_NODE_MODES = ("ReadWriteMany", "ReadOnlyMany")
_EBS = Provisioner(_MULTI_NODE_MODES, pod_name="ebs-csi-controller")
_CLOUD_DISK = Provisioner(("ReadWriteMany",))
_PROVISIONERS = {
    "rancher.io/local-path": Provisioner(_MULTI_NODE_MODES, supports_block=False, pod_name="local-path"),
    "microk8s.io/hostpath": Provisioner(supports_block=False, accepts_selector=True, pod_name="hostpath-provisioner"),
    "openebs.io/local": Provisioner(_MULTI_NODE_MODES, accepts_selector=True, pod_name="localpv"),
    "driver.longhorn.io": Provisioner(pod_name="csi-provisioner"),
    "ebs.csi.aws.com": _EBS,
    # Kubernetes redirects this in-tree name to the CSI driver, which EKS does not install by default.
    "kubernetes.io/aws-ebs": _EBS,
    "ebs.csi.eks.amazonaws.com": Provisioner(_MULTI_NODE_MODES),
    "disk.csi.azure.com": _CLOUD_DISK,
    "pd.csi.storage.gke.io": _CLOUD_DISK,
}


def get_provisioner(storage_class: StorageClassRecord) -> Provisioner:
    return _PROVISIONERS.get(storage_class.get("provisioner", ""), Provisioner())


def find_unsupported_feature(
    storage_class: StorageClassRecord, claim: ClaimRecord, volumes: Iterable[VolumeRecord]
) -> str | None:
    """Return the feature of `claim` that the provisioner of `storage_class` refuses, or None."""
    if storage_class.get("provisioner") not in _PROVISIONERS:
        return None
    provisioner = get_provisioner(storage_class)
    if claim.get("block"):
        return None if provisioner.supports_block else "volumeMode Block"
    # A provisioned volume proves a configuration that allows its modes, such as local-path's sharedFileSystemPath.
    proven_modes = {
        mode
        for volume in volumes
        if volume["class"] == storage_class["name"] and volume["name"].startswith("pvc-") and not volume.get("block")
        for mode in volume["modes"]
    }
    refused_modes = [mode for mode in claim["modes"] if mode in provisioner.refused_modes and mode not in proven_modes]
    if refused_modes:
        return refused_modes[0]
    return "a selector" if claim.get("selector") and not provisioner.accepts_selector else None
