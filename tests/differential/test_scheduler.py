"""`fits_now` against the real kube-scheduler, through the real read."""

from plugins.module_utils._collectors.plan import list_dependent_keys, uses_namespace_selector
from plugins.module_utils._model.site import Site
from plugins.module_utils._model.snapshot import create_snapshot
from plugins.module_utils._simulation.planning.job import build_job_pod
from plugins.module_utils._simulation.planning.occupancy import build_cluster_state
from plugins.module_utils._simulation.scheduler.fit import SCHEDULER_FILTERS, FilterChain
from plugins.plugin_utils._config.variables import parse_options
from tests.differential.random_cluster import RandomCluster
from tests.support.evaluation import read_live_site, run_check

JOBS_PER_CLUSTER = 20
# A pod with `nodeName` bypasses the scheduler.
FILTERS = {rule.name for rule in SCHEDULER_FILTERS} - {"node_name"}


def list_deciding_filters(site):
    """Return the filters that alone make the job unschedulable."""
    fit = FilterChain(
        build_job_pod(site, {}), build_cluster_state(site, site.get_required_data("pods")), SCHEDULER_FILTERS
    )
    return [node_filter.name for node_filter in fit.filters if fit.exclude_filters([node_filter]).find_feasible_nodes()]


def read_site_for_job(job, kubeconfig, snapshots):
    """Return the site. Jobs that require the same snapshot keys share a snapshot, since the cluster is constant."""
    empty_site = Site(create_snapshot("none"), parse_options({"pod": job}))
    reads = (*list_dependent_keys(empty_site, include_optional_resources=False), uses_namespace_selector(empty_site))
    if reads not in snapshots:
        snapshots[reads] = read_live_site(kubeconfig, pod=job).snapshot
    return Site(snapshots[reads], empty_site.options)


def test_fits_now_matches_scheduler(reference_cluster, get_case_count, case_counts, disagreements):
    for seed in range(get_case_count(15, 250)):
        # With this prefix, each filter decides some case even in the short run.
        cluster = RandomCluster(f"i{seed}", reference_cluster.version)
        reference_cluster.load_objects(cluster.objects)
        snapshots = {}
        for index in range(JOBS_PER_CLUSTER):
            job = cluster.generate_job(f"job{index}")
            site = read_site_for_job(job, reference_cluster.kubeconfig(), snapshots)
            finding = run_check("node_fit", site)
            result = reference_cluster.schedule_pod(job)
            if finding["fits_now"] != bool(result.node):
                result = reference_cluster.schedule_pod(job, restart_scheduler=True)
                case_counts["retried"] += 1
            case_counts.update(["bound"] if result.node else ["pending", *list_deciding_filters(site)])
            if finding["fits_now"] != bool(result.node):
                description = f"predicted {finding['fits_now']} ({finding['summary']}), the scheduler {result}"
                disagreements.record_case(f"{cluster.seed}-job{index}", description, job=job, cluster=cluster.objects)

    assert not disagreements.lines, str(disagreements)
    # The reference servers are older than the declared_features filter.
    assert set(case_counts) >= {"bound", "pending", *FILTERS} - {"declared_features"}
