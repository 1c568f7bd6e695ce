"""The collection as users get it: built, installed outside the checkout, and read by Ansible's own tools."""

import shutil
import sys
import tarfile

import pytest
import yaml

from tests.lab import helm, install
from tests.lab.playbook import build_local_inventory, run_tool
from tests.support import objects
from tests.support.documentation import build_shell_command, extract_code_blocks

PRIVATE = shutil.ignore_patterns(".venv", ".cache", ".git", ".ansible", "__pycache__", "*.tar.gz")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A copy of the checkout in which the manual's install commands have run."""
    directory = tmp_path_factory.mktemp("packaging")
    copy = shutil.copytree(install.ROOT, directory / "clone", ignore=PRIVATE)
    commit = "git init -q . && git add . && git -c user.name=lab -c user.email=lab@lab.invalid commit -qm all"
    leftovers = "mkdir .venv .cache && touch .venv/file .cache/file"
    script = build_shell_command(commit, leftovers, extract_code_blocks("docs/first-run.md", "sh")[0])
    run_tool(directory, script, cwd=copy, collections=[directory / "tarball"])
    return copy


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_the_installed_collection_checks_and_rolls_out(clone, cluster, run_playbook, source):
    collections = [clone.parent / source]
    if source == "git":
        command = ["ansible-galaxy", "collection", "install", "--offline", f"git+file://{clone}"]
        run_tool(clone.parent, command, collections=collections)
    cluster.apply(objects.build_node("edge-1"))
    inventory = build_local_inventory(site={"preflight_kubeconfig": cluster.kubeconfig()})
    run = run_playbook(inventory, collections=collections, helm=None)
    chart = {"client_chart": helm.APP_CHART, "client_release": "edge", "client_wait": False}
    chart.update(preflight_namespace="edge", preflight_verify_registry=False)
    rollout = run_playbook(inventory, chart, playbook="edge.preflight.rollout", collections=collections)
    assert (run.rc, run.verdicts) == (0, {"site": "ready"})
    assert (rollout.rc, rollout.deployments) == (0, {"site": "installed"})
    assert list(collections[0].rglob("module_utils/_model/__pycache__/site.*.pyc"))


def test_the_tarball_holds_only_what_users_need(clone):
    with tarfile.open(next(clone.glob("*.tar.gz"))) as tarball:
        names = tarball.getnames()
    assert {name.partition("/")[0] for name in names} == {
        *("MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.rst", "LICENSE"),
        *("changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles"),
    }
    assert not [name for name in names if "pycache" in name or "demo" in name]


def test_ansible_doc_renders_every_plugin_and_role(clone):
    collections = [clone.parent / "tarball"]
    modules = [f"edge.preflight.{path.stem}" for path in (clone / "plugins/modules").glob("*.py")]
    for kind, names in (("module", modules), ("role", ["edge.preflight.preflight", "edge.preflight.client"])):
        output = run_tool(clone.parent, ["ansible-doc", "-t", kind, *names], collections=collections)
        assert [name for name in names if name not in output] == []
        # ansible-doc warns about a collection inside ansible-core whenever it shows a role.
        assert [line for line in output.splitlines() if "WARNING" in line and "ansible/_protomatter" not in line] == []


def test_antsibull_docs_finds_nothing(clone):
    installed = clone.parent / "tarball/ansible_collections/edge/preflight"
    command = ["antsibull-docs", "lint-collection-docs", "--plugin-docs", "--skip-rstcheck", installed]
    assert run_tool(clone.parent, command, collections=[]).strip() == ""


def test_galaxy_importer_accepts_it(clone):
    # ansible-lint has a run of its own, in `make lint`.
    settings = clone.parent / "importer.cfg"
    settings.write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")
    command = [sys.executable, "-m", "galaxy_importer.main", next(clone.glob("*.tar.gz"))]
    output = run_tool(clone.parent, command, env={"GALAXY_IMPORTER_CONFIG": str(settings)}, collections=[])
    assert "Importer processing completed successfully" in output
    assert "ERROR" not in output
    assert "WARNING" not in output


def test_ansible_builder_makes_a_context_for_the_execution_environment(clone):
    example_directory = clone / "examples/execution-environment"
    tarball = shutil.copy(next(clone.glob("*.tar.gz")), example_directory)
    run_tool(clone.parent, ["ansible-builder", "create", "--output-filename", "Containerfile"], cwd=example_directory)
    name = tarball.rpartition("/")[2]
    assert (example_directory / "context/_build/collections" / name).exists()
    assert name in (example_directory / "context/_build/requirements.yml").read_text()


def test_the_oldest_ansible_core_checks_and_rolls_out(cluster, run_playbook, sshd):
    cluster.apply(objects.build_node("edge-1"))
    sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
    oldest = install.install_oldest_ansible()
    site = {"preflight_kubeconfig": cluster.kubeconfig(), "ansible_python_interpreter": str(oldest)}
    remote = {**site, **sshd.get_host_variables()}
    options = {"wrapper": [oldest], "args": ["--version"]}
    claimed = yaml.safe_load((install.ROOT / "meta/runtime.yml").read_text())["requires_ansible"].removeprefix(">=")
    assert f"[core {claimed}]" in run_playbook(build_local_inventory(), **options).output

    options["args"] = ["-vvvv"]
    checked = run_playbook(build_local_inventory(local=site, remote=remote), **options)
    chart = {"client_chart": helm.CHART, "client_release": "edge", "client_wait": False}
    chart.update(preflight_namespace="edge", preflight_verify_registry=False)
    rolled = run_playbook(build_local_inventory(local=site), chart, playbook="edge.preflight.rollout", **options)

    assert (checked.rc, checked.verdicts) == (0, {"local": "ready", "remote": "ready"})
    assert (rolled.rc, rolled.report["sites"]["local"]["deployment"]["status"]) == (0, "installed")
    assert cluster.tokens["admin"] not in checked.output + rolled.output
    assert "WARNING" not in checked.output


@pytest.mark.parametrize(
    "playbook",
    ["edge.preflight.check", [{"hosts": "all", "gather_facts": False, "tasks": [{"edge.preflight.site_info": {}}]}]],
    ids=["playbook", "module"],
)
def test_a_controller_with_an_older_python_is_told_so(run_playbook, playbook):
    older = install.install_oldest_ansible(install.get_conda_program("python-3.13", "python"))
    run = run_playbook(build_local_inventory(site={}), playbook=playbook, wrapper=[older])
    assert run.rc != 0
    assert "edge.preflight needs Python 3.15 or later on the controller, and Ansible runs on 3.13" in run.output
    assert "Traceback" not in run.output


def test_ansible_builder_finds_the_collections_requirements(clone):
    output = run_tool(clone.parent, ["ansible-builder", "introspect", clone.parent / "tarball"])
    assert "kubernetes" in output
    assert "openssh-clients" in output


def test_the_workflow_is_valid_and_runs_the_readmes_test_command(tmp_path):
    workflow = install.ROOT / ".github/workflows/test.yml"
    assert run_tool(tmp_path, [install.get_conda_program("actionlint", "actionlint"), workflow]) == ""
    command = yaml.safe_load(workflow.read_text())["jobs"]["test"]["steps"][-1]["run"]
    assert f"\n{command} " in extract_code_blocks("README.md", "sh")[0]
