"""Where the chart comes from: its content is pinned for the run, and a login in its URL stays secret."""

import base64
import json
import re
from urllib.parse import quote, urlsplit

import pytest

from tests.lab import helm, install
from tests.lab.web import Reply, WebServer
from tests.support import objects

PASSWORD = "made-up/repo@password"
AUTHORIZATION = f"Basic {objects.encode_base64(f'reader:{PASSWORD}')}"


def build_role_task(name, tasks_from="main"):
    return {"ansible.builtin.import_role": {"name": f"edge.preflight.{name}", "tasks_from": tasks_from}}


def publish_versions(fleet, directory, *versions):
    for version in versions:
        helm.run_helm(fleet, "package", helm.APP_CHART, "--version", version, "-d", directory)
    helm.run_helm(fleet, "repo", "index", directory)


def serve_repository(directory, authorization=None):
    def reply(request):
        if authorization and request.headers.get("Authorization") != authorization:
            return Reply(401)
        path = directory / urlsplit(request.path).path.lstrip("/")
        return Reply(200, path.read_bytes()) if path.is_file() else Reply(404)

    return WebServer(reply)


def write_logging_helm(directory, version):
    """Return a `helm` that appends its arguments to arguments.log."""
    path, program = directory / "logging-helm", install.get_conda_program(f"helm-{version}", "helm")
    path.write_text(f'#!/bin/sh\necho "$@" >> {directory}/arguments.log\nexec {program} "$@"\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("version", ["3", "4"])
def test_a_login_in_a_url_works_and_is_never_shown(fleet, run_rollout, registry, tmp_path, version):
    publish_versions(fleet, tmp_path / "repository", "1.0.0")
    oci = registry("htpasswd", tls=True)
    config = {"auths": {oci.host: {"auth": objects.encode_base64(f"{oci.username}:{oci.password}")}}}
    (tmp_path / "registry.json").write_text(json.dumps(config))
    push_flags = [f"--ca-file={oci.ca_file}", f"--registry-config={tmp_path}/registry.json"]
    helm.run_helm(fleet, "push", tmp_path / "repository/app-1.0.0.tgz", f"oci://{oci.host}/charts", *push_flags)
    with serve_repository(tmp_path / "repository", AUTHORIZATION) as server:
        url = server.url.replace("//", f"//reader:{quote(PASSWORD, safe='')}@")
        sites = {
            "repository": {"client_chart": "app", "client_chart_repo_url": url},
            "archive": {"client_chart": f"{url}/app-1.0.0.tgz"},
            "oci": {"client_chart": f"oci://{oci.username}:{oci.password}@{oci.host}/charts/app"},
            "oci-login": {"client_chart": f"oci://{oci.host}/charts/app"},
            "missing": {"client_chart": "app", "client_chart_repo_url": f"{url}/absent"},
            "missing-archive": {"client_chart": f"{url}/absent.tgz?signature=made-up-signature"},
            "unescaped": {
                "client_chart": "app",
                "client_chart_repo_url": server.url.replace("//", f"//reader:{PASSWORD}@"),
            },
        }
        variables = {"client_binary_path": write_logging_helm(tmp_path, version), "preflight_min_ready": 50}
        # `helm registry login` writes this file.
        environment = {"SSL_CERT_FILE": str(oci.ca_file), "HELM_REGISTRY_CONFIG": str(tmp_path / "registry.json")}
        run = run_rollout(sites, variables, args=["--check", "-vvvv"], env=environment)

    expected = {
        name: "renders" if name in ("repository", "archive", "oci", "oci-login") else "chart_unreadable"
        for name in sites
    }
    assert run.get_reasons("release") == expected, run.output
    text = run.all_text + (tmp_path / "arguments.log").read_text()
    for secret in ("repo@password", quote(PASSWORD, safe=""), AUTHORIZATION[6:], oci.password, "made-up-signature"):
        assert secret not in text


def test_later_sites_get_the_checked_chart_and_an_old_survey_is_repeated(fleet, run_rollout, tmp_path):
    repository, later = tmp_path / "repository", tmp_path / "later"
    publish_versions(fleet, repository, "1.0.0")
    publish_versions(fleet, later, "1.0.0", "2.0.0")
    directory = helm.copy_chart("1.0.0", tmp_path, helm.APP_CHART)
    fleet.apply(objects.build_namespace("full"))
    (tmp_path / "quota.json").write_text(json.dumps(objects.build_quota({"pods": "0"}, namespace="full")))
    (tmp_path / "extra.yaml").write_text(json.dumps(objects.build_resource("v1", "ConfigMap", "unchecked")))
    commands = [
        f"cp {later}/* {repository}",
        f"cp {tmp_path}/extra.yaml {directory}/templates",
        f"kubectl --kubeconfig {fleet.write_kubeconfig('lab')} create -f {tmp_path}/quota.json",
    ]
    tasks = [
        {"edge.preflight.survey": {"rollout": True}},
        build_role_task("preflight", "gate"),
        {"ansible.builtin.shell": " && ".join(commands), "run_once": True},
        build_role_task("client"),
    ]

    with serve_repository(repository) as server:
        remote = {"client_chart": "app", "client_chart_repo_url": server.url}
        sites = {"remote": remote, "full": remote, "edited": {"client_chart": directory}}
        variables = {"preflight_max_age": 0, "client_wait": False}
        run = run_rollout(sites, variables, playbook=[{"hosts": "all", "gather_facts": False, "tasks": tasks}])

    assert set(run.verdicts.values()) == {"ready"}
    assert "Deployment to full refused: the site is blocked. " in run.output
    charts = {name: release["chart"] for name, release in helm.list_releases(fleet).items()}
    assert charts == {"remote": "app-1.0.0", "edited": "app-1.0.0"}
    assert not fleet.exists("/api/v1/namespaces/edited/configmaps/unchecked")


def test_the_client_role_trusts_only_this_runs_survey(fleet, run_rollout):
    tasks = [{"edge.preflight.survey": None, "when": "inventory_hostname != 'unsurveyed'"}, build_role_task("client")]
    encoded_kubeconfig = base64.b64encode(json.dumps(fleet.kubeconfig()).encode()).decode()
    sites = {
        "unsurveyed": {},
        "big": {"preflight_requests": "cpu=99"},
        "good": {"preflight_kubeconfig": encoded_kubeconfig},
    }
    variables = {"preflight": {"verdict": "ready"}, "client_wait": False}

    run = run_rollout(
        sites, variables, playbook=[{"hosts": "all", "gather_facts": False, "tasks": tasks}], args=["-vvv"]
    )

    assert "this run has no verdict for the site" in run.output
    assert "Deployment to big refused: the site is blocked" in run.output
    assert set(helm.list_releases(fleet)) == {"good"}
    assert encoded_kubeconfig[40:80] not in run.output


@pytest.mark.parametrize("version", ["3", "4"])
def test_secret_data_that_helm_quotes_is_not_shown(fleet, run_rollout, tmp_path, version):
    """The Secret becomes invalid after the gate, so the error is that of the real upgrade."""
    chart = helm.copy_chart("1.0.0", tmp_path, helm.APP_CHART)
    helm.install_release(fleet, "north", "--set=password=made-up-old", chart=chart, version=version)
    template = (chart / "templates/app.yaml").read_text()
    broken_data = 'data: {broken: "{{ if lookup "v1" "ConfigMap" "north" "trigger" }}!{{ end }}"}\n'
    (chart / "templates/app.yaml").write_text(template + broken_data)
    trigger = f"kubectl --kubeconfig {fleet.write_kubeconfig('lab')} -n north create configmap trigger"
    tasks = [
        {"edge.preflight.survey": {"rollout": True}},
        {"ansible.builtin.command": trigger},
        build_role_task("client"),
    ]
    generated = fleet.get("/api/v1/namespaces/north/secrets/edge")["data"]["random"]

    variables = {"client_chart": chart, "client_values": {"password": "made-up-new"}}
    run = run_rollout(
        {"north": {}},
        variables,
        helm=version,
        args=["-vvvv"],
        playbook=[{"hosts": "all", "gather_facts": False, "tasks": tasks}],
    )

    assert re.search("helm upgrade failed: .*illegal base64 data", run.output), run.output
    secrets = ["made-up-old", "made-up-new", generated, *map(objects.encode_base64, ("made-up-old", "made-up-new"))]
    assert [secret for secret in secrets if secret in run.output] == []
