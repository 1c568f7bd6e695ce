"""The module that runs an operation at a site, started as Ansible starts it, on stock Python 3.9."""

import json
import subprocess
import sys

import pytest

from plugins.module_utils._collectors.reader import read_site
from plugins.module_utils._common.errors import ReadError
from plugins.module_utils._model.options import Options
from plugins.plugin_utils._ansible.module_client import ModuleClient
from plugins.plugin_utils._storage.run_state import RunState
from tests.lab import install
from tests.lab.playbook import build_local_inventory


def read_with_module(directory, setup_command="true", prefix="", kubeconfig="/nonexistent"):
    def run_module(name, arguments, timeout):
        source = (install.ROOT / f"plugins/modules/{name.rpartition('.')[2]}.py").read_text()
        script = prefix + source.replace("<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>", json.dumps(arguments))
        command = f"{setup_command}; exec {install.get_conda_program('python-3.9', 'python')}"
        process = subprocess.run(command, shell=True, input=script, cwd=directory, capture_output=True, text=True)
        return json.loads(process.stdout)

    client = ModuleClient("site", RunState(directory / "state"), run_module)
    return client.call_operation(read_site, Options(kubeconfig=kubeconfig), keys=[])


def test_files_in_the_working_directory_do_not_shadow_libraries(tmp_path):
    for name in ("json", "base64", "ssl"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    (error,) = read_with_module(tmp_path)["errors"].values()
    assert "/nonexistent does not exist" in error["message"]


def test_programs_do_not_start_in_an_unusable_working_directory(tmp_path):
    (tmp_path / "kubectl").write_text(f"#!/bin/sh\npwd -P > {tmp_path}/working-directory\n")
    (tmp_path / "kubectl").chmod(0o755)
    setup_command = f"PATH={tmp_path}:$PATH; mkdir removed && cd removed && rmdir ../removed"
    read_with_module(tmp_path, setup_command, kubeconfig={"current-context": "unused"})
    assert (tmp_path / "working-directory").read_text() == "/\n"


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("import sys; sys.version_info = (3, 8)\n", "Python 3.9 or later is required"),
        ("import sys; sys.modules['ssl'] = None\n", "ModuleNotFoundError: import of ssl"),
    ],
    ids=["old", "without-ssl"],
)
def test_an_unusable_python_is_named(tmp_path, prefix, expected):
    with pytest.raises(ReadError, match=expected) as raised:
        read_with_module(tmp_path, prefix=prefix)
    assert raised.value.kind == "site_python"


def test_ansible_discovers_the_interpreter_and_passes_the_environment(run_playbook, sshd, cluster):
    host = {**sshd.get_host_variables(), "ansible_python_interpreter": "auto_silent"}
    host["ansible_interpreter_python_fallback"] = [sys.executable]
    survey = {"edge.preflight.survey": {}, "environment": {"KUBECONFIG": cluster.write_kubeconfig()}}
    show_source = {"ansible.builtin.debug": {"msg": "source={{ preflight.source }}"}}
    play = {"hosts": "all", "gather_facts": False, "tasks": [survey, show_source]}
    assert "source=kubernetes" in run_playbook(build_local_inventory(north=host), playbook=[play]).output
