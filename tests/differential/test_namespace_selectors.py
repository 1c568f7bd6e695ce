"""Namespace selectors in pod affinity, where releases differ too rarely for the short random run to notice."""

import pytest

from tests.support.evaluation import read_live_site, run_check
from tests.support.objects import build_node, build_pod
from tests.support.scheduling import build_affinity_term, build_expression, build_pod_affinity, build_pod_anti_affinity


@pytest.mark.parametrize(
    "rule", [build_expression("team", "DoesNotExist"), build_expression("team", "NotIn", "x")], ids=["absent", "not-in"]
)
def test_namespace_selector_excluding_bound_pod_matches_scheduler(reference_cluster, rule):
    def build_term(app):
        return build_affinity_term(app, namespaceSelector={"matchExpressions": [rule]})

    bound_pod = build_pod(
        "db", node="a", namespace="red", labels={"app": "db"}, affinity=build_pod_anti_affinity(build_term("shunned"))
    )
    reference_cluster.load_objects([build_node("a"), bound_pod])
    for job in (
        build_pod("avoids", namespace="red", affinity=build_pod_anti_affinity(build_term("db"))),
        build_pod("joins", namespace="red", affinity=build_pod_affinity(build_term("db"))),
        build_pod("first", namespace="red", labels={"app": "first"}, affinity=build_pod_affinity(build_term("first"))),
        build_pod("shunned", namespace="red", labels={"app": "shunned"}),
    ):
        fits_now = run_check("node_fit", read_live_site(reference_cluster.kubeconfig(), pod=job))["fits_now"]
        assert fits_now == bool(reference_cluster.schedule_pod(job).node), job["metadata"]["name"]
