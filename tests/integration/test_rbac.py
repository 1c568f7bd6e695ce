"""examples/rbac.yaml is enough for the checks, and each right in it is needed: 403 on each resource in turn."""

import pytest
import yaml

from tests.lab import install
from tests.lab.cluster import Cluster
from tests.lab.playbook import build_local_inventory, run_playbook
from tests.lab.process import wait_until
from tests.lab.transports import TRANSPORTS, read_site_result
from tests.support import objects
from tests.support.webhooks import build_webhook_configuration

MANIFEST = list(yaml.safe_load_all((install.ROOT / "examples/rbac.yaml").read_text()))
RIGHTS = {
    resource: {**rule, "resources": [resource]}
    for document in MANIFEST
    for rule in document.get("rules", ())
    for resource in rule["resources"]
    # These are read only where dynamic resource allocation serves the job's GPUs, which this cluster does not enable.
    if resource not in ("deviceclasses", "resourceclaims")
}
# The rights that the role of 0.1.0 lacks.
HEALTH_RIGHTS = (
    *("mutatingwebhookconfigurations", "validatingwebhookconfigurations"),
    *("endpointslices", "services", "apiservices", "leases"),
)
# Without these the verdict stays: the job can run on CPU.
OPTIONAL_RIGHTS = ("resourceslices", "nodepools", "configmaps")
ACCOUNT = "system:serviceaccount:edge-preflight:edge-preflight"

SITE = (
    objects.build_node("a"),
    build_webhook_configuration(matchConditions=[{"name": "never", "expression": "false"}]),
    objects.build_client(env={"RESOURCE_REQUESTS": "cpu=1,memory=2Gi"}, pull_secrets=["regcred"]),
    objects.build_pull_secret("regcred", namespace="tracebloc"),
    objects.build_resource("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox"),
    objects.build_resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=10),
    objects.build_resource("storage.k8s.io/v1", "StorageClass", "local", provisioner="kubernetes.io/no-provisioner")
    | {"volumeBindingMode": "WaitForFirstConsumer"},
    objects.build_resource(
        "v1",
        "PersistentVolume",
        "disk",
        spec={
            "storageClassName": "local",
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Gi"},
            "hostPath": {"path": "/data"},
        },
    ),
    objects.build_resource(
        "v1",
        "PersistentVolumeClaim",
        "data",
        "tracebloc",
        spec={"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}},
    ),
)
_ANTI_AFFINITY_TERM = {"labelSelector": {}, "namespaceSelector": {"matchLabels": {"a": "b"}}, "topologyKey": "zone"}
_WORKLOAD = objects.build_deployment(
    "store",
    namespace="tracebloc",
    runtimeClassName="sandbox",
    priorityClassName="urgent",
    volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_ANTI_AFFINITY_TERM]}},
)
# Between them, these call for every read.
VARIABLES = {"manifests": [_WORKLOAD], "gpu_requests": "nvidia.com/gpu=1", "verify_registry": False}


@pytest.fixture(scope="module")
def site(_shared_service):
    cluster = _shared_service(Cluster)
    cluster.apply(*SITE, *MANIFEST)
    # Each user lacks one right. RBAC is cached in order, so the manifest is in force once these are.
    for denied in RIGHTS:
        rules = [rule for resource, rule in RIGHTS.items() if resource != denied]
        cluster.grant_rules(f"no-{denied}", *rules)
    cluster.grant_rules("released", *(rule for resource, rule in RIGHTS.items() if resource not in HEALTH_RIGHTS))
    cluster.grant_rules("alice", RIGHTS["secrets"], namespace="tracebloc")
    yield cluster
    cluster.reset()


@pytest.fixture(scope="module")
def account(site):
    path = "/api/v1/namespaces/edge-preflight/serviceaccounts/edge-preflight/token"
    kubeconfig = site.kubeconfig()
    kubeconfig["users"][0]["user"] = {"token": site.request("POST", path, {"spec": {}})["status"]["token"]}
    return kubeconfig


@pytest.fixture(scope="module")
def sites(site, account, tmp_path_factory):
    kubeconfigs = {f"no-{denied}": site.kubeconfig(f"no-{denied}", certificate=True) for denied in RIGHTS}
    kubeconfigs.update(admin=site.kubeconfig(), account=account, released=site.kubeconfig("released", certificate=True))
    inventory = build_local_inventory(
        **{name: {"preflight_kubeconfig": config} for name, config in kubeconfigs.items()}
    )
    variables = {f"preflight_{name}": value for name, value in VARIABLES.items()}
    run = run_playbook(tmp_path_factory.mktemp("rbac"), inventory, variables)
    assert run.report, run.output
    return run.report["sites"]


def test_the_role_gives_the_answers_of_an_administrator(sites):
    assert sites["account"]["verdict"] == "ready"
    assert sites["account"]["checks"] == sites["admin"]["checks"]


def test_the_role_is_denied_nothing_and_uses_all_that_it_has(site, sites):
    def list_events():
        return [event for event in site.read_audit_events() if event["user"]["username"] == ACCOUNT]

    def list_used_rights():
        return {(event["objectRef"]["resource"], event["verb"]) for event in list_events() if "objectRef" in event}

    wait_until(lambda: len(list_used_rights()) >= len(RIGHTS), "the audit log")
    assert list_used_rights() == {(resource, verb) for resource, rule in RIGHTS.items() for verb in rule["verbs"]}
    assert {event["responseStatus"]["code"] for event in list_events()} == {200, 404}


@pytest.mark.parametrize("denied", RIGHTS)
def test_each_right_is_needed(sites, denied):
    result = sites[f"no-{denied}"]
    assert result["verdict"] == ("ready" if denied in (*HEALTH_RIGHTS, *OPTIONAL_RIGHTS) else "unverified")
    summaries = " ".join(cause["summary"] for cause in result["causes"])
    assert f'cannot {RIGHTS[denied]["verbs"][0]} resource "{denied}"' in summaries


def test_the_role_of_the_first_release_keeps_its_verdict(sites):
    checks = sites["released"]["checks"]
    assert (sites["released"]["verdict"], checks["cluster_health"]["status"]) == ("ready", "unknown")
    assert [name for name in checks if checks[name] != sites["admin"]["checks"][name]] == ["cluster_health"]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_denied_secret_is_not_missing(site, transport):
    finding = read_site_result(transport, site.kubeconfig("no-secrets", certificate=True))["checks"]["pull_secret"]
    assert (finding["status"], finding["reason"], finding["also"]) == ("unknown", "forbidden", [])


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_permission_that_no_check_needs(site, transport):
    result = read_site_result(transport, site.kubeconfig("no-secrets", certificate=True), namespace="empty")
    assert result["verdict"] == "ready"
    assert "forbidden" not in {cause["reason"] for cause in result["causes"]}


def test_kubectl_names_each_denied_read(site):
    result = read_site_result("kubectl", site.kubeconfig("no-nodes", certificate=True))
    assert result["verdict"] == "unverified"
    assert result["summary"].startswith("Could not read nodes: the server responded 403, nodes is forbidden")
    assert read_site_result("kubectl", site.kubeconfig("no-limitranges", certificate=True))["verdict"] == "unverified"
