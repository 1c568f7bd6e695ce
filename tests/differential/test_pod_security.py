"""Pod Security levels and object quotas in the read-only check, against the API server."""

from tests.lab.api import ApiError
from tests.support import objects, releases
from tests.support.evaluation import read_live_site, run_check
from tests.support.random_generator import RandomGenerator

VERSIONS = [None, "latest", "v1.0", "v1.18", "v1.21", "v1.22", "v1.24", "v1.26", "v1.28", "v1.30", "v1.31", "v1.33"]
PROFILES = [{"type": "Unconfined"}, {"type": "RuntimeDefault"}, {"type": "Localhost", "localhostProfile": "own"}]
SHARED_CONTEXT = {
    "runAsNonRoot": [True, False, None],
    "runAsUser": [0, 1000],
    "seccompProfile": [*PROFILES, None],
    "appArmorProfile": PROFILES,
    "seLinuxOptions": [
        {"type": "container_t"},
        {"type": "container_engine_t"},
        {"type": "spc_t"},
        {"user": "root"},
        {"level": "s0"},
    ],
}
SYSCTLS = [
    "kernel.shm_rmid_forced",
    "kernel.msgmax",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_rmem",
]
POD_CONTEXT = SHARED_CONTEXT | {"sysctls": [[{"name": name, "value": "1"}] for name in SYSCTLS]}
CONTAINER_CONTEXT = SHARED_CONTEXT | {
    "allowPrivilegeEscalation": [True, None],
    "privileged": [True, False],
    "capabilities": [
        None,
        {"drop": ["NET_RAW"]},
        *({"drop": ["ALL"], "add": [name]} for name in ("NET_BIND_SERVICE", "CHOWN", "NET_RAW")),
    ],
}
CONTAINER_FIELDS = {
    "ports": [[{"containerPort": 80}], [{"containerPort": 80, "hostPort": 80}]],
    "readinessProbe": [{"httpGet": {"port": 80}}, {"tcpSocket": {"port": 80, "host": "peer.invalid"}}],
    "lifecycle": [{"preStop": {"httpGet": {"port": 80, "host": "peer.invalid"}}}],
}
VOLUMES = [
    {"emptyDir": {}},
    {"hostPath": {"path": "/data"}},
    {"nfs": {"server": "nfs.invalid", "path": "/"}},
    {"secret": {"secretName": "a"}},
]
POD_FIELDS = {
    **{name: [True, False] for name in ("hostNetwork", "hostPID", "hostIPC")},
    "volumes": [[{"name": "data", **source}] for source in VOLUMES],
}
QUOTA_LIMITS = {
    **{name: ["0", "1", "2", "4"] for name in ("services", "services.nodeports", "services.loadbalancers", "secrets")},
    **{
        name: ["0", "1", "2"]
        for name in ("count/configmaps", "persistentvolumeclaims", "count/networkpolicies.networking.k8s.io")
    },
    **{f"{prefix}requests.storage": ["1Gi", "3Gi", "8Gi"] for prefix in ("", "fast.storageclass.storage.k8s.io/")},
}


def generate_pod(generator, namespace):
    """Start from a pod that every level admits, and change up to three fields."""
    containers = [
        objects.build_container(name, securityContext=dict(releases.RESTRICTED_CONTEXT)) for name in ("main", "init")
    ]
    spec = {"containers": containers[:1], "initContainers": containers[1:], "securityContext": {}}
    for _ in range(generator.choose_one(1, 1, 2, 3)):
        container_context = (generator.choice(containers)["securityContext"], CONTAINER_CONTEXT)
        target, choices = generator.choose_one(
            container_context,
            container_context,
            (spec["securityContext"], POD_CONTEXT),
            (containers[0], CONTAINER_FIELDS),
            (spec, POD_FIELDS),
        )
        name = generator.choice(list(choices))
        target[name] = generator.choice(choices[name])
    # The API server's validation refuses the next two combinations at every level.
    if spec.get("hostNetwork") or spec.get("hostIPC"):
        spec["securityContext"].pop("sysctls", None)
    for context in (container["securityContext"] for container in containers):
        if context.get("privileged"):
            context["allowPrivilegeEscalation"] = True
    profile = generator.draw_optional(0.05, lambda: generator.choose_one("unconfined", "runtime/default"))
    has_field = "appArmorProfile" in {*spec["securityContext"], *containers[0]["securityContext"]}
    annotations = (
        {"container.apparmor.security.beta.kubernetes.io/main": profile} if profile and not has_field else None
    )
    return objects.build_resource("v1", "Pod", "job", namespace, annotations=annotations, spec=spec)


