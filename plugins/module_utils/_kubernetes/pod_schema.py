"""The fields of a pod that affect admission and scheduling. Validation drops all others, env values included."""

from __future__ import annotations

from .._common.errors import InputError
from .._common.schema import (
    Json,
    Validator,
    drop_empty_values,
    require_accepted_by,
    require_fields,
    require_list_of,
    require_map_of,
    require_one_of,
    require_range,
    validate_boolean,
    validate_integer,
    validate_mapping,
    validate_string,
)
from .images import parse_image
from .quantity import parse_quantity
from .resources import validate_resource_amount, validate_resource_name
from .security_schema import (
    APP_ARMOR_ANNOTATION_PREFIX,
    CONTAINER_SECURITY_FIELDS,
    POD_SECURITY_FIELDS,
    VOLUME_SECURITY_FIELDS,
)
from .selectors import PREFERRED_AFFINITY, REQUIRED_AFFINITY

LABELS = require_map_of(validate_string)
STRINGS = require_list_of(validate_string)
QUANTITY = require_accepted_by(parse_quantity)
METADATA = require_fields(
    {"name": validate_string, "namespace": validate_string, "labels": LABELS, "annotations": validate_mapping}
)
EFFECT = require_one_of("", "NoSchedule", "PreferNoSchedule", "NoExecute")


def _validate_resource_list(value: object, path: str) -> Json:
    def validate_entries(entries: dict[str, object]) -> None:
        for resource, amount in entries.items():
            validate_resource_name(resource)
            validate_resource_amount(resource, amount)

    quantities: Json = require_map_of(QUANTITY)(value, path)
    require_accepted_by(validate_entries)(quantities, path)
    return {resource: str(amount) for resource, amount in quantities.items()}


def _require_expressions(*operators: str) -> Validator:
    return require_list_of(
        require_fields(
            {"key": validate_string, "operator": require_one_of(*operators), "values": STRINGS}, "key operator"
        )
    )


def _count_items(value: object, path: str) -> int:
    return len(require_list_of(validate_mapping)(value, path))


