"""The pull secret check against real pulls by the real kubelet and containerd."""

from contextlib import ExitStack
from itertools import batched

from tests.differential.random_pull import RandomPull
from tests.lab.ports import reserve_port
from tests.lab.process import wait_until
from tests.lab.web import ReverseProxy
from tests.support.evaluation import read_live_site, run_check

# A node lists at most 50 images by default, so the check treats a longer list as incomplete.
CASES_PER_BATCH = 25
PULL_ERRORS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "CreateContainerError")
AUTH_MODES = ("open", "htpasswd", "token", "token")


def get_pod_result(cluster, pod):
    """Return "Completed" if the container ran, the kubelet's reason if it cannot, and None meanwhile."""
    for status in cluster.get(pod)["status"].get("containerStatuses", ()):
        if "terminated" in status["state"]:
            return status["state"]["terminated"]["reason"]
        if (reason := status["state"].get("waiting", {}).get("reason")) in PULL_ERRORS:
            return f"{reason}: {status['state']['waiting'].get('message')}"
    return None


def prepare_cases(cluster, registry, seeds, cleanup):
    architecture = cluster.get_node()["status"]["nodeInfo"]["architecture"]
    closed_port = cleanup.enter_context(reserve_port())
    cases, node_logins = [], ""
    for seed in seeds:
        origin_registry = registry(AUTH_MODES[seed % len(AUTH_MODES)])
        origin = cleanup.enter_context(ReverseProxy(origin_registry.url, origin_registry.ca_file))
        cases.append(case := RandomPull(seed, origin, origin_registry, architecture))
        node_logins += case.prepare_node(cluster, registry("htpasswd" if seed % 3 else "open", tls=True), closed_port)
        cluster.apply(*case.build_objects())
    cluster.restart_containerd(node_logins)

    def are_cached_images_listed():
        status = cluster.get_node()["status"]
        names = {name for image in status.get("images", ()) for name in image["names"] or ()}
        is_ready = {"type": "Ready", "status": "True"}.items() <= status["conditions"][-1].items()
        return is_ready and names >= {case.image for case in cases if case.is_cached}

    wait_until(are_cached_images_listed, "the node to list its cached images", interval=0.2)
    return cases


def test_pull_check_matches_kubelet(kubelet_cluster, registry, request, case_counts, disagreements):
    cluster = kubelet_cluster
    for seeds in batched(range(100 if request.config.getoption("--long") else 25), CASES_PER_BATCH, strict=True):
        with ExitStack() as cleanup:
            cases = prepare_cases(cluster, registry, seeds, cleanup)
            pods = [case.build_pod() for case in cases]
            sites = [read_live_site(cluster.kubeconfig(), pod=pod, verify_registry=True) for pod in pods]
            cluster.apply(*pods)
            for case, pod, site in zip(cases, pods, sites, strict=True):
                finding = run_check("pull_secret", site)
                result = wait_until(lambda pod=pod: get_pod_result(cluster, pod), f"pod {case.name}", 180, 0.2)
                has_run, is_accepted = result == "Completed", finding["status"] in ("pass", "warn")
                case_counts[f"{'ran' if has_run else 'did_not_run'}/{finding['status']}/{finding['reason']}"] += 1
                if case.has_missing_secret:  # The kubelet ignores a missing secret, and the check always fails it.
                    is_consistent = finding["reason"] == "secret_missing"
                else:
                    is_consistent = has_run == is_accepted
                if not is_consistent:
                    description = f"predicted {finding['summary']} The kubelet: {result}. {case.describe_features()}"
                    disagreements.record_case(case.name, description, pod=cluster.get(pod))
            cluster.reset()

    assert not disagreements.lines, str(disagreements)
    assert {name.rpartition("/")[0] for name in case_counts} >= {"ran/pass", "did_not_run/fail", "did_not_run/unknown"}
