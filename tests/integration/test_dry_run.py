"""The release check against a real API server: each refusal's reason and remedy, and what the check leaves behind."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field

import pytest

from tests.lab import helm
from tests.lab.playbook import build_local_inventory
from tests.lab.release_cluster import ReleaseCluster
from tests.lab.transports import TRANSPORTS, use_transport
from tests.lab.web import ReverseProxy
from tests.support import objects, releases
from tests.support.releases import (
    build_claim,
    build_definition,
    build_object,
    build_pending_quota,
    build_policy,
    build_service,
    build_widget,
    build_workload,
    evaluate_rollout,
    mark_as_hook,
    select_namespace,
    write_chart,
)

WEB = build_workload("Deployment", "web")
PASSWORD = "tr0ub4dor-and-3"
ALL_RIGHTS = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
READY = ("ready", "renders")
REJECTED = ("blocked", "object_rejected")


@dataclass
class Case:
    # The verdict and the release check's reason, then text of its summary or remedy.
    expected: tuple
    templates: list = field(default_factory=lambda: [WEB])
    site_objects: list = field(default_factory=list)
    installed: list | None = None
    definitions: list = field(default_factory=list)
    metadata: dict = field(default_factory=dict)
    rules: list | None = None
    variables: dict = field(default_factory=dict)
    has_namespace: bool = True


def build_restricted_namespace(name):
    return objects.build_namespace(name, {releases.ENFORCE_LABEL: "restricted"})


def build_reselected_deployment():
    deployment = build_workload("Deployment", "web")
    deployment["spec"]["selector"]["matchLabels"] = deployment["spec"]["template"]["metadata"]["labels"] = {
        "app": "new"
    }
    return deployment


def build_job_with_password(revision):
    return build_workload("Job", "seed", env={"PASSWORD": PASSWORD, "REVISION": revision})


def build_echoing_policy(namespace):
    policy, binding = build_policy("echo", "secrets", "object.metadata.name != 'login'", **select_namespace(namespace))
    policy["spec"]["validations"][0]["messageExpression"] = "'weak: ' + string(object.data.password)"
    return [policy, binding]


CASES = {
    "echo": Case(
        (*REJECTED, "Secret login", "weak: ********"),
        [build_object("Secret", "login", stringData={"password": PASSWORD})],
        build_echoing_policy("echo"),
    ),
    "pod-security": Case(
        (*REJECTED, "a pod of Deployment web", "violates PodSecurity", "securityContext"),
        site_objects=[build_restricted_namespace("pod-security")],
    ),
    "policy": Case(
        (*REJECTED, "Deployment web", "ValidatingAdmissionPolicy 'deny'", "exempt"),
        site_objects=build_policy("deny", "deployments", "false", **select_namespace("policy")),
    ),
    "webhook": Case(
        (*REJECTED, "Secret sh.helm.release.v1.edge.v1", "failed calling webhook", "leftover"),
        site_objects=[releases.build_webhook("leftover", "secrets", **select_namespace("webhook"))],
    ),
    "no-services": Case(
        (*REJECTED, "Service web", "exceeded quota"),
        [build_service("web")],
        [build_pending_quota("no-services", {"services": 0})],
    ),
    "storage": Case(
        (*REJECTED, "20Gi of requests.storage left, and 30Gi is needed"),
        [build_claim(f"data{index}", "10Gi") for index in range(3)],
        [build_pending_quota("storage", {"requests.storage": "20Gi"})],
    ),
    "read-only": Case(
        ("blocked", "deployer_forbidden", "cannot create", "Grant"), rules=[ALL_RIGHTS | {"verbs": ["get", "list"]}]
    ),
    "terminating": Case((*REJECTED, "being terminated", "Wait until")),
    "node-port": Case(
        (*REJECTED, "Service web", "already allocated"),
        [build_service("web", 30080)],
        [build_service("holder", 30080, namespace="default")],
    ),
    "selector": Case(
        (*REJECTED, "spec.selector", "immutable", "delete the object"), [build_reselected_deployment()], installed=[WEB]
    ),
    "job-template": Case(
        (*REJECTED, "Job seed", "field is immutable"),
        [build_job_with_password("2")],
        installed=[build_job_with_password("1")],
    ),
    "toleration": Case(
        (*REJECTED, "tolerations[0]"),
        [build_workload("Deployment", "web", tolerations=[{"key": "a", "operator": "Exists", "value": "b"}])],
        has_namespace=False,
    ),
    "foreign": Case(
        ("blocked", "ownership_conflict", "ConfigMap shared", "no Helm release", "Delete or rename"),
        [WEB, build_object("ConfigMap", "shared")],
        [build_object("ConfigMap", "shared", namespace="foreign")],
        installed=[WEB],
    ),
    "own-namespace": Case(
        ("blocked", "ownership_conflict", "Turn off the chart's own Namespace"),
        [objects.build_namespace("own-namespace")],
        has_namespace=False,
    ),
    "new-definition": Case(
        (*REJECTED, "Widget widget", "helm show crds"),
        [build_widget("new.lab.invalid", size=1)],
        installed=[WEB],
        definitions=[build_definition("new.lab.invalid")],
    ),
    "old-cluster": Case(
        ("blocked", "kube_version_unsupported", ">=1.99", "Upgrade Kubernetes"), metadata={"kubeVersion": ">=1.99"}
    ),
    "unmounted": Case(
        ("blocked", "claim_never_bound", "unmounted/spare"), [build_claim("spare", storageClassName="waiting")]
    ),
    "job": Case(
        (*REJECTED, "the job", "preflight_pod"),
        site_objects=build_policy(
            "small", "pods", "object.spec.containers[0].resources.requests.cpu != '2'", **select_namespace("job")
        ),
        variables={"requests": "cpu=2,memory=1Gi"},
    ),
    "unquoted": Case(
        (*REJECTED, "ConfigMap flags"), ["apiVersion: v1\nkind: ConfigMap\nmetadata: {name: flags}\ndata: {debug: n}"]
    ),
    "no-pod-right": Case(
        ("unverified", "dry_run_incomplete", "a pod of Deployment web", "only the dry run needs"),
        rules=[ALL_RIGHTS | {"resources": ["deployments", "replicasets", "secrets"]}],
    ),
    "refuses-dry-runs": Case(
        ("unverified", "dry_run_incomplete", "Deployment web"),
        site_objects=build_policy(
            "real-only",
            "deployments",
            "!request.dryRun",
            message="dry runs are not supported",
            **select_namespace("refuses-dry-runs"),
        ),
    ),
    "future-policy": Case(
        ("unverified", "dry_run_incomplete", "ValidatingAdmissionPolicy future", "Create the missing namespace"),
        site_objects=build_policy("future", "deployments", "false", **select_namespace("future-policy")),
        has_namespace=False,
    ),
    # The remaining cases deploy. `default` has a policy, a quota and a Service that a new namespace will not have.
    "new-namespace": Case(
        READY,
        [
            build_workload("DaemonSet", "web", serviceAccountName="web", priorityClassName="web"),
            build_object("ServiceAccount", "web"),
            build_object("ConfigMap", "web"),
            build_service("kubernetes"),
            objects.build_resource("scheduling.k8s.io/v1", "PriorityClass", "web", value=1),
        ],
        [
            *build_policy("not-default", "daemonsets", "object.metadata.namespace != 'default'"),
            build_pending_quota("default", {"configmaps": 0}),
        ],
        has_namespace=False,
    ),
    "confined": Case(READY, rules=[ALL_RIGHTS]),
    "install-hook": Case(
        READY,
        [WEB, mark_as_hook(build_workload("Job", "once", serviceAccountName="absent"), "pre-install")],
        installed=[WEB],
    ),
    "definitions": Case(
        READY,
        [
            build_widget("own.lab.invalid", size=1),
            '{{ if not (lookup "v1" "Namespace" "" "default") }}{{ fail "no lookup" }}{{ end }}',
            '{{ if .Capabilities.APIVersions.Has "policy/v1beta1" }}{{ fail "default capabilities" }}{{ end }}',
        ],
        definitions=[build_definition("own.lab.invalid")],
        metadata={"kubeVersion": ">=1.34.1-0"},
    ),
    "revision": Case(
        READY,
        [build_workload("Job", "seed-{{ .Release.Revision }}", env={"A": "2"})],
        installed=[build_workload("Job", "seed-{{ .Release.Revision }}", env={"A": "1"})],
    ),
    "raised-quota": Case(
        READY,
        [build_pending_quota(None, {"services": 1}), build_service("web")],
        installed=[build_pending_quota(None, {"services": 0})],
    ),
    "same-pods": Case(READY, [WEB, build_service("web")], [build_restricted_namespace("same-pods")], installed=[WEB]),
    "time-of-day": Case(READY, ["apiVersion: v1\nkind: ConfigMap\nmetadata: {name: window}\ndata:\n  start: 22:30"]),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Yield a cluster that has every case, and the chart of each."""
    directory = tmp_path_factory.mktemp("dry-run")

    def prepare_case(name):
        case = CASES[name]
        if case.has_namespace:
            cluster.apply(objects.build_namespace(name))
        if case.installed:
            chart = write_chart(directory / "installed" / name, case.installed)
            helm.install_release(cluster, name, "--wait=legacy", chart=chart)
        cluster.apply(*case.site_objects)
        if case.rules:
            cluster.apply(
                *releases.build_role_and_binding("deployer", name, {"kind": "User", "name": name}, case.rules)
            )
        return write_chart(directory / name, case.templates, case.definitions, **case.metadata)

    with ReleaseCluster(directory / "cluster") as cluster:
        with ThreadPoolExecutor(8) as executor:
            charts = dict(zip(CASES, executor.map(prepare_case, CASES), strict=True))
        cluster.delete(objects.build_namespace("terminating"))
        cluster.wait_for_admission([*case.site_objects for case in CASES.values()])
        yield cluster, charts


