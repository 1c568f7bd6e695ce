"""Each module in an operator's own playbook, against the real API server."""

import json

from tests.lab import install
from tests.lab.playbook import build_local_inventory
from tests.support import objects

CHECKS = ("node_fit", "envelope", "pull_secret", "gpu_exposure", "machine_capacity")


def run_tasks(run_playbook, tmp_path, tasks, defaults, **options):
    """What each task registered, by its name."""
    saved = tmp_path / "results.json"
    content = "{{ {" + ", ".join(f"'{name}': {name}" for name in tasks) + "} | to_json }}"
    steps = [{**task, "register": name, "ignore_errors": True} for name, task in tasks.items()]
    steps.append({"ansible.builtin.copy": {"dest": str(saved), "content": content}, "check_mode": False})
    play = {"hosts": "all", "gather_facts": False, "module_defaults": {"group/edge.preflight.info": defaults}}
    run = run_playbook(build_local_inventory(site={}), playbook=[{**play, "tasks": steps}], report=False, **options)
    assert run.rc == 0, run.output
    return json.loads(saved.read_text())


def test_a_module_gives_the_same_finding_on_every_path(run_playbook, tmp_path, cluster):
    cluster.apply(objects.build_node("open", 4, "16Gi"), objects.build_node("shut", 16, "64Gi", unschedulable=True))
    defaults = {"kubeconfig": cluster.kubeconfig(), "gpu_requests": "nvidia.com/gpu=1", "pull_secrets": ["regcred"]}
    tasks = {"site": {"edge.preflight.site_info": {"snapshot_dir": str(tmp_path)}}}
    for check in CHECKS:
        module = f"edge.preflight.{check}_info"
        tasks[check] = {module: None}
        tasks[f"{check}_saved"] = {module: {"snapshot": "{{ site.snapshot }}", "kubeconfig": "/nonexistent"}}
        # An environment can change a read, so this one runs as a module, on Python 3.9.
        python = {"ansible_python_interpreter": str(install.get_conda_program("python-3.9", "python"))}
        tasks[f"{check}_shipped"] = {module: None, "environment": {"ANY": "thing"}, "vars": python}
    tasks["later"] = {"edge.preflight.node_fit_info": None, "async": 60, "poll": 1, "check_mode": False}

    found = run_tasks(run_playbook, tmp_path, tasks, defaults, args=["--check"])

    assert {check: (found[check]["finding"]["status"], found[check]["finding"]["reason"]) for check in CHECKS} == {
        "node_fit": ("warn", "gpu_fallback"),
        "envelope": ("pass", "computed"),
        "pull_secret": ("fail", "secret_missing"),
        "gpu_exposure": ("warn", "absent"),
        "machine_capacity": ("unknown", "no_engine"),
    }
    assert found["envelope"]["finding"]["size"] == "cpu=3,memory=13Gi"
    assert json.loads((tmp_path / "site.json").read_text()) == found["site"]["snapshot"]
    assert found.pop("later")["finding"] == found["node_fit"]["finding"]
    assert all(found[check]["finding"] == found[f"{check}_shipped"]["finding"] for check in CHECKS)
    assert all(found[check]["finding"] == found[f"{check}_saved"]["finding"] for check in CHECKS)
    assert not any(result["changed"] or result["failed"] for result in found.values())


def test_a_bad_option_fails_the_task_and_an_unread_site_does_not(run_playbook, tmp_path):
    module = "edge.preflight.node_fit_info"
    tasks = {
        "misspelt": {module: {"request": "cpu=1"}},
        "bad": {module: {"requests": "memory=8GB"}},
        "damaged": {module: {"snapshot": {"format": 1}}},
        "unread": {module: None},
    }
    found = run_tasks(run_playbook, tmp_path, tasks, {"kubeconfig": "/nonexistent"})
    assert found["misspelt"]["msg"] == "request is not an option of this module. Did you mean requests?"
    assert found["bad"]["msg"] == "requests: '8GB' is not a Kubernetes quantity. Did you mean 8Gi?"
    assert found["damaged"]["msg"] == "snapshot.taken_at is missing."
    assert (found["unread"]["failed"], found["unread"]["finding"]["status"]) == (False, "unknown")


def test_a_module_that_names_no_cluster_does_not_read_the_controllers(run_playbook, cluster):
    cluster.apply(objects.build_node("edge-1"))
    tasks = [
        {"edge.preflight.node_fit_info": {"context": "{{ site_context | default(omit) }}"}, "register": "fit"},
        {"ansible.builtin.debug": {"msg": "{{ inventory_hostname }}={{ fit.finding.reason }}"}},
    ]
    run = run_playbook(
        build_local_inventory(named={"site_context": "lab"}, unnamed={}),
        playbook=[{"hosts": "all", "gather_facts": False, "tasks": tasks}],
        env={"KUBECONFIG": str(cluster.write_kubeconfig())},
    )
    assert '"named=fits"' in run.output
    assert '"unnamed=unnamed_cluster"' in run.output
