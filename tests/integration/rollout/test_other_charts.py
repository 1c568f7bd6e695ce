"""Rollouts of any other chart: exactly the operator's values, and `unchanged` only if all matches."""

import json
import random
import subprocess

import pytest

from tests.lab import helm, install
from tests.support import objects

AMBIGUOUS_STRINGS = [
    "00918273",
    "1234e56",
    "0o17",
    "y",
    "N",
    "null",
    "~",
    "1_000",
    "0x1F",
    "2030-01-31",
    "<<",
    "---",
    "",
]
CHARACTERS = "aZ09 \t\n\r'\"\\#:-{}[],&*!|>%@`é\x00\x1b\x7f\x85\xa0\u2028\ufeff\uffff\U0001f680"


def generate_value(generator, depth=0):
    def generate_string():
        return generator.choice([*AMBIGUOUS_STRINGS, *("".join(generator.choices(CHARACTERS, k=6)) for _ in range(13))])

    scalars = [generate_string(), generate_string(), generator.random() < 0.5, generator.randint(-(2**53), 2**53)]
    scalars += [generator.randint(0, 9), generator.random() * 10 ** generator.randint(-12, 12)]
    match generator.randrange(4) if depth < 3 else 0:
        case 2:
            return [*(generate_value(generator, depth + 1) for _ in range(generator.randrange(4))), None]
        case 3:
            return {generate_string(): generate_value(generator, depth + 1) for _ in range(generator.randrange(4))}
    return generator.choice(scalars)


@pytest.mark.parametrize("version", ["3", "4"])
def test_random_values_survive_an_install_and_an_upgrade(fleet, run_rollout, tmp_path, version):
    generator = random.Random(version)
    first, second = ({f"{prefix}{index}": generate_value(generator) for index in range(150)} for prefix in "ab")
    first["strings"] = AMBIGUOUS_STRINGS

    def deploy_values(values):
        # A lookup's result is never templated, so that braces in a value stay text.
        (tmp_path / "values.json").write_text(json.dumps({"anything": values}))
        lookup = f"{{{{ lookup('ansible.builtin.file', '{tmp_path}/values.json') | from_json }}}}"
        run = run_rollout({"north": {}}, {"client_values": lookup, "client_wait": False}, helm=version)
        return run.deployments["north"], json.dumps(helm.get_values(fleet, "north"), sort_keys=True)

    assert deploy_values(first) == ("installed", json.dumps({"anything": first}, sort_keys=True))
    assert deploy_values(second) == ("upgraded", json.dumps({"anything": first | second}, sort_keys=True))
    assert deploy_values(second)[0] == "unchanged"


@pytest.mark.parametrize("version", ["3", "4"])
def test_unchanged_needs_the_same_chart_values_and_objects(fleet, run_rollout, tmp_path, version):
    edited_chart = helm.copy_chart("1.0.0", tmp_path, helm.APP_CHART)
    (edited_chart / "templates/extra.yaml").write_text(json.dumps(objects.build_resource("v1", "ConfigMap", "extra")))
    environment = [{"name": "A", "value": "b"}]
    sites = {
        "same": {},
        "deleted": {},
        "image": {},
        "annotated": {},
        "content": {"client_chart": edited_chart},
        "nulled": {"client_values": {"labels": {"tier": None, "own": None}}},
    }
    for namespace in sites:
        flags = [f"--set-json=env={json.dumps(environment)}", "--set=labels.own=x"]
        helm.install_release(fleet, namespace, *flags, chart=helm.APP_CHART, version=version)
    kubectl = [install.get_conda_program("kubernetes-1.34", "kubectl"), f"--kubeconfig={fleet.write_kubeconfig('lab')}"]
    for namespace, *command in (
        ("deleted", "delete", "deployment/edge"),
        ("image", "set", "image", "deployment/edge", "main=registry.invalid/edited:1"),
        ("annotated", "annotate", "deployment/edge", "owner=site"),
    ):
        subprocess.run([*kubectl, f"--cache-dir={tmp_path}/cache", "-n", namespace, *command], check=True)
    variables = {"preflight_waves": "100%"}

    run = run_rollout(sites, variables, helm=version, args=["--diff"])

    assert run.deployments == {name: "unchanged" if name in ("same", "annotated") else "upgraded" for name in sites}
    assert "-# edited in the cluster: spec.template.spec.containers[0].image" in run.output
    for namespace in ("deleted", "image", "nulled"):
        template = fleet.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/edge")["spec"]["template"]
        container = template["spec"]["containers"][0]
        assert (container["image"], container["env"]) == (objects.IMAGE, environment)
    assert template["metadata"]["labels"] == {"app": "edge"}
    assert helm.get_values(fleet, "content") == {"env": environment, "labels": {"own": "x"}}
    assert set(run_rollout(sites, variables, helm=version).deployments.values()) == {"unchanged"}


def test_a_deployer_that_is_confined_to_an_existing_namespace_deploys(fleet, run_rollout):
    fleet.apply(objects.build_namespace("north"))
    fleet.grant_rules("alice", {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}, namespace="north")
    fleet.grant_rules(
        "alice", {"apiGroups": ["", "apps"], "resources": ["nodes", "pods", "deployments"], "verbs": ["list"]}
    )

    run = run_rollout({"north": {"preflight_kubeconfig": fleet.kubeconfig("alice")}})

    assert (run.rc, run.deployments) == (0, {"north": "installed"}), run.output
    assert helm.get_values(fleet, "north") == {}


@pytest.mark.parametrize("version", ["3", "4"])
def test_a_kind_that_the_chart_defines_is_not_missed(run_rollout, tmp_path, version):
    schema = {"openAPIV3Schema": {"type": "object"}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {
        "group": "lab.invalid",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": versions,
    }
    definition = objects.build_resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.lab.invalid", spec=spec
    )
    charts = {name: helm.copy_chart("1.0.0", tmp_path / name, helm.APP_CHART) for name in ("defines", "lacks")}
    for chart in charts.values():
        (chart / "templates/widget.yaml").write_text(
            json.dumps(objects.build_resource("lab.invalid/v1", "Widget", "w"))
        )
    (charts["defines"] / "crds").mkdir()
    (charts["defines"] / "crds/widget.yaml").write_text(json.dumps(definition))

    run = run_rollout({name: {"client_chart": chart} for name, chart in charts.items()}, helm=version)

    assert run.verdicts == {"defines": "ready", "lacks": "blocked"}
    assert run.get_reasons("node_fit")["lacks"] == "kind_not_served"
