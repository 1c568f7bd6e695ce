"""Troubleshoot analyzers, and the facts that rules see."""

import json

import pytest
import yaml

from plugins.module_utils._checks.rules.check import merge_rule_outcomes
from plugins.module_utils._common.errors import InputError
from plugins.module_utils._model.analyzers import MAX_ANALYZERS
from plugins.module_utils._model.finding import Outcome, Status
from plugins.module_utils._model.site_facts import MAX_PUBLISHED_NODES, build_site_facts, select_published_facts
from plugins.module_utils._model.snapshot import list_blocking_errors
from plugins.plugin_utils._config.variables import parse_options
from plugins.plugin_utils._rollout.manifests import build_manifests
from tests.support.evaluation import build_read_error, build_site, evaluate_objects, get_status_and_reason, run_check
from tests.support.objects import build_node, build_resource, build_secret, build_taint
from tests.support.preflight_specs import build_analyzer, build_spec, list_statuses

GPU = "nvidia.com/gpu"
NODES = [
    build_node("small", "1500m", "4Gi", capacity={"cpu": "2"}, labels={"zone": "a"}, arch="arm64", ready=False),
    build_node("large", 16, "64Gi", extra={GPU: 2}, labels={"zone": "b"}, taints=[build_taint("gpu")]),
]
RULES = [{"name": "custom", "that": True}]


def run_analyzer(analyzer, *objects, recorded=None):
    return run_check("rules", build_site(*objects, recorded=recorded, specs=build_spec(analyzer)))


def evaluate_condition(analyzer_type, when, *objects, recorded=None, **fields):
    """Return whether `when` matches, or None if the analyzer is unknown."""
    analyzer = build_analyzer(analyzer_type, ("fail", when), ("pass", ""), **fields)
    return {"fail": True, "pass": False, "unknown": None}[run_analyzer(analyzer, *objects, recorded=recorded)["status"]]


def build_workload(kind, name="web", namespace="default", completions=None, **status):
    spec = {"completions": completions}
    return build_resource("batch/v1" if kind == "Job" else "apps/v1", kind, name, namespace, spec=spec, status=status)


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("< 1.30.4", False),
        ("<=1.30.4", True),
        ("> 1.9.0", True),
        ("1.30.4", True),
        ("!= 1.30.4", False),
        (">= 1.28.0 < 1.30.0", False),
        ("< 1.20.0 || >= 1.30.0 < 1.31.0", True),
        ("1.30.x", True),
        ("> 1.30.x", False),
        ("<= 1.30.x", True),
        ("1.x", True),
        ("> 1.30.4-0", True),
        ("< 1.31", None),
        ("> 1.0.0 || latest", None),
    ],
)
def test_version_ranges(when, expected):
    assert evaluate_condition("clusterVersion", when, recorded={"version": 30, "patch_version": 4}) is expected


@pytest.mark.parametrize(("when", "expected"), [("< 1.30.0", False), ("< 1.31.0", True), ("= 1.30.2", None)])
def test_a_missing_patch_version_is_unknown_only_where_it_matters(when, expected):
    assert evaluate_condition("clusterVersion", when, recorded={"version": 30}) is expected


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("count() == 2", True),
        ("< 2", False),
        ("min(cpuAllocatable) = 1.5", True),
        ("min(cpuCapacity) < 2", False),
        ("sum(cpuAllocatable) >= 17500m", True),
        ("max(memoryCapacity) > 64G", True),
        ("max(memoryCapacity) > 64Gi", False),
        ("sum(podAllocatable) === 220", True),
        ("min(ephemeralStorageCapacity) < 1Gi", True),
        ("countDistinct(zone) == 2", True),
        ("nodeCondition(Ready) == False", True),
        ("nodeCondition(DiskPressure) == True", False),
        ("min(resourceCapacity) > 0", None),
        ("min(memory) > 0", None),
        ("count()<3", None),
        ("count() != 3", None),
    ],
)
def test_node_conditions(when, expected):
    assert evaluate_condition("nodeResources", when, *NODES) is expected


