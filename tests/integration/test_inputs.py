"""Variables, files and text as people and clusters bring them, through ansible-playbook."""

import json
import re
import subprocess

from tests.lab import install
from tests.lab.playbook import BIN, build_local_inventory
from tests.support import objects
from tests.support.recorded_sites import SITES, build_recorded_site

TEMPLATE = "{{ 6 * 7 }}{% if %}"


def get_finding(run, site, check):
    assert run.report, run.output
    return run.report["sites"][site]["checks"][check]


def test_ini_and_extra_variables_mean_what_yaml_ones_do(run_playbook, tmp_path):
    inventory = tmp_path / "hosts.ini"
    waiver = "[{'check': 'node_fit', 'reason': 'too_small', 'why': 'a node is on order', 'until': '2999-01-01'}]"
    inventory.write_text(
        f"""
plain preflight_requests=cpu=2,memory=8Gi
spaced preflight_requests="cpu = 2, memory = 8Gi," preflight_gpu_fallback=no preflight_gpu_requests=""
mapping preflight_requests="{{'cpu': 2.0, 'memory': '8Gi'}}" preflight_required=node_fit,envelope
waived preflight_requests=cpu=99 preflight_waivers="{waiver}"
[all:vars]
preflight_snapshot_file={SITES}/healthy.json
preflight_timeout=2m
"""
    )
    run = run_playbook(inventory, args=["-e", "preflight_verify_registry=false preflight_min_ready=100%"])
    assert run.rc == 0, run.output
    sizes = {get_finding(run, name, "envelope")["size"] for name in ("plain", "spaced", "mapping")}
    assert sizes == {"cpu=2,memory=8Gi"}
    assert get_finding(run, "spaced", "gpu_exposure")["reason"] == "not_requested"
    assert "Waived until 2999-01-01: a node is on order" in run.output


def test_a_bad_variable_leaves_only_its_own_site_unverified(run_playbook):
    cases = {
        "unit": ({"preflight_requests": "memory=8GB"}, "'8GB' is not a Kubernetes quantity. Did you mean 8Gi?"),
        "name": ({"preflight_requets": "cpu=1"}, "Did you mean preflight_requests?"),
        "undefined": ({"preflight_context": "{{ nowhere }}"}, "'nowhere' is undefined"),
        "loop": ({"preflight_context": "{{ preflight_context }}"}, "preflight_context: "),
        "file": ({"preflight_snapshot_file": "/nonexistent.json"}, "/nonexistent.json can't be read"),
    }
    run = run_playbook(
        build_local_inventory(
            good=build_recorded_site(), **{name: build_recorded_site(**case[0]) for name, case in cases.items()}
        )
    )
    assert run.verdicts == {"good": "ready", **dict.fromkeys(cases, "unverified")}
    for name, (_, words) in cases.items():
        assert words in run.report["sites"][name]["summary"]
    assert "Traceback" not in run.output


def test_a_vaulted_token_works_and_is_not_shown(run_playbook, tmp_path, cluster):
    cluster.apply(objects.build_node("edge-1"))
    token, password = cluster.tokens["admin"], tmp_path / "password"
    password.write_text("lab")
    encrypt = [BIN / "ansible-vault", "encrypt_string", "--vault-password-file", password, "--name=token", token]
    vaulted = subprocess.run(encrypt, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL).stdout
    (tmp_path / "vault.yml").write_text(vaulted)
    kubeconfig = json.loads(json.dumps(cluster.kubeconfig()).replace(token, "{{ token }}"))
    role = {"role": "edge.preflight.preflight", "preflight_kubeconfig": kubeconfig}

    run = run_playbook(
        build_local_inventory(site={}),
        playbook=[{"hosts": "all", "gather_facts": False, "roles": [role]}],
        args=["-vvvv", "--vault-password-file", password, "-e", f"@{tmp_path}/vault.yml"],
    )

    assert run.rc == 0, run.output
    assert token not in run.output


