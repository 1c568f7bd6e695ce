"""A null in client_values removes the key from what the templates see, with the real Helm 3 and 4."""

import base64
import json
import shutil
import subprocess
from functools import reduce

import pytest

from plugins.plugin_utils._rollout.chart_content import read_chart_content
from plugins.plugin_utils._rollout.values import build_release_values, iter_leaves
from tests.lab.install import get_conda_program

TEMPLATE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Chart.Name }}}\n# VALUES {{ toJson .Values }}\n"
PARENT_VALUES = {
    "own": "x",
    "empty": None,
    "map": {"own": "x", "empty": None},
    "bare": {},
    "global": {"parent": "x", "both": "x", "map": {"parent": "x"}},
    "db": {"overridden": "x", "added": "x", "map": {"added": "x"}},
}
SUBCHART_VALUES = {"own": "x", "overridden": "y", "map": {"own": "x"}, "global": {"child": "x", "both": "y"}}
PATHS = [
    *("own", "empty", "map", "map.own", "map.empty", "stored", "map.stored", "bare.stored", "absent.stored"),
    *("db.own", "db.overridden", "db.added", "db.map", "db.map.own", "db.map.added", "db.stored", "db.map.stored"),
    *("global.parent", "global.both", "global.child", "global.stored", "global.map.parent", "db.global.child"),
]
# Helm itself keeps these, as null or as the default, although it is given the null.
PATHS_KEPT_BY_HELM = {"db.added", "db.map.added", "global.both", "global.child", "global.map.parent", "global.parent"}


def write_chart(directory, name, values, **metadata):
    (directory / "templates").mkdir(parents=True)
    (directory / "Chart.yaml").write_text(
        json.dumps({"apiVersion": "v2", "name": name, "version": "1.0.0", **metadata})
    )
    (directory / "values.yaml").write_text(json.dumps(values))
    (directory / "templates/values.yaml").write_text(TEMPLATE.replace("{name: {{ .Chart.Name }}}", "{name: a}"))


def nest_value(path, value):
    return reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), value)


@pytest.mark.parametrize("version", ["3", "4"])
def test_null_removes_the_key(tmp_path, version):
    dependency = {"name": "database", "alias": "db", "version": "1.0.0"}
    write_chart(tmp_path / "app", "app", PARENT_VALUES, dependencies=[dependency])
    write_chart(tmp_path / "app/charts/database", "database", SUBCHART_VALUES)
    archive = tmp_path / shutil.make_archive(str(tmp_path / "app"), "gztar", tmp_path, "app")
    defaults = read_chart_content(base64.b64encode(archive.read_bytes()).decode()).default_values
    remaining = {}
    for path in PATHS:
        values = build_release_values(nest_value(path, "stored"), {}, nest_value(path, None), defaults)
        command = [
            get_conda_program(f"helm-{version}", "helm"),
            "template",
            "app",
            archive,
            "--show-only=templates/values.yaml",
            "--values=-",
        ]
        output = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=True).stdout
        for leaf, value in iter_leaves(json.loads(output.partition("# VALUES ")[2])):
            if leaf in (path, f"db.{path}" if path.startswith("global.") else path) or leaf.startswith(f"{path}."):
                remaining[path, leaf] = value
    kept_paths = PATHS_KEPT_BY_HELM | ({"map.empty"} if version == "4" else set())
    assert {path for path, _ in remaining} == kept_paths
    assert "stored" not in remaining.values()
