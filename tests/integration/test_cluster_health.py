"""The API collectors of cluster_health and host, against a real API server."""

import ssl
import time
from types import SimpleNamespace

import pytest
from cryptography import x509

from plugins.module_utils._collectors.kubernetes import api
from plugins.module_utils._collectors.kubernetes.certificates import parse_validity
from tests.lab.api import ApiError
from tests.lab.pki import Authority
from tests.lab.process import wait_until
from tests.lab.transports import TRANSPORTS, read_site_result
from tests.support.evaluation import read_live_site, run_check
from tests.support.objects import build_namespace, build_node, build_pod, build_resource
from tests.support.scheduling import build_claim, build_storage_class
from tests.support.webhooks import build_webhook_configuration


def list_reasons(cluster, **variables):
    finding = run_check("cluster_health", read_live_site(cluster.kubeconfig(), **variables))
    return {outcome["reason"] for outcome in (finding, *finding["also"])}


def is_pod_refused(cluster, namespace):
    try:
        cluster.dry_run(build_pod("probe", namespace=namespace))
    except ApiError as error:
        return "webhook" in error.message
    return False


def test_a_webhook_is_reported_where_the_server_refuses_pods(cluster):
    cluster.apply(build_node("a"), build_namespace("covered", {"policy": "on"}), build_namespace("exempt"))
    cluster.apply(build_webhook_configuration(namespaceSelector={"matchLabels": {"policy": "on"}}))
    wait_until(lambda: is_pod_refused(cluster, "covered"), "the webhook to apply")
    assert list_reasons(cluster, namespace="covered") == {"webhook_down"}
    assert (is_pod_refused(cluster, "exempt"), list_reasons(cluster, namespace="exempt")) == (False, {"healthy"})
    assert not [key for key in read_live_site(cluster.kubeconfig(), namespace="exempt").snapshot if "endpoints/" in key]
    # From here on no pod is submitted, so the API server never calls these backends.
    service = build_resource(
        "v1", "Service", "hook", "policy", spec={"type": "ExternalName", "externalName": "localhost"}
    )
    cluster.apply(service)
    assert list_reasons(cluster, namespace="covered") == {"healthy"}
    cluster.delete(service)
    for is_ready, reason in ((False, "webhook_down"), (True, "healthy")):
        endpoints = [{"addresses": ["192.0.2.1"], "conditions": {"ready": is_ready}}]
        labels = {"kubernetes.io/service-name": "hook"}
        cluster.apply(
            build_resource(
                "discovery.k8s.io/v1",
                "EndpointSlice",
                "hook-1",
                "policy",
                labels=labels,
                addressType="IPv4",
                endpoints=endpoints,
            )
        )
        assert list_reasons(cluster, namespace="covered") == {reason}


def test_claims_leases_api_services_and_a_terminating_namespace(cluster):
    cluster.apply(build_node("a"), build_storage_class("waits"), build_claim("spare", storageClassName="waits"))
    assert list_reasons(cluster, namespace="default") == {"healthy"}
    api_spec = {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
    api_spec["service"] = {"namespace": "default", "name": "absent"}
    api_service = build_resource("apiregistration.k8s.io/v1", "APIService", "v1beta1.metrics.k8s.io", spec=api_spec)
    lease = build_resource(
        "coordination.k8s.io/v1", "Lease", "a", "kube-node-lease", spec={"renewTime": "2020-01-01T00:00:00.000000Z"}
    )
    cluster.apply(api_service, lease, build_claim("data", storageClassName="absent"), build_namespace("old"))
    wait_until(lambda: cluster.get(api_service).get("status", {}).get("conditions"), "the APIService's status")
    cluster.delete(build_namespace("old"))
    assert list_reasons(cluster, namespace="default") == {"claim_unbound", "node_lease_stale", "api_service_down"}
    assert "namespace_terminating" in list_reasons(cluster, namespace="old")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_servers_clock_is_read_from_its_response(cluster, monkeypatch, transport):
    cluster.apply(build_node("a"))
    monkeypatch.setattr(api, "time", SimpleNamespace(time=lambda: time.time() - 7500, sleep=time.sleep))
    finding = read_site_result(transport, cluster.kubeconfig())["checks"]["cluster_health"]
    assert finding["summary"].startswith("The API server's clock is 2 hours ahead")


def test_a_certificates_dates_are_those_that_cryptography_reads():
    pem = Authority().issue("server").certificate
    certificate = x509.load_pem_x509_certificate(pem.encode())
    assert parse_validity(ssl.PEM_cert_to_DER_cert(pem)) == {
        "not_before": certificate.not_valid_before_utc.isoformat(),
        "not_after": certificate.not_valid_after_utc.isoformat(),
    }


def test_a_denied_kubelet_summary_is_not_requested_for_each_node(cluster):
    nodes = [build_node(f"node-{index}") for index in range(12)]
    for node in nodes:
        node["status"]["nodeInfo"]["bootID"] = "another-machine"
    cluster.apply(*nodes)
    cluster.grant_rules("lister", {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]})
    site = read_live_site(cluster.kubeconfig("lister", certificate=True))
    errors = [error for key, error in site.snapshot["errors"].items() if key.startswith("kubelets/")]
    # The server's message names the node, so each distinct message is one request.
    denials = {error["message"].partition("403")[2] for error in errors}
    assert (len(errors), len(denials) <= 5, run_check("host", site)["reason"]) == (12, True, "not_a_node")
