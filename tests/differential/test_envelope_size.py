"""A pod of the envelope's size is admitted by the real API server, and bound by the real kube-scheduler."""

from tests.differential.random_cluster import RandomCluster
from tests.differential.random_namespace import RandomNamespace
from tests.differential.reference_cluster import SchedulingResult
from tests.lab.api import ApiError
from tests.support import objects
from tests.support.evaluation import read_live_site, run_check

SCHEDULABLE_REASONS = ("computed", "below_floor")


def is_long_running(api_object):
    if api_object["kind"] != "Pod":
        return True
    return api_object["spec"].get("restartPolicy") == "Always" and "deletionTimestamp" not in api_object["metadata"]


def build_job(size, namespace):
    amounts = dict(pair.split("=") for pair in size.split(","))
    containers = [objects.build_container("job", amounts, amounts)]
    return objects.build_pod("job", namespace=namespace, containers=containers, restartPolicy="Never")


def test_envelope_sized_job_is_bound_beside_long_running_pods(
    reference_cluster, get_case_count, case_counts, disagreements
):
    for seed in range(get_case_count(9, 50)):
        cluster = RandomCluster(f"envelope{seed}", reference_cluster.version, scale=1 + seed % 2)
        limited_namespace = RandomNamespace(f"bounded{seed}", reference_cluster.version)
        reference_cluster.reset()
        reference_cluster.apply(*limited_namespace.objects, *cluster.objects)
        envelopes = {
            (namespace, anchor): run_check(
                "envelope", read_live_site(reference_cluster.kubeconfig(), namespace=namespace, anchor=anchor)
            )
            for namespace, anchor in (("red", "largest"), ("red", "every"), (limited_namespace.name, "largest"))
        }
        reference_cluster.load_objects([*limited_namespace.objects, *filter(is_long_running, cluster.objects)])
        for (namespace, anchor), envelope in envelopes.items():
            case_counts[envelope["reason"]] += 1
            if envelope["reason"] not in SCHEDULABLE_REASONS:
                continue
            job = build_job(envelope["size"], namespace)
            try:
                result = reference_cluster.schedule_pod(job)
                result = result if result.node else reference_cluster.schedule_pod(job, restart_scheduler=True)
            except ApiError as error:
                result = SchedulingResult(None, error.message)
            if not result.node:
                description = f"predicted {envelope['summary']} Scheduler: {result.message}"
                evidence = [*limited_namespace.objects, *cluster.objects]
                disagreements.record_case(f"{cluster.seed}-{namespace}-{anchor}", description, cluster=evidence)

    assert not disagreements.lines, str(disagreements)
    assert case_counts["computed"]
