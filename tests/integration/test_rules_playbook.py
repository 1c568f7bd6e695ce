"""`preflight_rules`, `preflight.site` and `preflight_specs` through the playbook, against the real API server."""

import json

import yaml

from tests.lab.playbook import build_local_inventory
from tests.support import objects
from tests.support.preflight_specs import build_analyzer, build_spec, list_statuses
from tests.support.recorded_sites import SITES

TWO_NODES = {
    "name": "two_nodes",
    "that": ["site.nodes | length > 0", "site.nodes | length >= min_nodes"],
    "message": "{{ inventory_hostname }} has only {{ site.nodes | map(attribute='name') | join }}.",
    "remedy": "Add {{ min_nodes - site.node_count }}.",
}
WAIVER = {"check": "rules", "reason": "two_nodes", "why": "ordered", "until": "2999-01-01"}
CLUSTER_TEXT = "{{ 6 * 7 }}"


def build_rule_variables(that, **fields):
    return {"preflight_rules": [{"name": "custom", "that": that, **fields}]}


def test_rules_decide_the_verdict(run_playbook, cluster, tmp_path):
    cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    saved = json.loads((SITES / "healthy.json").read_text())
    saved["version"] = 34
    saved.pop("patch_version", None)
    saved["nodes"][0]["labels"].update(note=CLUSTER_TEXT, condition="1 == 1")
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    offline = {"preflight_snapshot_file": tmp_path / "saved.json"}
    inventory = build_local_inventory(
        none={},
        omitted_field=build_rule_variables("false", status="{{ omit }}"),
        omitted={"preflight_rules": "{{ omit }}"},
        fails={"preflight_rules": [TWO_NODES], "site": "the operator's own variable"},
        holds={"preflight_rules": [TWO_NODES], "min_nodes": 1},
        waived={"preflight_rules": [TWO_NODES], "preflight_waivers": [WAIVER]},
        warns={"preflight_rules": [{**TWO_NODES, "status": "warn"}]},
        strict={"preflight_rules": [{**TWO_NODES, "status": "warn"}], "preflight_fail_on": "warn"},
        joined={
            "preflight_rules": "{{ common_rules + own_rules }}",
            "own_rules": [{"name": "lazy", "that": "checks.node_fit.status == 'pass'", "message": "{{ 1 / 0 }}"}],
        },
        facts=build_rule_variables(
            [
                "site.kubernetes_version is match('1\\.\\d+\\.\\d+$')",
                "site.distribution == 'other' and site.storage_classes == []",
                "site.nodes[0].cpu_millicores == 8000 and site.nodes[0].memory_bytes == 32 * 2 ** 30",
            ]
        ),
        undefined=build_rule_variables("site.nodez | length > 0"),
        syntax=build_rule_variables("1 +"),
        not_boolean=build_rule_variables("site.nodes"),
        bad_message=build_rule_variables("false", message="{{ absent }}"),
        misspelt=build_rule_variables("true", mesage="x"),
        not_a_list={"preflight_rules": {"name": "custom", "that": "true"}},
        unread={"preflight_kubeconfig": "/nonexistent", **build_rule_variables("false")},
        text={**offline, **build_rule_variables("false", message="{{ site.nodes[0].labels.note }}")},
        indirect={**offline, **build_rule_variables("{{ site.nodes[0].labels.condition }}")},
        minor={**offline, **build_rule_variables("site.kubernetes_version is version('1.34.0', '>=')")},
        patch={**offline, **build_rule_variables("site.kubernetes_version == '1.34.2'")},
        no_host={**offline, **build_rule_variables("site.host.cpu > 0")},
    )
    inventory["all"]["vars"].update(
        preflight_kubeconfig=cluster.write_kubeconfig(),
        preflight_verify_registry=False,
        min_nodes=2,
        common_rules=[TWO_NODES],
    )
    run = run_playbook(inventory)

    sites = run.report["sites"]
    findings = {name: site["checks"].get("rules", {}) for name, site in sites.items()}
    assert {name: (run.verdicts[name], item.get("status"), item.get("reason")) for name, item in findings.items()} == {
        "none": ("ready", None, None),
        "omitted_field": ("blocked", "fail", "custom"),
        "omitted": ("ready", None, None),
        "fails": ("blocked", "fail", "two_nodes"),
        "holds": ("ready", "pass", "satisfied"),
        "waived": ("ready", "fail", "two_nodes"),
        "warns": ("ready", "warn", "two_nodes"),
        "strict": ("blocked", "warn", "two_nodes"),
        "joined": ("blocked", "fail", "two_nodes"),
        "facts": ("ready", "pass", "satisfied"),
        "undefined": ("unverified", "unknown", "custom"),
        "syntax": ("unverified", "unknown", "custom"),
        "not_boolean": ("unverified", "unknown", "custom"),
        "bad_message": ("blocked", "fail", "custom"),
        "misspelt": ("unverified", None, None),
        "not_a_list": ("unverified", None, None),
        "unread": ("unverified", "unknown", "kubeconfig"),
        "text": ("blocked", "fail", "custom"),
        "indirect": ("unverified", "unknown", "custom"),
        "minor": ("ready", "pass", "satisfied"),
        "patch": ("unverified", "unknown", "custom"),
        "no_host": ("unverified", "unknown", "custom"),
    }
    assert (findings["fails"]["summary"], findings["fails"]["remedy"]) == ("fails has only edge-1.", "Add 1.")
    assert list_statuses(findings["joined"]) == {"two_nodes": "fail", "lazy": "pass"}
    assert findings["text"]["summary"] == CLUSTER_TEXT
    assert "nodez" in findings["undefined"]["summary"]
    assert "Did you mean message?" in sites["misspelt"]["summary"]
    assert not any("site" in site for site in sites.values())