RESOURCE_LIST = _validate_resource_list
LABEL_SELECTOR = require_fields(
    {"matchLabels": LABELS, "matchExpressions": _require_expressions("In", "NotIn", "Exists", "DoesNotExist")},
    closed=True,
)
_NODE_EXPRESSIONS = _require_expressions("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
NODE_SELECTOR = require_fields(
    {
        "nodeSelectorTerms": require_list_of(
            require_fields({"matchExpressions": _NODE_EXPRESSIONS, "matchFields": _NODE_EXPRESSIONS})
        )
    },
    "nodeSelectorTerms",
)
TOLERATIONS = require_list_of(
    require_fields(
        {
            "key": validate_string,
            "operator": require_one_of("", "Equal", "Exists", "Gt", "Lt"),
            "value": validate_string,
            "effect": EFFECT,
        }
    )
)
SECRET_NAMES = require_list_of(require_fields({"name": validate_string}))
CLAIM_SPEC = require_fields(
    {
        "storageClassName": validate_string,
        "volumeName": validate_string,
        "accessModes": STRINGS,
        "selector": LABEL_SELECTOR,
        "resources": require_fields({"requests": require_map_of(QUANTITY)}),
        "volumeMode": validate_string,
    }
)
_AFFINITY_TERM = require_fields(
    {
        "labelSelector": LABEL_SELECTOR,
        "namespaceSelector": LABEL_SELECTOR,
        "namespaces": STRINGS,
        "topologyKey": validate_string,
        "matchLabelKeys": STRINGS,
        "mismatchLabelKeys": STRINGS,
    },
    "topologyKey",
)
# A preferred term never refuses a node, but it can bring the pod into a quota's scope.
_POD_AFFINITY = require_fields(
    {
        REQUIRED_AFFINITY: require_list_of(_AFFINITY_TERM),
        PREFERRED_AFFINITY: require_list_of(require_fields({"podAffinityTerm": _AFFINITY_TERM}, "podAffinityTerm")),
    }
)
_RESOURCES = require_fields({"requests": RESOURCE_LIST, "limits": RESOURCE_LIST}, ignored="claims", closed=True)
_PORT = require_fields(
    {
        "containerPort": require_range(0, 65535),
        "hostPort": require_range(0, 65535),
        "hostIP": validate_string,
        "protocol": require_one_of("TCP", "UDP", "SCTP"),
    }
)
_PULL_POLICY = require_one_of("", "Always", "IfNotPresent", "Never")
_CONTAINER = require_fields(
    {
        "name": validate_string,
        "image": require_accepted_by(lambda image: parse_image(validate_string(image, "the image"))),
        "imagePullPolicy": _PULL_POLICY,
        "restartPolicy": validate_string,
        "resources": _RESOURCES,
        "ports": require_list_of(_PORT),
        **CONTAINER_SECURITY_FIELDS,
        "restartPolicyRules": require_list_of(require_fields({"action": validate_string})),
    }
)
_POLICY = require_one_of("Honor", "Ignore")
_SPREAD = require_fields(
    {
        "maxSkew": require_range(1, 2**31),
        "minDomains": require_range(1, 2**31),
        "topologyKey": validate_string,
        "whenUnsatisfiable": require_one_of("DoNotSchedule", "ScheduleAnyway"),
        "labelSelector": LABEL_SELECTOR,
        "matchLabelKeys": STRINGS,
        "nodeAffinityPolicy": _POLICY,
        "nodeTaintsPolicy": _POLICY,
    },
    "maxSkew topologyKey whenUnsatisfiable",
)
_VOLUME = require_fields(
    {
        "name": validate_string,
        "persistentVolumeClaim": require_fields({"claimName": validate_string}, "claimName"),
        "image": require_fields({"reference": validate_string, "pullPolicy": _PULL_POLICY}),
        **VOLUME_SECURITY_FIELDS,
        "ephemeral": require_fields(
            {"volumeClaimTemplate": require_fields({"spec": CLAIM_SPEC}, "spec")}, "volumeClaimTemplate"
        ),
    }
)
_POD_SPEC = require_fields(
    {
        "containers": require_list_of(_CONTAINER),
        "initContainers": require_list_of(_CONTAINER),
        "resources": _RESOURCES,
        "overhead": RESOURCE_LIST,
        "restartPolicy": require_one_of("Always", "OnFailure", "Never"),
        "activeDeadlineSeconds": validate_integer,
        "nodeName": validate_string,
        "nodeSelector": LABELS,
        "tolerations": TOLERATIONS,
        "hostUsers": validate_boolean,
        "hostNetwork": validate_boolean,
        "affinity": require_fields(
            {
                "nodeAffinity": require_fields({REQUIRED_AFFINITY: NODE_SELECTOR}, ignored=PREFERRED_AFFINITY),
                "podAffinity": _POD_AFFINITY,
                "podAntiAffinity": _POD_AFFINITY,
            }
        ),
        "topologySpreadConstraints": require_list_of(_SPREAD),
        "volumes": require_list_of(_VOLUME),
        "priority": validate_integer,
        "priorityClassName": validate_string,
        "preemptionPolicy": require_one_of("Never", "PreemptLowerPriority"),
        "runtimeClassName": validate_string,
        "schedulerName": validate_string,
        "schedulingGates": _count_items,
        "resourceClaims": _count_items,
        "serviceAccountName": validate_string,
        "serviceAccount": validate_string,
        "imagePullSecrets": SECRET_NAMES,
        **POD_SECURITY_FIELDS,
    },
    "containers",
)
POD_TEMPLATE = require_fields({"metadata": METADATA, "spec": _POD_SPEC}, "spec")


def parse_pod(document: object) -> Json:
    """Validate a Pod manifest or a bare pod spec, and return {"metadata", "spec"}."""
    manifest = validate_mapping(document, "")
    kind = manifest.get("kind", "Pod")
    if kind != "Pod":
        raise InputError(f"it is a {kind}, not a Pod. Workloads go in `manifests`.")
    pod: Json = POD_TEMPLATE(manifest if "spec" in manifest else {"spec": manifest}, "")
    return strip_annotations(pod)


def strip_annotations(template: Json) -> Json:
    # The last-applied-configuration annotation contains the whole object, env values included.
    metadata = template.get("metadata", {})
    unconfined_profiles = {
        key: value
        for key, value in metadata.get("annotations", {}).items()
        if str(key).startswith(APP_ARMOR_ANNOTATION_PREFIX) and value == "unconfined"
    }
    safe_metadata = drop_empty_values(
        name=metadata.get("name"),
        namespace=metadata.get("namespace"),
        labels=metadata.get("labels"),
        annotations=unconfined_profiles,
    )
    return {"metadata": safe_metadata, "spec": template["spec"]}