def test_text_from_a_cluster_or_a_host_name_stays_text(run_playbook, cluster):
    waiting = {"waiting": {"reason": "ImagePullBackOff", "message": f"{TEMPLATE} \x1b[2J <script>"}}
    status = {"containerStatuses": [{"name": "main", "image": objects.IMAGE, "state": waiting}]}
    cluster.apply(
        objects.build_node("edge-1"),
        objects.build_client(env={"RESOURCE_REQUESTS": TEMPLATE, "SINGLE_NODE": TEMPLATE}),
        objects.build_pod("stuck", node="edge-1", namespace="tracebloc", labels={"app": "manager"}, status=status),
    )
    site = {"preflight_kubeconfig": cluster.kubeconfig(), "preflight_verify_registry": False}
    site["preflight_fail_on"] = "warn"
    tasks = [
        {"ansible.builtin.import_role": {"name": "edge.preflight.preflight"}, "ignore_errors": True},
        {"ansible.builtin.debug": {"msg": "fact: {{ preflight.checks.pull_secret.summary }}"}},
        {"ansible.builtin.import_role": {"name": "edge.preflight.preflight", "tasks_from": "gate"}},
    ]
    inventory = build_local_inventory(
        **{"<b>&|x": site, "shipped": {**site, "ansible_python_interpreter": "/usr/bin/python3"}}
    )

    run = run_playbook(inventory, playbook=[{"hosts": "all", "gather_facts": False, "tasks": tasks}])

    assert run.verdicts == {"<b>&|x": "blocked", "shipped": "blocked"}
    assert run.output.count(f'fact: Pod stuck is in ImagePullBackOff for {objects.IMAGE}: \\"{TEMPLATE}') == 2
    assert "\x1b" not in run.output


def test_snapshots_and_dumps_are_evaluated_as_the_live_site_is(run_playbook, tmp_path, cluster):
    cluster.apply(
        objects.build_node("edge-1", 8, "16Gi"),
        objects.build_client(env={"RESOURCE_REQUESTS": "cpu=2,memory=4Gi"}, pull_secrets=["regcred"]),
        objects.build_pull_secret("regcred", namespace="tracebloc"),
        objects.build_pod("resident", "1", "4Gi", node="edge-1"),
    )
    kubectl = [install.get_conda_program("kubernetes-1.34", "kubectl"), "--kubeconfig", cluster.write_kubeconfig("lab")]
    kubectl += ["--cache-dir", tmp_path / "cache", "get", "nodes,pods,deployments,secrets", "-A", "-o"]
    for form in ("json", "yaml"):
        (tmp_path / form).write_bytes(subprocess.run([*kubectl, form], capture_output=True, check=True).stdout)
    fleet = {"preflight_verify_registry": False, "preflight_snapshot_dir": tmp_path}
    live = run_playbook(build_local_inventory(**{"a/b": {"preflight_kubeconfig": cluster.kubeconfig()}}), fleet)
    requests_so_far = len(cluster.read_audit_events())
    files = {name: {"preflight_snapshot_file": tmp_path / name} for name in ("a%2Fb.json", "json", "yaml")}
    larger = {**files["a%2Fb.json"], "preflight_requests": "cpu=2,memory=16Gi"}

    saved = run_playbook(
        build_local_inventory(**files, larger=larger, lost={"preflight_kubeconfig": "/nonexistent"}), fleet
    )

    assert live.verdicts == {"a/b": "ready"}
    assert saved.verdicts == {**dict.fromkeys(files, "ready"), "larger": "blocked", "lost": "unverified"}
    for name in files:
        for check in ("node_fit", "envelope", "pull_secret", "gpu_exposure"):
            assert get_finding(saved, name, check) == get_finding(live, "a/b", check)
    assert re.search(r"saved \d+ seconds? ago", saved.output)
    assert len(cluster.read_audit_events()) == requests_so_far
    assert [path.name for path in tmp_path.glob("*.json")] == ["a%2Fb.json"]


def test_one_of_several_local_sites_must_name_its_cluster(run_playbook, cluster):
    cluster.apply(objects.build_node("edge-1"))
    env = {"KUBECONFIG": str(cluster.write_kubeconfig())}
    assert run_playbook(build_local_inventory(only={}), env=env).verdicts == {"only": "ready"}
    run = run_playbook(build_local_inventory(named={"preflight_context": "lab"}, unnamed={}), env=env)
    assert run.verdicts == {"named": "ready", "unnamed": "unverified"}
