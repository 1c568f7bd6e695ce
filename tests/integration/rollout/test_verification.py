"""Failure diagnosis, the soak and the chart's tests, with pods that really run."""

import re

from tests.lab import helm
from tests.lab.playbook import build_local_inventory


def test_a_release_that_fails_is_explained_and_rolled_back(kubelet_cluster, run_playbook):
    image, test_chart = kubelet_cluster.image, {"client_chart": helm.CHART, "preflight_profile": "generic"}
    failing_hooks, endless_hooks = ({"enabled": True, "testScript": script} for script in ("exit 3", "sleep 600"))
    sites = {
        "healthy": {},
        "crashes-later": {"client_values": {"image": image, "command": ["sh", "-c", "sleep 5; exit 7"]}},
        "never-starts": {"client_values": {"image": f"{image.rpartition(':')[0]}:absent"}, "client_timeout": 30},
        "test-passes": {**test_chart, "client_values": {"image": image, "hooks": {"enabled": True}}},
        "test-fails": {**test_chart, "client_values": {"image": image, "hooks": failing_hooks}},
        "test-hangs": {**test_chart, "client_values": {"image": image, "hooks": endless_hooks}, "client_timeout": 30},
    }
    helm.install_release(kubelet_cluster, "crashes-later", f"--set=image={image}", chart=helm.APP_CHART)
    inventory = build_local_inventory(**{name: {"preflight_namespace": name, **sites[name]} for name in sites})
    inventory["all"]["vars"].update(
        client_chart=helm.APP_CHART,
        client_release="edge",
        client_values={"image": image},
        client_test=True,
        preflight_kubeconfig=kubelet_cluster.kubeconfig(),
        preflight_verify_registry=False,
        preflight_soak=8,
        preflight_waves="100%",
    )

    run = run_playbook(inventory, playbook="edge.preflight.rollout", args=["--forks=6"])

    assert {name: run.get_deployment(name).get("reason", status) for name, status in run.deployments.items()} == {
        "healthy": "installed",
        "crashes-later": "soak_failed",
        "never-starts": "helm_failed",
        "test-passes": "installed",
        "test-fails": "test_failed",
        "test-hangs": "test_failed",
    }, run.output
    summaries = {name: run.get_deployment(name)["summary"] for name in sites}
    assert "container main exited with code 7" in summaries["crashes-later"]
    assert re.search("ErrImagePull|ImagePullBackOff|Failed to pull image", summaries["never-starts"])
    assert "pod edge-test: container test exited with code 3" in summaries["test-fails"]
    assert "pod edge-test: still running" in summaries["test-hangs"]
    assert run.rc == 2
    assert set(helm.list_releases(kubelet_cluster)) == {"healthy", "crashes-later", "test-passes"}
    assert helm.get_values(kubelet_cluster, "crashes-later") == {"image": image}
