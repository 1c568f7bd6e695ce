"""Node fit and the envelope through the real API server."""

from tests.support.evaluation import get_status_and_reason, run_checks_on_cluster
from tests.support.objects import build_node, build_pod


def test_a_cordon_takes_a_node_out_until_it_is_lifted(cluster):
    big = build_node("big", 16, "64Gi", unschedulable=True)
    cluster.apply(big, build_node("small", 4, "16Gi"))
    cordoned = run_checks_on_cluster(cluster.kubeconfig(), requests="cpu=8")
    cluster.patch(big, {"spec": {"unschedulable": False}})
    reopened = run_checks_on_cluster(cluster.kubeconfig(), requests="cpu=8")

    assert (cordoned["node_fit"]["status"], cordoned["node_fit"]["fits_now"]) == ("fail", False)
    assert "big is cordoned" in cordoned["node_fit"]["summary"]
    assert cordoned["envelope"]["measured"]["computed_size"] == "cpu=3,memory=13Gi"
    assert (reopened["node_fit"]["status"], reopened["node_fit"]["slots"]) == ("pass", 2)
    assert reopened["envelope"]["measured"]["computed_size"] == "cpu=15,memory=61Gi"


def test_finished_pods_hold_nothing(cluster):
    finished = [build_pod(phase.lower(), 2, node="yard", phase=phase) for phase in ("Succeeded", "Failed")]
    cluster.apply(build_node("yard", 4, "12Gi"), *finished)
    findings = run_checks_on_cluster(cluster.kubeconfig())

    assert findings["envelope"]["size"] == "cpu=3,memory=9Gi"
    assert get_status_and_reason(findings["node_fit"]) == ("pass", "fits")


def test_pods_on_every_page_are_counted(cluster):
    cluster.apply(build_node("a", 8, pods=1000))
    for number in range(520):
        cluster.create(build_pod(f"p{number}", "10m", nodeName="a"))
    finding = run_checks_on_cluster(cluster.kubeconfig(), requests="cpu=10m")["node_fit"]

    assert finding["slots"] == 280, finding["summary"]
    assert any(
        "/pods?" in event["requestURI"] and "continue=" in event["requestURI"] for event in cluster.read_audit_events()
    )
