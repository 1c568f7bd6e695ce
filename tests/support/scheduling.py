"""Builders of scheduling rules, volumes and workloads, and shortcuts that run node_fit and envelope."""

from tests.support.evaluation import build_site, run_check
from tests.support.objects import build_deployment, build_resource, drop_none_values

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
HOSTNAME = "kubernetes.io/hostname"
GPU = "nvidia.com/gpu"
JOB = ("Job", "train")
SERVED = {
    "apis/v1": ["LimitRange", "PersistentVolume", "PersistentVolumeClaim", "Pod", "ResourceQuota", "ServiceAccount"],
    "apis/apps/v1": ["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"],
    "apis/batch/v1": ["CronJob", "Job"],
    "apis/storage.k8s.io/v1": ["StorageClass"],
}


def run_node_fit(*objects, recorded=None, **variables):
    return run_check("node_fit", build_site(*objects, recorded={**SERVED, **(recorded or {})}, **variables))


def run_envelope(*objects, **variables):
    return run_check("envelope", build_site(*objects, **variables))


def get_refusing_filters(finding):
    """Return the filter that refused each node."""
    return {node: refusal["filter"] for refusal in finding["measured"].get("refusals", ()) for node in refusal["nodes"]}


def build_expression(key, operator, *values):
    return drop_none_values(key=key, operator=operator, values=list(values) or None)


def build_node_terms(*expressions, field="matchExpressions"):
    return {"nodeSelectorTerms": [{field: list(expressions)}]}


def build_affinity_term(app, key=HOSTNAME, **fields):
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}, **fields}


def build_pod_affinity(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def build_pod_anti_affinity(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def build_spread_constraints(app, key="zone", **fields):
    return [{"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **build_affinity_term(app, key), **fields}]


def build_host_ports(number, **fields):
    return [{"containerPort": number, "hostPort": number, **fields}]


def build_priority_class(name, value, **fields):
    return build_resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def build_runtime_class(name, **fields):
    return build_resource("node.k8s.io/v1", "RuntimeClass", name, handler=name, **fields)


def build_storage_class(name, provisioner="lab.invalid", *, waits=True, default=False, **fields):
    annotations = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    fields["volumeBindingMode"] = "WaitForFirstConsumer" if waits else "Immediate"
    return build_resource(
        "storage.k8s.io/v1", "StorageClass", name, annotations=annotations, provisioner=provisioner, **fields
    )


def build_volume(name, on=None, size="10Gi", *, labels=None, phase="Available", **spec):
    """Build a PersistentVolume that is local to the node `on`."""
    affinity = on and {"required": build_node_terms(build_expression(HOSTNAME, "In", on))}
    spec = {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}, **spec}
    spec = drop_none_values(**spec, nodeAffinity=affinity)
    return build_resource("v1", "PersistentVolume", name, labels=labels, spec=spec, status={"phase": phase})


def build_claim(name, size="1Gi", *, bound_to=None, **spec):
    annotations = bound_to and {"pv.kubernetes.io/bind-completed": "yes"}
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
    spec.update(drop_none_values(volumeName=bound_to))
    return build_resource("v1", "PersistentVolumeClaim", name, "default", annotations=annotations, spec=spec)


def build_claim_volumes(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def build_workload(kind, name, cpu=None, memory=None, *, fields=None, **options):
    """Build any kind of workload with the arguments of `build_deployment`. `fields` go into its spec."""
    deployment = build_deployment(name, cpu, memory, **options)
    spec = {**deployment["spec"], **(fields or {})}
    if kind == "DaemonSet":
        del spec["replicas"]
    if kind not in ("Job", "CronJob"):
        return {**deployment, "kind": kind, "spec": spec}
    spec = {"parallelism": spec.pop("replicas"), **{key: spec[key] for key in spec if key != "selector"}}
    spec = {"schedule": "@daily", "jobTemplate": {"spec": spec}} if kind == "CronJob" else spec
    return {**deployment, "apiVersion": "batch/v1", "kind": kind, "spec": spec}