def test_rules_come_from_play_variables_and_extra_variables(run_playbook):
    inventory = build_local_inventory(saved={"preflight_snapshot_file": SITES / "healthy.json", "min_nodes": 9})
    tasks = [
        {"ansible.builtin.import_role": {"name": "edge.preflight.preflight", "tasks_from": "survey"}},
        {"ansible.builtin.debug": {"msg": "{{ preflight.site.node_count }}: {{ preflight.checks.rules.remedy }}"}},
        {"ansible.builtin.import_role": {"name": "edge.preflight.preflight"}},
    ]
    variables = {"preflight_rules": [TWO_NODES], "preflight_verify_registry": False}
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    for run in (
        run_playbook(inventory, playbook=[{**play, "vars": variables}], report=False),
        run_playbook(inventory, variables, playbook=[play], report=False),
        run_playbook(inventory, playbook=[play], args=["-e", json.dumps(variables)], report=False),
    ):
        assert "1: Add 8." in run.output
        assert run.rc == 2
        assert "saved has only" in run.output


def test_analyzers_read_only_what_they_name_and_store_no_value(run_playbook, cluster, tmp_path):
    cluster.apply(
        objects.build_node("edge-1"),
        objects.build_secret("license", {"token": "hunter2-hunter2"}),
        objects.build_resource("v1", "ConfigMap", "settings", "default", data={"mode": "hunter2-hunter2"}),
        objects.build_deployment("web", "100m", "64Mi"),
    )
    spec = build_spec(
        build_analyzer("clusterVersion", ("fail", "< 1.25.0"), ("pass", "")),
        build_analyzer("distribution", ("fail", "== openshift"), ("pass", "")),
        build_analyzer("secret", secretName="license", key="token"),
        build_analyzer("secret", checkName="list", secretName="."),
        build_analyzer("configMap", configMapName="settings", namespace="default", key="other"),
        build_analyzer("customResourceDefinition", customResourceDefinitionName="widgets.example.com"),
        build_analyzer("ingress", ingressName="web"),
        build_analyzer("storageClass"),
        build_analyzer("deploymentStatus", ("fail", "absent"), ("warn", "< 1"), name="web"),
        build_analyzer("statefulsetStatus"),
        build_analyzer("jobStatus", name="migrate"),
    )
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec))
    cluster.grant_rules(
        "bob", {"apiGroups": ["", "apps"], "resources": ["nodes", "pods", "deployments"], "verbs": ["get", "list"]}
    )
    common = {"preflight_specs": tmp_path / "spec.yaml", "preflight_verify_registry": False}
    live = {"preflight_kubeconfig": cluster.write_kubeconfig(), "preflight_snapshot_dir": tmp_path / "snapshots"}
    limited = {"preflight_kubeconfig": cluster.write_kubeconfig("bob"), **build_rule_variables("true")}
    run = run_playbook(build_local_inventory(live=live, limited=limited), common)
    snapshot_path = tmp_path / "snapshots/live.json"
    replay = run_playbook(build_local_inventory(live={"preflight_snapshot_file": snapshot_path}), common)

    expected = {
        **dict.fromkeys(("clusterVersion", "distribution", "secret", "statefulsetStatus"), "pass"),
        **dict.fromkeys(("list", "configMap", "customResourceDefinition", "ingress", "storageClass"), "fail"),
        "jobStatus": "fail",
        "deploymentStatus": "warn",
    }
    findings = {name: site["checks"]["rules"] for name, site in run.report["sites"].items()}
    assert list_statuses(findings["live"]) == expected
    assert replay.report["sites"]["live"]["checks"]["rules"] == findings["live"]
    readable_names = ("clusterVersion", "distribution", "deploymentStatus", "list")
    assert list_statuses(findings["limited"]) == {
        "custom": "pass",
        **{name: status if name in readable_names else "unknown" for name, status in expected.items()},
    }
    stored_text = run.all_text + snapshot_path.read_text()
    assert "hunter2" not in stored_text
    assert objects.encode_base64("hunter2-hunter2") not in stored_text