def get_kubeconfig(cluster, name):
    return cluster.impersonate_user(name if CASES[name].rules else None)


def list_persisting_requests(events):
    """Return the requests that are not a read, a dry run or an access review."""
    return [
        f"{event['verb']} {event['requestURI']}"
        for event in events
        if event["verb"] not in ("get", "list") and "?dryRun=All" not in event["requestURI"]
        if not event["requestURI"].startswith("/apis/authorization.k8s.io/")
    ]


@pytest.mark.parametrize(("transport", "version"), list(zip(TRANSPORTS, "43", strict=True)))
def test_each_case_has_its_reason_and_remedy(site, transport, version):
    cluster, charts = site

    def evaluate_case(name):
        evaluation = evaluate_rollout(
            get_kubeconfig(cluster, name), charts[name], name, helm=version, **CASES[name].variables
        )
        result, finding = evaluation["result"], evaluation["result"]["checks"]["release"]
        text = f"{finding['summary']} {finding['remedy']}"
        assert PASSWORD not in json.dumps(result)
        return (
            result["verdict"],
            finding["reason"],
            *(part if part in text else text for part in CASES[name].expected[2:]),
        )

    with use_transport(transport), ThreadPoolExecutor(3) as executor:
        actual = dict(zip(CASES, executor.map(evaluate_case, CASES), strict=True))

    assert {name: result for name, result in actual.items() if result != CASES[name].expected} == {}


