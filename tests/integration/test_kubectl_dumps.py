"""Dumps that the real kubectl writes, compared with a live read of the same cluster."""

import json
import os
import re
import shutil
import subprocess

import pytest

from plugins.module_utils._checks.table import run_checks
from plugins.module_utils._model.site import Site
from plugins.plugin_utils._config.variables import parse_options
from plugins.plugin_utils._fleet.verdict import build_site_result
from plugins.plugin_utils._storage.snapshots import load_saved_site
from tests.lab import install
from tests.support import objects, scheduling
from tests.support.evaluation import read_live_site

MANUAL_COMMAND = re.search(r"(?m)^kubectl get .* > dump\.json$", (install.ROOT / "docs/first-run.md").read_text())[0]
FIRST_RELEASE_COMMAND = (
    "kubectl get nodes,pods,deployments,serviceaccounts,limitranges,resourcequotas -A -o json > dump.json"
)
CHARTS = {
    "claim": [
        scheduling.build_claim("data"),
        objects.build_deployment("app", "100m", volumes=scheduling.build_claim_volumes("data")),
    ],
    "runtime": [objects.build_deployment("app", "100m", runtimeClassName="sandbox")],
    "custom-kind": [objects.build_resource("lab.invalid/v1", "Widget", "app")],
}


@pytest.fixture
def run_kubectl(cluster, tmp_path):
    cluster.apply(
        objects.build_node("edge-1", cpu="4"), objects.build_pod("web", "3", node="edge-1", namespace="other")
    )
    path = f"{install.get_conda_program('kubernetes-1.34', 'kubectl').parent}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "KUBECONFIG": str(cluster.write_kubeconfig()), "HOME": str(tmp_path)}
    return lambda command: subprocess.run(["sh", "-c", command], cwd=tmp_path, env=environment, check=True)


def evaluate_site(site):
    result = build_site_result(site, run_checks(site))
    return result["verdict"], result["checks"]["node_fit"]["reason"]


def load_site(path, **variables):
    options = parse_options({"verify_registry": False, **variables})
    return Site(load_saved_site(path, options), options)


@pytest.mark.parametrize(("has_classes", "expected_verdict"), [(True, "ready"), (False, "blocked")])
def test_manual_command_gives_the_live_verdict(cluster, run_kubectl, tmp_path, has_classes, expected_verdict):
    if has_classes:
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        names = {"plural": "widgets", "kind": "Widget"}
        spec = {"group": "lab.invalid", "scope": "Namespaced", "names": names, "versions": [version]}
        cluster.apply(
            objects.build_resource(
                "apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.lab.invalid", spec=spec
            ),
            scheduling.build_storage_class("local", default=True),
            scheduling.build_runtime_class("sandbox"),
        )
    run_kubectl(f"{MANUAL_COMMAND} && {FIRST_RELEASE_COMMAND.replace('dump.json', 'old.json')}")
    for name, manifests in CHARTS.items():
        variables = {"manifests": manifests, "profile": "generic"}
        live_result = evaluate_site(read_live_site(cluster.kubeconfig(), **variables))
        assert live_result[0] == expected_verdict, name
        assert evaluate_site(load_site(tmp_path / "dump.json", **variables)) == live_result, name
        assert evaluate_site(load_site(tmp_path / "old.json", **variables)) == ("unverified", "not_recorded"), name


def test_cluster_info_dump_is_read_in_each_form(cluster, run_kubectl, tmp_path):
    command = "kubectl cluster-info dump"
    run_kubectl(
        f"{command} -A > stream && {command} -A -o yaml > stream.yaml && {command} > partial"
        f" && {command} -A --output-directory=directory && {command} --output-directory=partial-directory"
    )
    assert "==== START logs" in (tmp_path / "stream").read_text()
    shutil.make_archive(str(tmp_path / "archive"), "gztar", tmp_path / "directory")
    for requests in ("cpu=1", "cpu=2"):
        live_result = evaluate_site(read_live_site(cluster.kubeconfig(), requests=requests))
        for name in ("stream", "stream.yaml", "directory", "archive.tar.gz"):
            assert evaluate_site(load_site(tmp_path / name, requests=requests)) == live_result, name
    for name in ("partial", "partial-directory"):
        site = load_site(tmp_path / name, requests="cpu=2")
        assert evaluate_site(site) == ("unverified", "not_recorded")
        assert "--all-namespaces" in site.snapshot["errors"]["pods"]["message"]


def test_pipes_are_read_once_for_all_sites(run_playbook, tmp_path):
    (tmp_path / "dump").write_text(json.dumps([objects.build_node("edge-1"), objects.build_pod("web")]))
    (tmp_path / "chart").write_text(json.dumps(objects.build_deployment("app", "64")))
    arguments = f"-e preflight_manifests=/dev/stdin -e preflight_snapshot_file=<(cat {tmp_path}/dump)"
    script = f'cat {tmp_path}/chart | "$@" {arguments}'
    inventory = {"all": {"hosts": {"lyon": None, "oslo": None, "rome": None}}}
    run = run_playbook(inventory, {"preflight_verify_registry": False}, wrapper=["bash", "-c", script, "bash"])
    assert set(run.verdicts.values()) == {"blocked"}, run.output


def test_manual_command_shows_a_webhook_without_a_backend(cluster, run_kubectl, tmp_path):
    rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    webhook = {"name": "policy.lab.invalid", "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    webhook["clientConfig"] = {"service": {"namespace": "other", "name": "policy"}}
    kind = "ValidatingWebhookConfiguration"
    cluster.apply(objects.build_resource("admissionregistration.k8s.io/v1", kind, "policy", webhooks=[webhook]))
    run_kubectl(MANUAL_COMMAND)
    live_finding = run_checks(read_live_site(cluster.kubeconfig()))["cluster_health"]
    dump_finding = run_checks(load_site(tmp_path / "dump.json"))["cluster_health"]
    assert live_finding["status"] == "fail"
    assert dump_finding["summary"] == live_finding["summary"]
