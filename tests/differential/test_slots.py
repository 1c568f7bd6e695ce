"""`slots` against how many copies the real kube-scheduler binds, for rules under which order can't matter."""

from tests.differential.random_cluster import LOCAL_RULES, REQUIRED, RandomCluster
from tests.differential.random_rules import HOSTNAME
from tests.support.evaluation import read_live_site, run_check

JOBS_PER_CLUSTER = 6
ONE_PER_NODE = {REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"solitary": "yes"}}}]}
SPREAD_CONSTRAINT = {
    "maxSkew": 2,
    "whenUnsatisfiable": "DoNotSchedule",
    "labelSelector": {"matchLabels": {"app": "web"}},
}


def test_slots_equals_bound_copy_count(reference_cluster, get_case_count, case_counts, disagreements):
    for seed in range(get_case_count(6, 30)):
        # A copy on an unusable node is no slot, yet it could take a claim that only one pod may mount.
        cluster = RandomCluster(f"slots{seed}", reference_cluster.version, all_usable=True)
        reference_cluster.load_objects(cluster.objects)
        for index in range(JOBS_PER_CLUSTER):
            job = cluster.generate_job(f"job{index}", LOCAL_RULES)
            if index == 0:
                job["metadata"]["labels"]["solitary"] = "yes"
                job["spec"].setdefault("affinity", {})["podAntiAffinity"] = ONE_PER_NODE
            elif index == 1:
                job["metadata"]["labels"]["app"] = "web"
                job["spec"]["topologySpreadConstraints"] = [
                    {**SPREAD_CONSTRAINT, "topologyKey": ("zone", HOSTNAME)[seed % 2]}
                ]
            slots = run_check("node_fit", read_live_site(reference_cluster.kubeconfig(), pod=job))["slots"]
            nodes = reference_cluster.schedule_until_full(job)
            if slots != len(nodes):
                nodes = reference_cluster.schedule_until_full(job, restart_scheduler=True)
            case_counts["several" if len(nodes) > 1 else "one" if nodes else "none"] += 1
            if slots != len(nodes):
                description = f"predicted {slots}, the scheduler bound copies on {nodes}"
                disagreements.record_case(f"{cluster.seed}-job{index}", description, job=job, cluster=cluster.objects)

    assert not disagreements.lines, str(disagreements)
    assert set(case_counts) >= {"none", "several"}