def test_pod_security_matches_api_server(reference_cluster, get_case_count, case_counts, disagreements):
    generator = RandomGenerator(reference_cluster.version)
    namespaces = [
        objects.build_namespace(
            f"{level}-{index}",
            objects.drop_none_values(**{releases.ENFORCE_LABEL: level, f"{releases.ENFORCE_LABEL}-version": version}),
        )
        for level in ("baseline", "restricted")
        for index, version in enumerate(VERSIONS)
    ]
    reference_cluster.apply(objects.build_node("n0"), *namespaces)

    for index in range(get_case_count(120, 1000)):
        namespace = generator.choice(namespaces)["metadata"]
        pod = generate_pod(generator, namespace["name"])
        finding = run_check("node_fit", read_live_site(reference_cluster.kubeconfig(), pod=pod))
        message = ""
        try:
            reference_cluster.dry_run(pod)
        except ApiError as error:
            message = error.message
        assert not message or "violates PodSecurity" in message
        case_counts["refused" if message else "admitted"] += 1
        if finding["measured"]["admitted"] == bool(message):
            disagreements.record_case(
                f"pod{index}", f"{finding['summary']} The API server: {message}", pod=pod, namespace=namespace
            )

    assert not disagreements.lines, str(disagreements)
    assert min(case_counts["refused"], case_counts["admitted"]) >= case_counts.total() / 5


def generate_object(generator, name):
    ports = [{"name": f"port{port}", "port": port} for port in range(1, generator.randint(2, 3))]
    claim_class = generator.choose_one("fast", "slow")
    return generator.choose_one(
        releases.build_object(
            "Service",
            name,
            spec={"type": generator.choose_one("ClusterIP", "NodePort", "LoadBalancer"), "ports": ports},
        ),
        releases.build_object(
            "Service", name, spec={"type": "LoadBalancer", "allocateLoadBalancerNodePorts": False, "ports": ports}
        ),
        releases.build_object(generator.choose_one("Secret", "ConfigMap"), name),
        releases.build_claim(name, generator.choose_one("512Mi", "1Gi", "2Gi"), storageClassName=claim_class),
        objects.build_resource("networking.k8s.io/v1", "NetworkPolicy", name, spec={"podSelector": {}}),
    )


def test_object_quotas_match_api_server(reference_cluster, get_case_count, case_counts, disagreements):
    generator = RandomGenerator(reference_cluster.version)
    quotas = []
    for index in range(get_case_count(30, 200)):
        hard = {name: generator.choice(QUOTA_LIMITS[name]) for name in generator.sample(list(QUOTA_LIMITS), 3)}
        used = {name: QUOTA_LIMITS[name][generator.choose_one(0, 1)] for name in hard if generator.draw_boolean(0.3)}
        quotas.append(objects.build_quota(hard, used, namespace=f"quota{index}"))
    classes = [
        objects.build_resource("storage.k8s.io/v1", "StorageClass", name, provisioner="lab.invalid/disk")
        for name in ("fast", "slow")
    ]
    reference_cluster.apply(objects.build_node("n0"), *classes, *quotas)

    for quota in quotas:
        namespace = quota["metadata"]["namespace"]
        manifests = [generate_object(generator, f"object{index}") for index in range(generator.randint(2, 6))]
        finding = run_check(
            "node_fit", read_live_site(reference_cluster.kubeconfig(), manifests=manifests, namespace=namespace)
        )
        message = ""
        try:
            for manifest in manifests:
                reference_cluster.create(manifest | {"metadata": manifest["metadata"] | {"namespace": namespace}})
        except ApiError as error:
            message = error.message
        assert not message or "exceeded quota" in message
        case_counts["refused" if message else "admitted"] += 1
        if (finding["reason"] == "quota_exceeded") != bool(message):
            disagreements.record_case(
                namespace, f"{finding['summary']} The API server: {message}", quota=quota, manifests=manifests
            )

    assert not disagreements.lines, str(disagreements)
    assert set(case_counts) == {"refused", "admitted"}
