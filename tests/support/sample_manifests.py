"""A valid chart that uses each kind, and nearly each field, that the checks read."""

from tests.support import objects
from tests.support import scheduling as rules

_TERM = rules.build_affinity_term(
    "db", namespaceSelector={"matchExpressions": [rules.build_expression("team", "In", "x")]}
)
_PREFERRED_AFFINITY = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": _TERM}]}
_SCOPE = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["urgent"]}]}
_SURGE = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": 0}}
_TOLERATIONS = [{"key": "x", "operator": "Equal", "value": "y", "effect": "NoSchedule"}]

SAMPLE_POD = objects.build_pod(
    "probe",
    labels={"app": "probe"},
    containers=[
        objects.build_container(
            "main", {"cpu": "1"}, {"memory": "1Gi", rules.GPU: "1"}, ports=rules.build_host_ports(80)
        )
    ],
    initContainers=[objects.build_container("side", {"cpu": "100m"}, restartPolicy="Always")],
    resources={"limits": {"cpu": "2"}},
    pull_secrets=["login"],
    nodeSelector={"zone": "east"},
    tolerations=_TOLERATIONS,
    affinity={
        "nodeAffinity": {rules.REQUIRED: rules.build_node_terms(rules.build_expression("generation", "Gt", "1"))},
        "podAffinity": _PREFERRED_AFFINITY,
        **rules.build_pod_anti_affinity({**_TERM, "matchLabelKeys": ["app"]}),
    },
    topologySpreadConstraints=rules.build_spread_constraints("probe", minDomains=1, nodeTaintsPolicy="Honor"),
    volumes=[{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": rules.build_claim("scratch")["spec"]}}}],
)
SAMPLE_CHART = [
    SAMPLE_POD,
    objects.build_client(namespace="default", env={"GPU_REQUESTS": f"{rules.GPU}=1"}, strategy=_SURGE),
    rules.build_workload(
        "StatefulSet", "db", 1, replicas=2, fields={"volumeClaimTemplates": [rules.build_claim("data")]}
    ),
    rules.build_workload("DaemonSet", "agent", "50m", priorityClassName="urgent", fields={"updateStrategy": _SURGE}),
    rules.build_workload("ReplicaSet", "cache", "50m", volumes=rules.build_claim_volumes("logs")),
    rules.build_workload("Job", "migrate", "50m", runtimeClassName="sandbox", fields={"completions": 1}),
    rules.build_workload("CronJob", "nightly", "50m", serviceAccountName="runner"),
    objects.build_namespace("default", {"team": "x"}),
    objects.build_service_account("runner", pull_secrets=["login"]),
    objects.build_pull_secret("login"),
    objects.build_limit_range({"min": {"cpu": "1m"}, "max": {"cpu": "8"}, "maxLimitRequestRatio": {"cpu": "1000"}}),
    objects.build_quota({"pods": "10", "requests.cpu": "4"}, scopes=["NotTerminating"], scopeSelector=_SCOPE),
    rules.build_priority_class("urgent", 10, preemptionPolicy="Never"),
    rules.build_runtime_class(
        "sandbox", overhead={"podFixed": {"cpu": "1m"}}, scheduling={"tolerations": _TOLERATIONS}
    ),
    rules.build_storage_class(
        "fast", default=True, allowedTopologies=[{"matchLabelExpressions": [{"key": "zone", "values": ["east"]}]}]
    ),
    rules.build_volume("logs", "a", claimRef={"namespace": "default", "name": "logs"}),
    rules.build_claim("logs", storageClassName="", selector={"matchLabels": {}}),
    objects.build_resource(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "things.example.com",
        spec={"group": "example.com", "names": {"kind": "Thing"}, "versions": [{"name": "v1"}]},
    ),
]
