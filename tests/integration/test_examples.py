"""Runs the examples of the README, the manual, the modules and examples/."""

import json
import re
import shutil
import textwrap
from importlib import import_module

import pytest
import yaml

from tests.lab import helm
from tests.lab.install import ROOT
from tests.lab.playbook import build_local_inventory, run_tool
from tests.support import objects
from tests.support.documentation import build_shell_command, extract_code_blocks


@pytest.fixture
def shell(tmp_path, cluster):
    """Runs commands in an operator's directory. Its inventory is the example's, with each site turned to the lab."""
    cluster.apply(
        objects.build_node("edge-1", 8, "32Gi"),
        objects.build_pod("resident", "100m", node="edge-1"),
        *(objects.build_pull_secret("regcred", namespace=name) for name in ("default", "training")),
    )
    inventory = yaml.safe_load((ROOT / "examples/inventory.yml").read_text())
    for group in inventory["all"]["children"].values():
        for host in group["hosts"].values():
            host.update(ansible_connection="local", ansible_become=False, preflight_context="research")
            host.update(ansible_host="127.0.0.1", preflight_verify_registry=False)
    directory = tmp_path / "operator"
    shutil.copytree(helm.CHART, directory / "client")
    (directory / "inventory.yml").write_text(yaml.safe_dump(inventory))
    env = {"KUBECONFIG": str(cluster.write_kubeconfig(context="research"))}
    return lambda *commands: run_tool(tmp_path, build_shell_command(*commands), cwd=directory, env=env)


def list_gate_counts(output):
    return re.findall(r"(?m)^The gate is (.*?),", output)


def test_first_run(shell):
    one, three = "open: 1 of 1 site ready", "open: 3 of 3 sites ready"
    assert list_gate_counts(shell(*extract_code_blocks("docs/first-run.md", "sh")[1:])) == [one, one, three, three, one]


def test_slices_and_the_ci_job(shell):
    job = yaml.safe_load((ROOT / "examples/gitlab-ci.yml").read_text())["preflight"]
    report = f"grep -c '<testcase' {job['artifacts']['reports']['junit']}"
    output = shell(*extract_code_blocks("docs/ci-and-awx.md", "sh"), job["script"][-1], report)
    assert [gate.split()[1] for gate in list_gate_counts(output)] == ["2", "1", "3", "3"]
    assert output.endswith("\n25\n")  # The gate, and eight checks for each site.


def test_rollout_and_own_playbooks(shell, tmp_path):
    variables, plays = {}, []
    for block in map(yaml.safe_load, extract_code_blocks("docs/rollout.md", "yaml")):
        variables.update(block) if isinstance(block, dict) else plays.extend(block)
    for name, document in (("vars.json", variables), ("own.json", plays)):
        (tmp_path / name).write_text(json.dumps(document, default=str))
    own = "ansible-playbook -i inventory.yml ../own.json -e @../vars.json"
    # All the example's sites are one cluster here, and so would be duplicate targets.
    rollouts = [f"{command.rstrip()} --limit research" for command in extract_code_blocks("docs/rollout.md", "sh")]
    output = shell(*rollouts, own)
    assert "research: would install training/edge at version 1.0.0" in output
    assert output.count("1 jobs of cpu=7,memory=29Gi fit now.") >= 2
    assert output.count('"msg": "The gate is open."') == 3


def test_each_public_modules_examples(run_playbook, cluster):
    cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    names = [path.stem for path in (ROOT / "plugins/modules").glob("*_info.py")]
    examples = "".join(import_module(f"plugins.modules.{name}").EXAMPLES for name in names)
    tasks = yaml.safe_load(examples.replace("api.example.com", "127.0.0.1:1"))
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    run = run_playbook(
        build_local_inventory(site={}), playbook=[play], env={"KUBECONFIG": str(cluster.write_kubeconfig())}
    )
    assert run.rc == 0, run.output
    assert "create secret docker-registry regcred" in run.output


def test_the_readme_shows_the_demos_real_output(run_playbook):
    output = run_playbook(ROOT / "examples/demo/inventory.yml").output
    ageless = re.sub(r"(?m) +saved \d+ \w+ ago$", "", output)
    for part in extract_code_blocks("README.md", "text")[0].split("[...]\n"):
        assert textwrap.dedent(part).strip() in ageless