@pytest.mark.parametrize(
    ("filters", "expected_count"),
    [
        ({"cpuCapacity": "2"}, 2),
        ({"cpuAllocatable": "2"}, 1),
        ({"memoryCapacity": "8Gi", "cpuArchitecture": "ARM64"}, 0),
        ({"resourceName": GPU}, 1),
        ({"resourceName": GPU, "resourceAllocatable": "3"}, 0),
        ({"selector": {"matchLabel": {"zone": "a"}}}, 1),
        ({"selector": {"matchExpressions": [{"key": "zone", "operator": "NotIn", "values": ["a", "b"]}]}}, 0),
        ({"taint": {"key": "gpu", "effect": "NoSchedule"}, "cpuCapacity": "99"}, 1),
        ({"taint": {"key": "gpu", "effect": "NoExecute"}}, 0),
    ],
)
def test_node_filters(filters, expected_count):
    assert evaluate_condition("nodeResources", f"count() == {expected_count}", *NODES, filters=filters)


def test_the_first_matching_outcome_applies_and_its_message_is_rendered():
    message = "{{ .NodeCount }} with {{.CPUCapacity}} CPUs"
    outcomes = [("fail", "count() < 1"), ("warn", "count() < 3", message), ("fail", "count() < 5")]
    finding = run_analyzer(build_analyzer("nodeResources", *outcomes, filters={"cpuCapacity": "4"}), *NODES)
    assert finding["measured"]["results"] == [{"name": "nodeResources", "status": "warn", "summary": "1 with 4 CPUs"}]


@pytest.mark.parametrize(("status", "expected"), [("fail", ("pass", "satisfied")), ("pass", ("warn", "nodeResources"))])
def test_no_matching_outcome(status, expected):
    assert get_status_and_reason(run_analyzer(build_analyzer("nodeResources", (status, "> 9")), *NODES)) == expected


@pytest.mark.parametrize(
    ("node_fields", "when", "expected"),
    [
        ({"labels": {"node.kubernetes.io/instance-type": "k3s"}}, "== K3s", True),
        ({"labels": {"microk8s.io/cluster": "false"}}, "microk8s", False),
        ({"provider_id": "aws:///a/i-1"}, "!= eks", False),
        ({"provider_id": "aws:///a/i-1", "labels": {"node-role.kubernetes.io/control-plane": ""}}, "== eks", False),
        ({"provider_id": "ibm://1"}, "== ibm-cloud", True),
        ({}, "!= talos", False),
        ({}, "== openshift", None),
    ],
)
def test_distributions(node_fields, when, expected):
    assert evaluate_condition("distribution", when, build_node("a", **node_fields)) is expected


def test_a_runtime_matches_on_any_node():
    nodes = [build_node("a"), build_node("b")]
    for node, runtime in zip(nodes, ("containerd://2.1.4", "docker://28.0.0"), strict=True):
        node["status"].setdefault("nodeInfo", {})["containerRuntimeVersion"] = runtime
    matches = [evaluate_condition("containerRuntime", f"== {name}", *nodes) for name in ("docker", "cri-o")]
    assert matches == [True, False]


@pytest.mark.parametrize(
    ("analyzer_type", "when", "record_key"),
    [
        ("distribution", "== eks", "distributions"),
        ("containerRuntime", "== docker", "runtime"),
        ("nodeResources", "nodeCondition(Ready) == True", "conditions"),
    ],
)
def test_a_node_field_that_a_snapshot_lacks_is_unknown(analyzer_type, when, record_key):
    [record] = build_site(build_node("a")).get_nodes()
    del record[record_key]
    assert evaluate_condition(analyzer_type, when, recorded={"nodes": [record]}) is None


@pytest.mark.parametrize(
    ("analyzer_type", "fields", "expected_status"),
    [
        ("secret", {"secretName": "license", "key": "token"}, "pass"),
        ("secret", {"secretName": "license", "key": "other"}, "fail"),
        ("secret", {"secretName": "license", "namespace": "other"}, "fail"),
        ("storageClass", {"storageClassName": "slow"}, "pass"),
        ("storageClass", {}, "fail"),
        ("customResourceDefinition", {"customResourceDefinitionName": "a.example.com"}, "pass"),
        ("customResourceDefinition", {"customResourceDefinitionName": "b.example.com"}, "warn"),
        ("ingress", {"ingressName": "web"}, "pass"),
        ("configMap", {"configMapName": "not-dumped"}, "unknown"),
    ],
)
def test_existence(analyzer_type, fields, expected_status):
    finding = run_analyzer(
        build_analyzer(analyzer_type, ("warn", ""), ("pass", ""), **fields),
        build_secret("license", {"token": "x"}),
        build_resource("storage.k8s.io/v1", "StorageClass", "slow"),
        build_resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.example.com"),
        build_resource("networking.k8s.io/v1", "Ingress", "web", "default"),
    )
    assert finding["status"] == expected_status


