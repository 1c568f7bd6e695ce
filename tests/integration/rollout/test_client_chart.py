"""Rollouts of a chart with the tracebloc client's shape."""

import pytest

from tests.lab import helm
from tests.support import objects, scheduling

MARKER = "marker-value-7f3a"
CLIENT = {"client_chart": helm.CHART}


def test_the_gate_holds_a_mixed_fleet_until_min_ready_allows_it(fleet, run_rollout, cluster, offline):
    cluster.apply(objects.build_node("tiny", 1, "2Gi"))
    sites = {
        "offline": offline,
        "small": {"preflight_kubeconfig": cluster.kubeconfig()},
        "current": {"client_values": {"hooks": {"enabled": True}}},
        "older": {"client_values": {"settingsPrefix": ""}},
        "chosen": {"preflight_requests": "cpu=2,memory=4Gi", "preflight_kubeconfig": fleet.kubeconfig()},
    }
    ready_sites = ("current", "older", "chosen")

    closed = run_rollout(sites, CLIENT)
    assert closed.rc != 0
    assert closed.verdicts == {"offline": "unverified", "small": "blocked", **dict.fromkeys(ready_sites, "ready")}
    assert {closed.deployments[name] for name in ready_sites} == {"not_started"}
    assert helm.list_releases(fleet) == helm.list_releases(cluster) == {}

    opened = run_rollout(sites, {**CLIENT, "preflight_min_ready": 60})
    assert opened.rc == 0, opened.output
    assert opened.deployments == {"offline": None, "small": None, **dict.fromkeys(ready_sites, "installed")}
    assert helm.list_releases(cluster) == {}
    assert {name: list(helm.get_values(fleet, name)["env"].values()) for name in ready_sites} == {
        "current": ["memory=29984Mi", "installer", "cpu=6,memory=29984Mi"],
        "older": ["cpu=7,memory=29Gi", "installer", "cpu=7,memory=29Gi"],
        "chosen": ["memory=4Gi", "user", "cpu=2,memory=4Gi"],
    }


@pytest.mark.parametrize("version", ["3", "4"])
def test_an_upgrade_keeps_stored_values_and_a_second_run_changes_nothing(fleet, run_rollout, tmp_path, version):
    fleet.apply(scheduling.build_volume("data", storageClassName=""))
    size = ["--set=env.RESOURCE_REQUESTS=cpu=2\\,memory=4Gi", "--set=env.RESOURCE_LIMITS=cpu=3\\,memory=5Gi"]
    stored = [*size, "--set=env.RESOURCE_PROVENANCE=user", f"--set=password={MARKER}", "--set=env.OWN=kept"]
    helm.install_release(fleet, "north", *stored, "--set=env.DROPPED=x", name="old", version=version)
    needs = {"minor": "34", "kind": "apps/v1/Deployment"}
    values = {"memory": "128Mi", "env": {"API_TOKEN": f"new-{MARKER}", "DROPPED": None}, "needs": needs}
    # The release and the namespace are the installed client's.
    sites = {"north": {"preflight_namespace": None, "client_release": None}}
    variables = {"client_chart": helm.copy_chart("1.1.0", tmp_path), "client_values": values}

    runs = [
        run_rollout(sites, variables, helm=version, args=args)
        for args in (["--check", "--diff", "-vvvv"], ["-vvvv"], [])
    ]

    assert [run.deployments["north"] for run in runs] == ["would_upgrade", "upgraded", "unchanged"]
    assert "north: would upgrade north/old at version 1.1.0, for jobs of cpu=2,memory=4Gi" in runs[0].output
    assert "+            memory: 128Mi" in runs[0].output
    assert "changed=0" in runs[2].output
    assert "WARNING" not in runs[2].output
    release = helm.list_releases(fleet)["north"]
    assert (release["revision"], release["chart"]) == ("2", "client-1.1.0")
    result = helm.get_values(fleet, "north", "old")
    assert (result["password"], result["memory"]) == (MARKER, "128Mi")
    assert result["env"] == {
        "API_TOKEN": f"new-{MARKER}",
        "OWN": "kept",
        "RESOURCE_REQUESTS": "cpu=2,memory=4Gi",
        "RESOURCE_LIMITS": "cpu=3,memory=5Gi",
        "RESOURCE_PROVENANCE": "user",
    }
    for run in runs:
        assert run.rc == 0
        assert MARKER not in run.all_text
        assert objects.encode_base64(MARKER) not in run.all_text


