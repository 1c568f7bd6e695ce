"""Parses the documents of a rendered chart into workloads and the objects that they depend on."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .._common.errors import InputError
from .._common.schema import (
    Json,
    get_nested_value,
    require_fields,
    require_list_of,
    validate_list,
    validate_mapping,
    validate_string,
)
from .._kubernetes.keyring import SECRET_TYPES
from .._kubernetes.object_quota import compute_object_usage, guess_plural
from .._kubernetes.pod_schema import (
    POD_TEMPLATE,
    strip_annotations,
)
from .._kubernetes.quantity import add_amounts
from .kinds import KINDS, NAMESPACED
from .manifest_schemas import (
    CRD_SPEC_SCHEMA,
    HEADER_SCHEMA,
    LOAD_BALANCER_SPEC_SCHEMA,
    MAX_REPLICAS,
    OBJECT_SCHEMAS,
    SECRET_SCHEMA,
    SERVICE_SPEC_SCHEMA,
    WORKLOAD_SCHEMAS,
)
from .profiles.tracebloc.discovery import is_jobs_manager, is_self_upgrade_cronjob, parse_client_settings
from .records import Manifests, ObjectUsageRecord, WorkloadRecord

MAX_DOCUMENTS = 20_000
_MAX_REPLICAS_WITH_CLAIMS = 2_000
_PLURALS = {(KINDS[plural].versions[0], KINDS[plural].name): plural for plural in OBJECT_SCHEMAS}


def unpack_lists(documents: Iterable[Any]) -> Iterator[Any]:
    for document in documents:
        if isinstance(document, list):
            yield from unpack_lists(document)
        elif isinstance(document, dict) and str(document.get("kind")).endswith("List") and "items" in document:
            # The API's own lists state the kind once, not on each item.
            header = {"apiVersion": document.get("apiVersion"), "kind": document["kind"].removesuffix("List")}
            items = validate_list(document["items"] or [], "items")
            yield from unpack_lists({**header, **item} if isinstance(item, dict) else item for item in items)
        elif document is not None:
            yield document


def parse_manifests(documents: Iterable[Any]) -> Manifests:
    """Validate and classify `documents`. Raise InputError, naming the document, if one is malformed."""
    manifests: Manifests = {"workloads": [], "objects": [], "secrets": [], "kinds": [], "defined_kinds": []}
    for number, document in enumerate(unpack_lists(documents), 1):
        if number > MAX_DOCUMENTS:
            raise InputError(f"there are more than {MAX_DOCUMENTS} documents, which is the limit.")
        try:
            _add_document(document, manifests)
        except InputError as error:
            kind, name = get_nested_value(document, "kind"), get_nested_value(document, "metadata", "name")
            raise InputError(f"document {number}{f' ({kind} {name})' if kind and name else ''}: {error}") from None
    if sum(workload["replicas"] or 0 for workload in manifests["workloads"]) > MAX_REPLICAS:
        raise InputError(f"the workloads have more than {MAX_REPLICAS} pods, which is the limit.")
    return manifests


def _add_document(document: Any, manifests: Manifests) -> None:
    header = HEADER_SCHEMA(document, "")
    version, kind, metadata = header["apiVersion"], header["kind"], header["metadata"]
    if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+", version):
        raise InputError(f"apiVersion {version!r} is not a group and version such as apps/v1.")
    hooks = get_nested_value(metadata, "annotations", "helm.sh/hook")
    if hooks and not re.search("install|upgrade", str(hooks)):
        return  # A test, rollback or delete hook does not run in a rollout.
    if [version, kind] not in manifests["kinds"]:
        manifests["kinds"].append([version, kind])
    if not metadata.setdefault(
        "name", validate_string(document["metadata"].get("generateName") or "", "metadata.generateName")
    ):
        raise InputError("metadata.name is missing.")
    identity = {"name": metadata["name"], "namespace": metadata.get("namespace") or None}
    _add_object_usage(document, identity["namespace"], manifests)
    if (version, kind) == ("v1", "Pod"):
        manifests["workloads"].append(
            _build_workload_record(kind, identity, {"template": POD_TEMPLATE(document, "")}, document)
        )
    elif validate_spec := WORKLOAD_SCHEMAS.get((version.rpartition("/")[0], kind)):
        _add_controller(kind, identity, validate_spec(document.get("spec"), "spec"), document["spec"], manifests)
    elif plural := _PLURALS.get((version, kind)):
        _add_object(
            plural,
            {**require_fields(OBJECT_SCHEMAS[plural], ignored="secrets")(document, ""), "metadata": metadata},
            manifests,
        )
    elif (version, kind) == ("v1", "Secret"):
        secret = SECRET_SCHEMA(document, "")
        manifests["secrets"].append(
            {**identity, **(secret if secret.get("type") in SECRET_TYPES else {"type": secret.get("type")})}
        )
    elif (version, kind) == ("v1", "Service") and get_nested_value(document, "spec", "type") == "LoadBalancer":
        spec = LOAD_BALANCER_SPEC_SCHEMA(document["spec"], "spec")
        if not spec.get("loadBalancerClass"):
            ports = [[port["port"], port.get("protocol") or "TCP"] for port in spec.get("ports", ())]
            manifests.setdefault("load_balancers", []).append(
                {"name": identity["name"], "namespace": identity["namespace"], "ports": ports}
            )
    elif kind == "CustomResourceDefinition":
        spec = CRD_SPEC_SCHEMA(document.get("spec"), "spec")
        manifests["defined_kinds"] += [
            [f"{spec['group']}/{served_version['name']}", spec["names"]["kind"]]
            for served_version in spec.get("versions", ())
        ]


def _add_object_usage(document: Json, namespace: str | None, manifests: Manifests) -> None:
    group, plural = document["apiVersion"].rpartition("/")[0], guess_plural(document["kind"])
    spec = SERVICE_SPEC_SCHEMA(document.get("spec") or {}, "spec") if (group, plural) == ("", "services") else {}
    entries = manifests.setdefault("object_usage", [])
    entry = next((entry for entry in entries if entry["namespace"] == namespace), None)
    if entry is None:
        entry = ObjectUsageRecord(namespace=namespace, usage={})
        entries.append(entry)
    # A claim's usage depends on the default class and on its installed size, so node_fit computes it.
    if (group, plural) != ("", "persistentvolumeclaims"):
        add_amounts(entry["usage"], compute_object_usage(group, plural, {"spec": spec}))


def _add_object(plural: str, item: Json, manifests: Manifests) -> None:
    namespace = item["metadata"].get("namespace") or None if plural in NAMESPACED else None
    if record := KINDS[plural].record(item):
        manifests["objects"].append({"plural": plural, "namespace": namespace, "record": record})


def _add_controller(kind: str, identity: Json, spec: Json, raw_spec: Json, manifests: Manifests) -> None:
    workload = _build_workload_record(kind, identity, spec, raw_spec.get("template"))
    if kind == "Deployment" and is_jobs_manager(identity["name"]):
        env = raw_spec["template"]["spec"]["containers"][0].get("env") or []
        manifests["settings"] = parse_client_settings(
            require_list_of(validate_mapping)(env, "spec.template.spec.containers[0].env")
        )
    if kind == "CronJob":
        command = _to_canonical_json(raw_spec["jobTemplate"])
        workload["upgrades_release"] = not spec.get("suspend") and bool(
            is_self_upgrade_cronjob(identity["name"]) or re.search(r"helm\W+upgrade|set\W+image", command)
        )
    templates = spec.get("volumeClaimTemplates") if kind == "StatefulSet" else None
    replicas = 1 if workload["replicas"] is None else workload["replicas"]
    if not templates or not replicas:
        manifests["workloads"].append(workload)
        return
    if replicas > _MAX_REPLICAS_WITH_CLAIMS:
        raise InputError(
            f"spec.replicas is over {_MAX_REPLICAS_WITH_CLAIMS}, the limit for pods with their own claims."
        )
    # Each replica has claims of its own, which can bind it to a specific node.
    for ordinal in range(replicas):
        volumes = list(workload["template"]["spec"].get("volumes", ()))
        for template in templates:
            name = f"{template['metadata'].get('name')}-{identity['name']}-{ordinal}"
            _add_object(
                "persistentvolumeclaims", {"metadata": {**identity, "name": name}, "spec": template["spec"]}, manifests
            )
            volumes.append({"persistentVolumeClaim": {"claimName": name}})
        pod = {**workload["template"], "spec": {**workload["template"]["spec"], "volumes": volumes}}
        manifests["workloads"].append({**workload, "replicas": 1, "template": pod})


def _build_workload_record(kind: str, identity: Json, spec: Json, raw_template: object) -> WorkloadRecord:
    replicas = spec.get("replicas")
    if kind in ("Job", "CronJob"):
        suspended = spec.get("suspend")
        spec = spec["jobTemplate"]["spec"] if kind == "CronJob" else spec
        concurrency = min(spec.get("parallelism", 1), spec.get("completions", MAX_REPLICAS))
        replicas = 0 if suspended or spec.get("suspend") else concurrency
    return {
        "kind": kind,
        "name": identity["name"],
        "namespace": identity["namespace"],
        "replicas": 1 if kind == "Pod" else replicas,
        "selector": spec.get("selector"),
        "strategy": spec.get("strategy") or spec.get("updateStrategy") or {},
        "template": strip_annotations(spec["template"]),
        "digest": hashlib.sha256(_to_canonical_json(raw_template).encode()).hexdigest(),
    }


def _to_canonical_json(value: object) -> str:
    # The round trip converts non-string YAML keys to strings, which can be sorted.
    return json.dumps(json.loads(json.dumps(value, skipkeys=True, default=str)), sort_keys=True)