def test_the_playbook_gives_the_same_verdicts_and_persists_nothing(site, run_playbook):
    cluster, charts = site
    names = [
        "pod-security",
        "storage",
        "read-only",
        "selector",
        "foreign",
        "new-namespace",
        "definitions",
        "future-policy",
    ]
    sites = {
        name: {
            "preflight_namespace": name,
            "preflight_kubeconfig": get_kubeconfig(cluster, name),
            "client_chart": charts[name],
        }
        for name in names
    }
    waiver = {"check": "release", "reason": "object_rejected", "why": "It has no effect.", "until": "2999-01-01"}
    sites["waived"] = sites["storage"] | {"client_release": "other", "preflight_waivers": [waiver]}
    inventory = build_local_inventory(**sites)
    inventory["all"]["vars"].update(client_release="edge", preflight_verify_registry=False, preflight_min_ready=1)
    event_count = len(cluster.read_audit_events())

    run_playbook(inventory)
    check_events = cluster.read_audit_events()[event_count:]
    run = run_playbook(inventory, playbook="edge.preflight.rollout", args=["--check"])
    events = cluster.read_audit_events()[event_count:]

    verdicts = run.verdicts
    assert verdicts.pop("waived") != "ready"
    assert verdicts == {name: CASES[name].expected[0] for name in names}, run.output
    assert {event["verb"] for event in check_events} == {"get", "list"}
    assert {event["verb"] for event in events} == {"get", "list", "create", "patch"}
    assert list_persisting_requests(events) == []
    assert not cluster.exists(objects.build_namespace("new-namespace"))


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_deletes_and_allocations_are_not_persisted(site, tmp_path, transport):
    cluster, namespace = site[0], f"deletes-{transport}"
    hook = mark_as_hook(build_object("ConfigMap", "hook"), "pre-install,pre-upgrade")
    installed = write_chart(tmp_path / "installed", [hook, build_object("ConfigMap", "obsolete")])
    helm.install_release(cluster, namespace, chart=installed)
    before = cluster.get(f"/api/v1/namespaces/{namespace}/configmaps")["items"]
    event_count = len(cluster.read_audit_events())

    with use_transport(transport):
        evaluation = evaluate_rollout(
            cluster.kubeconfig(), write_chart(tmp_path / "new", [hook, build_service("web", 30081)]), namespace
        )

    events = cluster.read_audit_events()[event_count:]
    assert evaluation["result"]["verdict"] == "ready"
    assert {event["objectRef"]["name"] for event in events if event["verb"] == "delete"} == {"hook", "obsolete"}
    assert list_persisting_requests(events) == []
    assert cluster.get(f"/api/v1/namespaces/{namespace}/configmaps")["items"] == before
    assert cluster.dry_run(build_service("web", 30081, namespace=namespace))