def test_a_rollout_takes_a_site_from_one_generation_to_the_other(fleet, run_rollout):
    def deploy_generation(prefix):
        run = run_rollout({"north": {}}, {**CLIENT, "client_values": {"settingsPrefix": prefix}})
        environment = helm.get_values(fleet, "north")["env"]
        return run.deployments["north"], environment["RESOURCE_REQUESTS"], environment["RESOURCE_LIMITS"]

    assert deploy_generation("") == ("installed", "cpu=7,memory=29Gi", "cpu=7,memory=29Gi")
    assert deploy_generation("TRACEBLOC_") == ("upgraded", "cpu=6,memory=29984Mi", "memory=29984Mi")
    assert deploy_generation("TRACEBLOC_") == ("unchanged", "cpu=6,memory=29984Mi", "memory=29984Mi")


def test_what_would_stop_helm_is_known_before_the_gate_decides(fleet, run_rollout):
    waiver = {"check": "release", "reason": "helm_missing", "why": "it is on order", "until": "2999-01-01"}
    sites = {
        "heavy": {"client_values": {"memory": "40Gi"}},
        "secretless": {"client_values": {"pullSecret": "regcred"}},
        "classless": {"client_values": {"storage": {"enabled": True, "className": "absent"}}},
        "timer": {"client_values": {"autoUpgrade": {"enabled": True}}},
        "refusing": {"client_values": {"refuse": True, "password": MARKER, "memory": "128Mi"}},
        "helmless": {"client_binary_path": "/nonexistent/helm", "preflight_waivers": [waiver]},
        "stuck": {},
        "nameless": {"preflight_namespace": None, "client_release": "other"},
        "saved": {"preflight_snapshot_file": helm.ROOT / "examples/demo/sites/healthy.json"},
        "unrelated": {"client_chart": helm.APP_CHART, "client_release": None},
        "replaced": {"client_chart": helm.APP_CHART, "client_allow_chart_change": True},
        "twin-a": {"preflight_namespace": "twin", "client_values": {"password": "first"}},
        "twin-b": {"preflight_namespace": "twin", "preflight_kubeconfig": fleet.kubeconfig(context="other")},
    }
    for namespace in ("stuck", "unrelated", "replaced"):
        helm.install_release(fleet, namespace)
    helm.mark_release(fleet, "stuck", 1, "pending-upgrade")

    run = run_rollout({name: {**CLIENT, **variables} for name, variables in sites.items()}, args=["-vvv"])

    assert {name: (run.verdicts[name], reason) for name, reason in run.get_reasons("release").items()} == {
        "heavy": ("blocked", "renders"),
        "secretless": ("blocked", "renders"),
        "classless": ("blocked", "renders"),
        "timer": ("ready", "upgrades_itself"),
        "refusing": ("blocked", "render_failed"),
        "helmless": ("blocked", "helm_missing"),
        "stuck": ("blocked", "release_pending"),
        "nameless": ("unverified", "release_unnamed"),
        "saved": ("unverified", "saved_file"),
        "unrelated": ("blocked", "chart_name_differs"),
        "replaced": ("ready", "renders"),
        "twin-a": ("blocked", "duplicate_target"),
        "twin-b": ("blocked", "duplicate_target"),
    }
    assert run.get_reasons("node_fit")["heavy"] == "workloads_do_not_fit"
    assert run.get_reasons("pull_secret")["secretless"] == "secret_missing"
    assert "refuses the password ******** with memory 128Mi" in run.report["sites"]["refusing"]["summary"]
    assert MARKER not in run.all_text


def test_a_failed_or_uninstalled_revision_leaves_no_values_behind(fleet, run_rollout):
    for namespace in ("failed", "gone"):
        helm.install_release(fleet, namespace, "--set=password=good")
    helm.run_helm(fleet, "upgrade", "edge", helm.CHART, "-n", "failed", "--set=password=bad")
    helm.mark_release(fleet, "failed", 1, "deployed")
    helm.mark_release(fleet, "failed", 2, "failed")
    helm.run_helm(fleet, "uninstall", "edge", "-n", "gone", "--keep-history")

    run = run_rollout({"failed": {}, "gone": {}}, {**CLIENT, "preflight_waves": "100%", "client_wait": False})

    assert run.deployments == {"failed": "upgraded", "gone": "installed"}
    assert helm.get_values(fleet, "failed")["password"] == "good"
    assert "password" not in helm.get_values(fleet, "gone")
