"""The order of the waves, deferral, the failure budget, and the exit status."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab import helm
from tests.lab.fake_kubelet import CRASHING_IMAGE
from tests.support import objects

CRASHING = {"client_values": {"image": CRASHING_IMAGE}, "client_timeout": 6}
TRAINING_LABELS = {"tracebloc.io/workload": "training"}


def list_waves(run):
    assert run.report, run.output
    return [wave["sites"] for wave in run.report["waves"]]


def list_failed_hosts(run):
    return set(re.findall(r"(?m)^(\S+) +: ok=.*failed=[1-9]", run.output))


def build_finished_pod(namespace, minutes_ago):
    finished_at = (datetime.now(UTC) - timedelta(minutes=minutes_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")
    state = {
        "name": "main",
        "image": objects.IMAGE,
        "state": {"terminated": {"exitCode": 0, "finishedAt": finished_at}},
    }
    status = {"containerStatuses": [state]}
    return objects.build_pod(
        "job", node="edge-1", namespace=namespace, labels=TRAINING_LABELS, phase="Succeeded", status=status
    )


@pytest.mark.parametrize("version", ["3", "4"])
def test_a_failed_deployment_is_rolled_back_and_stops_later_waves(fleet, run_rollout, version):
    sites = {"first": {}, "upgrade": CRASHING, "install": CRASHING, "last": {}}
    helm.install_release(fleet, "upgrade", chart=helm.APP_CHART, version=version)

    run = run_rollout(sites, {"preflight_waves": [1, 2, 1]}, helm=version)

    assert run.deployments == {"first": "installed", "upgrade": "failed", "install": "failed", "last": "not_started"}
    assert (run.rc, run.report["gate"]["open"], list_failed_hosts(run)) == (2, False, {"upgrade", "install"})
    assert "The deployment failed at upgrade and install, so no later wave starts." in run.output
    assert re.search(r"(?m)^upgrade +failed ", run.output)
    assert re.search(r"pod edge-\S+: not Ready.* rolled back to revision 1\.", run.get_deployment("upgrade")["summary"])
    assert set(helm.list_releases(fleet)) == {"first", "upgrade"}
    deployment = fleet.get("/apis/apps/v1/namespaces/upgrade/deployments/edge")
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == objects.IMAGE
    assert (run.report_dir / "retry.txt").read_text().split() == ["upgrade", "install", "last"]


def test_later_waves_tolerate_failures_within_the_budget_and_the_first_does_not(run_rollout):
    sites = {"a": {"client_wait": False}, "b": CRASHING, "c": {"client_wait": False}}
    variables = {"preflight_waves": [1], "preflight_max_failures": 1}

    first_fails = run_rollout(sites, variables, args=["--limit=b,c"])
    second_fails = run_rollout(sites, variables)

    assert (first_fails.rc, first_fails.deployments) == (2, {"b": "failed", "c": "not_started"})
    assert second_fails.deployments == {"a": "installed", "b": "failed", "c": "installed"}
    assert (second_fails.rc, second_fails.report["gate"]["open"], list_failed_hosts(second_fails)) == (2, True, {"b"})


def test_waves_follow_groups_and_the_inventory_however_slow_a_site_is(run_rollout):
    # Ansible templates a connection's variables in each task, so this delays all of the site's tasks.
    slow = {"ansible_timeout": "{{ lookup('ansible.builtin.pipe', 'sleep 0.3; echo 10') }}"}
    sites = {"west": slow, "east": {}, "a,b c": {"preflight_namespace": "odd"}, "test": {}, "late": {}}
    groups = {"canary": ["test"], "production": ["late"]}

    run = run_rollout(sites, {"preflight_waves": "canary,1,2,production"}, groups=groups, args=["--check"])

    assert list_waves(run) == [["test"], ["west"], ["east", "a,b c"], ["late"]]
    assert re.findall(r"Wave (\d) of 4 took", run.output) == ["1", "2", "3", "4"]
    assert (run.rc, set(run.deployments.values())) == (0, {"would_install"})


def test_busy_sites_are_deferred_and_take_no_place_in_a_wave(fleet, run_rollout, tmp_path):
    sites = {name: {} for name in ("training", "recent", "window", "late", "idle", "ignored")}
    for namespace in sites:
        helm.install_release(fleet, namespace, "--set=env.RESOURCE_REQUESTS=cpu=1\\,memory=1Gi")
    running_pods = {
        name: objects.build_pod("job", node="edge-1", namespace=name, labels=TRAINING_LABELS)
        for name in ("training", "ignored", "late")
    }
    fleet.apply(
        running_pods["training"],
        running_pods["ignored"],
        build_finished_pod("recent", 9),
        build_finished_pod("idle", 11),
    )
    (tmp_path / "pod.json").write_text(json.dumps(running_pods["late"]))
    # This site's training starts after its survey, because only later tasks have the fact.
    create = f"kubectl --kubeconfig {fleet.write_kubeconfig('lab')} apply -f {tmp_path}/pod.json >/dev/null; echo 10"
    sites["late"]["ansible_timeout"] = (
        f"{{{{ lookup('ansible.builtin.pipe', '{create}') if preflight is defined else 10 }}}}"
    )
    sites["window"]["preflight_defer"] = "{{ now().year > 2000 }}"
    sites["ignored"]["preflight_busy_selector"] = ""

    run = run_rollout(sites, {"client_chart": helm.CHART, "client_values": {"memory": "65Mi"}, "client_wait": False})

    assert {name: run.get_deployment(name).get("reason", status) for name, status in run.deployments.items()} == {
        "training": "site_busy",
        "recent": "site_busy",
        "window": "defer_requested",
        "late": "site_busy",
        "idle": "upgraded",
        "ignored": "upgraded",
    }
    assert (run.rc, set(run.verdicts.values()), list_waves(run)) == (0, {"ready"}, [["idle"], ["ignored"]])
    assert (run.report_dir / "retry.txt").read_text().split() == ["training", "recent", "window", "late"]


def test_an_update_without_capacity_now_is_deferred(fleet, run_rollout):
    helm.install_release(fleet, "north", "--set=memory=2Gi", "--wait")
    fleet.apply(objects.build_pod("job", 6, "29Gi", node="edge-1", owner=None, restartPolicy="Never"))

    run = run_rollout({"north": {}}, {"client_chart": helm.CHART, "client_values": {"image": "registry.invalid/app:2"}})

    assert (run.rc, run.get_deployment("north")["reason"]) == (0, "no_capacity_now")
    assert helm.list_revision_statuses(fleet, "north") == ["deployed"]


def test_a_task_that_fails_in_its_wave_is_a_failed_deployment(run_rollout):
    breaks_later = "{{ lookup('ansible.builtin.file', '/nonexistent') if preflight is defined else 'root' }}"
    sites = {"broken": {"ansible_user": breaks_later}, "other": {}}

    run = run_rollout(sites, {"preflight_min_ready": 0})

    assert (run.rc, run.deployments) == (2, {"broken": "failed", "other": "not_started"})
    assert "/nonexistent" in run.get_deployment("broken")["summary"]


@pytest.mark.parametrize(
    "task",
    [
        "Deploy the client with Helm",
        "Decide whether to go on",
        "Fail the sites that closed the gate or failed to deploy",
    ],
)
def test_starting_at_a_later_task_fails(fleet, run_rollout, task):
    run = run_rollout({"north": {}}, args=["--start-at-task", task])
    assert run.rc != 0, run.output
    assert helm.list_releases(fleet) == {}
