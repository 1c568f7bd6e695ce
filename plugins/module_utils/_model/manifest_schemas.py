"""Validators for the fields of a chart's documents that the checks read."""

from __future__ import annotations

import re

from .._common.errors import InputError, format_suggestion
from .._common.schema import (
    require_fields,
    require_list_of,
    require_map_of,
    require_one_of,
    require_range,
    validate_boolean,
    validate_integer,
    validate_string,
)
from .._kubernetes.pod_schema import (
    CLAIM_SPEC,
    LABEL_SELECTOR,
    LABELS,
    METADATA,
    NODE_SELECTOR,
    POD_TEMPLATE,
    QUANTITY,
    RESOURCE_LIST,
    SECRET_NAMES,
    STRINGS,
    TOLERATIONS,
)
from .kinds import KINDS

MAX_REPLICAS = 200_000


def validate_kind(value: object, path: str) -> str:
    """Reject a misspelled known kind, which would otherwise be ignored as an unknown kind."""
    kind: str = validate_string(value, path)
    known_kinds = [
        *(known_kind.name for known_kind in KINDS.values()),
        *(name for _, name in WORKLOAD_SCHEMAS),
        "Secret",
    ]
    is_misspelled = kind not in known_kinds and kind.lower() in map(str.lower, known_kinds)
    if is_misspelled or not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", kind):
        raise InputError(f"{path} is {kind[:80]!r}, which is not a kind.{format_suggestion(kind, known_kinds)}")
    return kind


def _validate_count_or_percentage(value: object, path: str) -> object:
    if not re.fullmatch(r"[0-9]{1,9}%?", str(value)):
        raise InputError(f"{path} is {value!r}, but must be a count or a percentage.")
    return value


_COUNT = require_range(0, MAX_REPLICAS)
_STRATEGY = require_fields(
    {
        "type": require_one_of("Recreate", "RollingUpdate", "OnDelete"),
        "rollingUpdate": require_fields(
            {"maxSurge": _validate_count_or_percentage, "maxUnavailable": _validate_count_or_percentage}
        ),
    }
)
_CONTROLLER = require_fields(
    {
        "template": POD_TEMPLATE,
        "replicas": _COUNT,
        "selector": LABEL_SELECTOR,
        "strategy": _STRATEGY,
        "updateStrategy": _STRATEGY,
        "volumeClaimTemplates": require_list_of(
            require_fields({"metadata": METADATA, "spec": CLAIM_SPEC}, "metadata spec")
        ),
    },
    "template",
)
_JOB = require_fields(
    {
        "template": POD_TEMPLATE,
        "parallelism": _COUNT,
        "completions": require_range(0, 2**31),
        "suspend": validate_boolean,
    },
    "template",
)
_CRON_JOB = require_fields(
    {"jobTemplate": require_fields({"spec": _JOB}, "spec"), "suspend": validate_boolean, "schedule": validate_string},
    "jobTemplate",
)
WORKLOAD_SCHEMAS = {
    **{("apps", kind): _CONTROLLER for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")},
    ("batch", "Job"): _JOB,
    ("batch", "CronJob"): _CRON_JOB,
}
_LIMIT = require_fields(
    {
        "type": validate_string,
        **dict.fromkeys(("min", "max", "default", "defaultRequest", "maxLimitRequestRatio"), require_map_of(QUANTITY)),
    },
    "type",
)
_SCOPE = require_fields(
    {"scopeName": validate_string, "operator": validate_string, "values": STRINGS}, "scopeName operator"
)
_TOPOLOGY = require_fields(
    {
        "matchLabelExpressions": require_list_of(
            require_fields({"key": validate_string, "values": STRINGS}, "key values")
        )
    }
)
OBJECT_SCHEMAS = {
    "namespaces": {},
    "limitranges": {"spec": require_fields({"limits": require_list_of(_LIMIT)})},
    "resourcequotas": {
        "spec": require_fields(
            {
                "hard": require_map_of(QUANTITY),
                "scopes": STRINGS,
                "scopeSelector": require_fields({"matchExpressions": require_list_of(_SCOPE)}),
            }
        )
    },
    "serviceaccounts": {"imagePullSecrets": SECRET_NAMES},
    "persistentvolumeclaims": {"spec": CLAIM_SPEC},
    "persistentvolumes": {
        "spec": require_fields(
            {
                "storageClassName": validate_string,
                "accessModes": STRINGS,
                "capacity": require_map_of(QUANTITY),
                "claimRef": require_fields({"namespace": validate_string, "name": validate_string}),
                "volumeMode": validate_string,
                "nodeAffinity": require_fields({"required": NODE_SELECTOR}),
                **dict.fromkeys(("hostPath", "local"), require_fields({"path": validate_string})),
            }
        )
    },
    "storageclasses": {
        "provisioner": validate_string,
        "volumeBindingMode": validate_string,
        "allowedTopologies": require_list_of(_TOPOLOGY),
    },
    "runtimeclasses": {
        "handler": validate_string,
        "overhead": require_fields({"podFixed": RESOURCE_LIST}),
        "scheduling": require_fields({"nodeSelector": LABELS, "tolerations": TOLERATIONS}),
    },
    "priorityclasses": {
        "value": validate_integer,
        "globalDefault": validate_boolean,
        "preemptionPolicy": validate_string,
    },
}
HEADER_SCHEMA = require_fields(
    {"apiVersion": validate_string, "kind": validate_kind, "metadata": METADATA}, "apiVersion kind metadata"
)
SECRET_SCHEMA = require_fields(
    {"type": validate_string, "data": require_map_of(validate_string), "stringData": require_map_of(validate_string)}
)
CRD_SPEC_SCHEMA = require_fields(
    {
        "group": validate_string,
        "names": require_fields({"kind": validate_string}, "kind"),
        "versions": require_list_of(require_fields({"name": validate_string}, "name")),
    },
    "group names",
    ignored="version conversion",
)
SERVICE_SPEC_SCHEMA = require_fields(
    {
        "type": validate_string,
        "allocateLoadBalancerNodePorts": validate_boolean,
        "ports": require_list_of(require_fields({"nodePort": require_range(0, 65535)})),
    }
)
LOAD_BALANCER_SPEC_SCHEMA = require_fields(
    {
        "loadBalancerClass": validate_string,
        "ports": require_list_of(
            require_fields({"port": require_range(1, 65535), "protocol": validate_string}, "port")
        ),
    }
)
