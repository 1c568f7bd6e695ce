"""The import rules of docs/architecture.md."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from tests.lab.install import ROOT

# A package may import only from those before it.
LAYERS = [
    *(f"module_utils.{name}" for name in ("_common", "_kubernetes", "_model", "_collectors", "_deployment")),
    *(f"module_utils._simulation.{name}" for name in ("admission", "scheduler", "planning")),
    *(f"module_utils.{name}" for name in ("_checks", "_entrypoints")),
    *(f"plugin_utils.{name}" for name in ("_config", "_storage", "_rollout", "_reports", "_fleet", "_ansible")),
]
IO_PACKAGES = ("module_utils._collectors", "module_utils._deployment")
PURE_PACKAGES = ("module_utils._simulation", "module_utils._checks")
SOURCES = sorted(set(ROOT.glob("plugins/*_utils/**/*.py")) - {ROOT / "plugins/plugin_utils/__init__.py"})


def get_module_name(path):
    return ".".join(path.relative_to(ROOT / "plugins").with_suffix("").parts)


def get_layer_index(module_name):
    return next((index for index, layer in enumerate(LAYERS) if f"{module_name}.".startswith(f"{layer}.")), None)


def list_imports(path):
    package, names = f"plugins.{get_module_name(path)}".rpartition(".")[0], []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package).removeprefix("plugins.")
            names += [f"{module}.{alias.name}" for alias in node.names]
    return names


def find_violation(importer, imported):
    if imported.startswith("ansible.") and not importer.startswith("plugin_utils._ansible"):
        is_module_side = importer.startswith("module_utils._entrypoints") and imported.startswith(
            "ansible.module_utils"
        )
        return None if is_module_side else "only _ansible imports Ansible"
    if (index := get_layer_index(imported)) is None:
        return None
    if index > get_layer_index(importer):
        return "it is in a later layer"
    if importer.startswith(PURE_PACKAGES) and imported.startswith(IO_PACKAGES):
        return "checks do no I/O"
    if importer.startswith("module_utils._checks") and imported.startswith("module_utils._checks"):
        own_check, other_check = importer.split(".")[2], imported.split(".")[2]
        return None if own_check == "table" or other_check in (own_check, "base") else "no check imports another"
    return None


def test_every_file_is_in_a_layer():
    assert [path.name for path in SOURCES if get_layer_index(get_module_name(path)) is None] == []


def test_imports_follow_the_layers():
    pairs = [(get_module_name(path), imported) for path in SOURCES for imported in list_imports(path)]
    assert len(pairs) > 1000
    assert [(*pair, violation) for pair in pairs if (violation := find_violation(*pair))] == []


@pytest.mark.parametrize(
    ("importer", "imported"),
    [
        ("module_utils._simulation.admission.admit", "module_utils._simulation.scheduler.fit.FilterChain"),
        ("module_utils._checks.envelope", "module_utils._collectors.reader.read_site"),
        ("module_utils._checks.envelope", "module_utils._checks.node_fit.check.CHECK"),
        ("plugin_utils._fleet.gate", "ansible.constants"),
    ],
)
def test_the_rules_refuse(importer, imported):
    assert find_violation(importer, imported)


def test_site_evaluation_loads_no_ansible_module():
    script = "import sys, plugins.plugin_utils._fleet.evaluation; sys.exit('ansible' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