def test_an_unchanged_release_has_no_dry_run(site, tmp_path):
    cluster, chart = site[0], write_chart(tmp_path, [build_object("ConfigMap", "settings")])
    helm.install_release(cluster, "unchanged", chart=chart)
    event_count = len(cluster.read_audit_events())

    assert evaluate_rollout(cluster.kubeconfig(), chart, "unchanged")["plan"]["action"] == "none"
    assert {event["verb"] for event in cluster.read_audit_events()[event_count:]} == {"get", "list"}


def test_quota_that_running_work_holds_defers_the_site(site, tmp_path):
    cluster = site[0]
    helm.install_release(cluster, "held", "--wait=legacy", chart=write_chart(tmp_path / "installed", [WEB]))
    job = objects.build_resource(
        "v1", "Pod", "job", "held", spec=objects.build_pod_spec(restartPolicy="Never", nodeName="other")
    )
    quota = build_pending_quota("held", {"pods": 2})
    cluster.apply(objects.build_node("other"), job, quota)
    cluster.wait_for_admission([quota])
    chart = write_chart(tmp_path / "new", [build_workload("Deployment", "web", env={"A": "1"})])

    evaluation = evaluate_rollout(cluster.kubeconfig(), chart, "held")

    assert (evaluation["result"]["verdict"], evaluation["settled_deployment"]["status"]) == ("ready", "deferred")


def evaluate_with_delay(cluster, chart, namespace, method, path_fragment):
    """The requests that match take longer than `preflight_timeout`."""

    def delay_request(_, request):
        if request.method == method and path_fragment in request.path:
            time.sleep(9)

    with ReverseProxy(cluster.url, cluster.ca_file, delay_request, cluster.authority.issue("proxy")) as proxy:
        kubeconfig = cluster.kubeconfig()
        kubeconfig["clusters"][0]["cluster"]["server"] = proxy.url
        return evaluate_rollout(kubeconfig, chart, namespace, timeout=8)["result"]


def test_rendering_may_take_longer_than_a_read(site, tmp_path):
    chart = write_chart(tmp_path, [WEB, '{{ $_ := lookup "v1" "ConfigMap" "default" "delayed" }}'])
    result = evaluate_with_delay(site[0], chart, "slow-render", "GET", "/configmaps/delayed")
    assert (result["verdict"], result["checks"]["release"]["reason"]) == READY


def test_a_dry_run_without_a_response_is_unknown(site):
    cluster, charts = site
    result = evaluate_with_delay(cluster, charts["confined"], "confined", "POST", "/pods?")
    assert (result["verdict"], result["checks"]["release"]["reason"]) == ("unverified", "dry_run_incomplete")
    assert "a pod of Deployment web" in result["checks"]["release"]["summary"]


@pytest.mark.parametrize(("kibibytes", "expected_verdict"), [(730, "ready"), (790, "blocked")])
def test_the_size_of_the_record_is_that_of_helm(site, tmp_path, kibibytes, expected_verdict):
    cluster, chart = site[0], write_chart(tmp_path, [build_object("ConfigMap", "settings")])
    (chart / "model.bin").write_bytes(random.Random(0).randbytes(kibibytes * 1024))

    assert evaluate_rollout(cluster.kubeconfig(), chart, f"size-{kibibytes}")["result"]["verdict"] == expected_verdict
    with nullcontext() if expected_verdict == "ready" else pytest.raises(AssertionError, match="Too long"):
        helm.install_release(cluster, f"size-{kibibytes}", chart=chart)
