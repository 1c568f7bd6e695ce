"""The fields of a pod that Pod Security and common admission policies read."""

from __future__ import annotations

from .._common.schema import (
    Validator,
    require_fields,
    require_list_of,
    validate_boolean,
    validate_integer,
    validate_string,
)

APP_ARMOR_ANNOTATION_PREFIX = "container.apparmor.security.beta.kubernetes.io/"
PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
LIFECYCLE_HANDLERS = ("postStart", "preStop")
# The volume types that the level `restricted` forbids.
RESTRICTED_VOLUME_TYPES = (
    *("hostPath", "awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "fc", "flexVolume", "flocker"),
    *("gcePersistentDisk", "gitRepo", "glusterfs", "iscsi", "nfs", "photonPersistentDisk", "portworxVolume"),
    *("quobyte", "rbd", "scaleIO", "storageos", "vsphereVolume"),
)


def _require_strings(*names: str) -> Validator:
    return require_fields(dict.fromkeys(names, validate_string))


_CONTEXT = require_fields(
    {
        **dict.fromkeys(
            ("privileged", "allowPrivilegeEscalation", "runAsNonRoot", "readOnlyRootFilesystem"), validate_boolean
        ),
        **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), validate_integer),
        **dict.fromkeys(("seccompProfile", "appArmorProfile"), _require_strings("type", "localhostProfile")),
        "capabilities": require_fields(dict.fromkeys(("add", "drop"), require_list_of(validate_string))),
        "procMount": validate_string,
        "seLinuxOptions": _require_strings("type", "user", "role", "level"),
        "sysctls": require_list_of(_require_strings("name", "value")),
        "windowsOptions": require_fields({"hostProcess": validate_boolean}),
    }
)
_HANDLER = require_fields(dict.fromkeys(("httpGet", "tcpSocket"), _require_strings("host")))

CONTAINER_SECURITY_FIELDS: dict[str, Validator] = {
    "securityContext": _CONTEXT,
    "lifecycle": require_fields(dict.fromkeys(LIFECYCLE_HANDLERS, _HANDLER)),
    **dict.fromkeys(PROBES, _HANDLER),
}
POD_SECURITY_FIELDS: dict[str, Validator] = {
    "securityContext": _CONTEXT,
    "os": _require_strings("name"),
    **dict.fromkeys(("hostPID", "hostIPC"), validate_boolean),
}
VOLUME_SECURITY_FIELDS: dict[str, Validator] = {
    **dict.fromkeys(RESTRICTED_VOLUME_TYPES, _require_strings()),
    "hostPath": _require_strings("path", "type"),
}