@pytest.mark.parametrize(
    ("kind", "name", "when", "expected"),
    [
        ("Deployment", "web", "< 2", True),
        ("Deployment", "web", "absent", False),
        ("Deployment", "other", "> 5", True),
        ("StatefulSet", "web", "= 2", False),
        ("Job", "web", "succeeded == 0", True),
        ("Job", "web", "failed > 3", False),
        ("Job", "web", "> 0", None),
    ],
)
def test_named_workloads(kind, name, when, expected):
    workload = build_workload(kind, replicas=2, readyReplicas=1, failed=3)
    assert evaluate_condition(f"{kind.lower()}Status", when, workload, name=name) is expected


def test_an_absent_workload_can_pass():
    analyzer = build_analyzer("deploymentStatus", ("pass", "absent"), ("fail", ""), name="legacy")
    assert run_analyzer(analyzer, build_workload("Deployment"))["status"] == "pass"


@pytest.mark.parametrize(
    ("kind", "healthy", "failing"),
    [
        ("Deployment", {"replicas": 1, "availableReplicas": 1}, {"replicas": 1, "readyReplicas": 1}),
        ("StatefulSet", {"replicas": 1, "readyReplicas": 1}, {"replicas": 1}),
        ("Job", {"completions": 1, "succeeded": 1, "failed": 1}, {"completions": 1, "failed": 1}),
    ],
)
def test_an_analyzer_without_a_name_lists_the_failing_workloads_of_its_namespaces(kind, healthy, failing):
    workloads = [build_workload(kind, "a", **healthy), build_workload(kind, "b", **failing)]
    analyzer = build_analyzer(f"{kind.lower()}Status", namespaces=["default"])
    finding = run_analyzer(analyzer, *workloads, build_workload(kind, "c", "other", **failing))
    assert (finding["status"], finding["subject"], finding["also"]) == ("fail", "default/b", [])


def test_exclude_omits_an_analyzer():
    values = (True, "true", "1", False, "false", "")
    analyzers = [build_analyzer("http", checkName=repr(value), exclude=value) for value in values]
    assert [item["name"] for item in parse_options({"specs": build_spec(*analyzers)}).specs] == [
        "False",
        "'false'",
        "''",
    ]


def test_an_unsupported_analyzer_leaves_the_site_unverified_until_it_is_waived_by_name():
    specs = build_spec(build_analyzer("postgres", checkName="Database is up"))
    waiver = {"check": "rules", "reason": "Database is up", "why": "checked apart", "until": "2999-01-01"}
    results = [evaluate_objects(build_node("a"), specs=specs, waivers=waivers) for waivers in ([], [waiver])]
    assert [result["verdict"] for result in results] == ["unverified", "ready"]


def test_a_failed_read_affects_only_its_analyzer():
    specs = build_spec(build_analyzer("ingress", ingressName="web"), build_analyzer("nodeResources", ("pass", "> 0")))
    site = build_site(*NODES, recorded=build_read_error("objects/ingresses/default/web", "timeout"), specs=specs)
    assert list_statuses(run_check("rules", site)) == {"ingress": "unknown", "nodeResources": "pass"}
    assert list_blocking_errors(site.snapshot) == []


def test_an_unread_site_has_no_pass_and_no_failure():
    specs = build_spec(build_analyzer("clusterVersion", ("pass", "")))
    site = build_site(recorded={"version": 30, **build_read_error("nodes")}, specs=specs, rules=RULES)
    assert list_statuses(run_check("rules", site)) == {"custom": "unknown", "clusterVersion": "unknown"}
    assert build_site_facts(site) == {}


def test_rule_outcomes_are_merged_with_the_analyzers():
    specs = build_spec(build_analyzer("nodeResources", ("warn", "")), build_analyzer("distribution", ("pass", "")))
    finding = run_check("rules", build_site(*NODES, specs=specs, rules=RULES))
    merged = merge_rule_outcomes(finding, [Outcome(Status.PASS, "custom", "It holds.")])
    assert (get_status_and_reason(merged), merged["also"]) == (("warn", "nodeResources"), [])
    assert list_statuses(merged) == {"custom": "pass", "nodeResources": "warn", "distribution": "pass"}


@pytest.mark.parametrize(
    ("variables", "expected_message"),
    [
        ({"specs": build_node("a")}, "holds no Preflight document"),
        ({"specs": build_spec(build_analyzer("secret"))}, r"analyzers\[0\].secret.secretName is missing"),
        ({"specs": build_spec(build_analyzer("http", exclude="maybe"))}, "exclude must be true or false"),
        ({"specs": build_spec(build_analyzer("nodeResources", filters={"cpuCapacity": "x"}))}, "not a Kubernetes"),
        ({"specs": build_spec(*[build_analyzer("http")] * (MAX_ANALYZERS + 1))}, "which is the limit"),
        ({"rules": RULES * 2}, "two rules are named custom"),
        ({"rules": [{"name": "custom"}]}, r"rules\[0\].that is missing"),
        ({"rules": [{**RULES[0], "status": "pass"}]}, "must be one of fail, warn"),
    ],
)
def test_invalid_input_names_its_cause(variables, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_options(variables)


def test_a_chart_ships_specs_in_four_forms():
    def build_text(name):
        spec = build_spec(build_analyzer("postgres", checkName=name))
        return yaml.safe_dump({**spec, "spec": {**spec["spec"], "collectors": [{"postgres": {"uri": "hunter2"}}]}})

    def build_holder(kind, labels=None, **fields):
        return build_resource("v1", kind, "spec", labels=labels or {"troubleshoot.sh/kind": "preflight"}, **fields)

    rendered = [
        yaml.safe_load(build_text("bare")),
        build_holder("Secret", stringData={"preflight.yaml": build_text("stringData")}),
        build_holder("Secret", data=build_secret("spec", {"preflight-spec": build_text("data")})["data"]),
        build_holder("ConfigMap", data={"preflight.yaml": build_text("ConfigMap")}),
        build_holder("ConfigMap", {"app": "other"}, data={"preflight.yaml": build_text("unlabelled")}),
        build_holder("Secret", stringData={"preflight.yaml": "a: !hunter2 b"}),
        build_spec(build_analyzer("secret")),
    ]
    site = build_site(build_node("a"))
    site.chart = build_manifests(rendered, None, None)
    finding = run_check("rules", site)
    assert list_statuses(finding) == {
        **dict.fromkeys(("bare", "stringData", "data", "ConfigMap"), "warn"),
        **dict.fromkeys(("Secret spec", "secret"), "unknown"),
    }
    assert "hunter2" not in json.dumps([finding, site.chart])


def test_site_facts():
    storage_class = build_resource("storage.k8s.io/v1", "StorageClass", "slow")
    facts = build_site_facts(build_site(NODES[1], storage_class, recorded={"version": 34, "patch_version": 3}))
    assert facts == {
        "kubernetes_version": "1.34.3",
        "distribution": "other",
        "storage_classes": ["slow"],
        "default_storage_class": None,
        "node_count": 1,
        "nodes": [
            {
                "name": "large",
                "ready": True,
                "architecture": "amd64",
                "labels": NODES[1]["metadata"]["labels"],
                "cpu_millicores": 16000,
                "memory_bytes": 64 * 2**30,
                "gpus": 2,
            }
        ],
    }


def test_facts_that_a_dump_lacks_are_absent():
    assert not {"kubernetes_version", "storage_classes", "host"} & build_site_facts(build_site(*NODES)).keys()


@pytest.mark.parametrize(("host", "has_host"), [({"nodes": ["a"]}, True), (None, False)])
def test_the_host_is_a_fact_only_if_it_is_a_node(host, has_host):
    assert ("host" in build_site_facts(build_site(build_node("a"), recorded={"host": host}))) is has_host


def test_only_rules_see_the_nodes_of_a_large_cluster():
    nodes = [build_node(f"node-{index}") for index in range(MAX_PUBLISHED_NODES + 1)]
    facts = build_site_facts(build_site(*nodes, rules=RULES))
    assert len(facts["nodes"]) == facts["node_count"] == len(nodes)
    assert "nodes" not in select_published_facts(facts)
    assert "nodes" not in build_site_facts(build_site(*nodes))


def test_a_credential_in_a_message_of_the_chart_is_masked():
    spec = build_spec(build_analyzer("nodeResources", ("fail", "", "Log in with hunter2-hunter2.")))
    site = build_site(build_node("a"))
    site.chart = build_manifests([spec], None, None, ["hunter2-hunter2"])
    assert run_check("rules", site)["summary"] == "Log in with ********."
