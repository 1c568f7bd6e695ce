"""Which kinds a dump covers, and dumps as directories, archives and Troubleshoot support bundles."""

import gzip
import json
import shutil
import tarfile

import pytest

from plugins.module_utils._checks.table import run_checks
from plugins.module_utils._common.errors import InputError
from plugins.module_utils._model.site import Site
from plugins.plugin_utils._config.variables import parse_options
from plugins.plugin_utils._fleet.verdict import build_site_result
from plugins.plugin_utils._storage import file_trees
from plugins.plugin_utils._storage.snapshots import load_saved_site
from tests.support import objects, scheduling

NODE = objects.build_node("edge-1", cpu="4")
POD = objects.build_pod("web", "3", node="edge-1")
NAMESPACES = ("default", "kube-system", "kube-public")


def evaluate_file(path, **variables):
    options = parse_options({"requests": "cpu=500m", "verify_registry": False, **variables})
    site = Site(load_saved_site(path, options), options)
    return build_site_result(site, run_checks(site)), site.snapshot


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(json.dumps(content))
    return directory


def evaluate_items(tmp_path, *items, **variables):
    return evaluate_file(write_files(tmp_path, {"dump": {"kind": "List", "items": items}}) / "dump", **variables)


def build_bundle_files():
    def build_list(kind, *items):
        return {"kind": f"{kind}List", "apiVersion": "v1", "metadata": {}, "items": list(items)}

    files = {
        "nodes.json": build_list("Node", NODE),
        "namespaces.json": build_list("Namespace", *map(objects.build_namespace, NAMESPACES)),
        "storage-classes.json": build_list("StorageClass"),
        "resources.json": [{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment"}]}],
        "custom-resources/nodes.longhorn.io/default.json": [objects.build_resource("longhorn.io/v1", "Node", "a")],
        "auth-cani-list/default.json": [{"rule": {}}],
        **{
            f"{directory}/{namespace}.json": build_list(kind)
            for directory, kind in {
                "pods": "Pod",
                "deployments": "Deployment",
                "resource-quota": "ResourceQuota",
            }.items()
            for namespace in NAMESPACES
        },
        "pods/default.json": build_list("Pod", POD),
    }
    return {
        "cluster-info/cluster_version.json": {"info": {"gitVersion": "v1.36.2+k3s1"}},
        "analysis.json": [{"name": "check"}],
        **{f"cluster-resources/{name}": content for name, content in files.items()},
    }


@pytest.mark.parametrize("archive_format", [None, "gztar", "zip"])
def test_support_bundle_is_read(tmp_path, archive_format):
    path = write_files(tmp_path / "parent" / "support-bundle-2027", build_bundle_files())
    if archive_format:
        path = tmp_path / shutil.make_archive(str(tmp_path / "bundle"), archive_format, path.parent)
    result, snapshot = evaluate_file(path, requests="cpu=2")
    assert (result["verdict"], result["checks"]["node_fit"]["fits"]) == ("blocked", False)
    assert [node["name"] for node in snapshot["nodes"]] == ["edge-1"]
    assert (snapshot["version"], snapshot["patch_version"], snapshot["apis/apps/v1"]) == (36, 2, ["Deployment"])
    assert snapshot["storageclasses"] == []
    assert "runtimeclasses" not in snapshot


@pytest.mark.parametrize(
    ("name", "content", "expected_text"),
    [
        ("pods-errors.json", {"other": "forbidden"}, "all pods: the bundle's pods-errors.json reports a failed read"),
        ("resource-quota-errors.json", {"default": "forbidden"}, "all resourcequotas in default"),
        ("pods/kube-system.json", None, "all pods: the bundle omits namespace kube-system"),
    ],
)
def test_partial_bundle_is_unverified(tmp_path, name, content, expected_text):
    result, _ = evaluate_file(write_files(tmp_path, {**build_bundle_files(), f"cluster-resources/{name}": content}))
    assert result["verdict"] == "unverified"
    assert expected_text in result["summary"]


def test_replica_set_pods_without_deployments_are_unverified(tmp_path):
    pod = {**POD, "metadata": {**POD["metadata"], "ownerReferences": [{"kind": "ReplicaSet", "name": "web-1"}]}}
    result, _ = evaluate_items(tmp_path, NODE, pod)
    assert (result["verdict"], result["summary"]) == ("unverified", "The saved file does not record deployments.")
    assert evaluate_items(tmp_path, NODE, pod, objects.build_deployment("web"))[0]["verdict"] == "ready"
    assert evaluate_items(tmp_path, NODE, POD)[0]["verdict"] == "ready"


@pytest.mark.parametrize(
    ("labels", "expected_text"),
    [({"app.kubernetes.io/name": "karpenter"}, "nodepools"), ({"app": "cluster-autoscaler"}, "autoscaler's status")],
)
def test_autoscaler_pod_requires_its_objects(tmp_path, labels, expected_text):
    result, _ = evaluate_items(tmp_path, NODE, POD, objects.build_pod("scaler", labels=labels), requests="cpu=16")
    assert result["checks"]["node_fit"]["reason"] == "not_recorded"
    assert expected_text in result["checks"]["node_fit"]["summary"]


def test_named_priority_class_requires_its_kind(tmp_path):
    job = objects.build_pod("job", "100m", priorityClassName="batch")
    assert evaluate_items(tmp_path, NODE, POD, pod=job, requests=None)[0]["verdict"] == "unverified"
    other_class = scheduling.build_priority_class("other", 1)
    assert evaluate_items(tmp_path, NODE, POD, other_class, pod=job, requests=None)[0]["verdict"] == "blocked"


def test_object_that_is_dumped_twice_counts_once(tmp_path):
    pod = {**POD, "metadata": {**POD["metadata"], "uid": "1"}}
    assert evaluate_items(tmp_path, NODE, pod, pod)[0]["verdict"] == "ready"


def test_version_is_that_of_the_newest_kubelet(tmp_path):
    nodes = [
        {**NODE, "status": {**NODE["status"], "nodeInfo": {"kubeletVersion": version}}}
        for version in ("v1.33.12", "v1.35.2+k3s1", "v1.9.0")
    ]
    snapshot = evaluate_items(tmp_path, *nodes, POD)[1]
    assert (snapshot["version"], snapshot["patch_version"]) == (35, 2)


@pytest.mark.parametrize(
    ("files", "expected_text"),
    [
        ({"lyon/nodes.json": NODE, "oslo/nodes.json": NODE}, "2 dumps, such as lyon and oslo"),
        ({"lyon.json": {"format": 1}, "oslo.json": {"format": 1}}, "several snapshots"),
        ({"logs.txt": ""}, "no JSON or YAML file"),
        ({f"{index}.json": POD for index in range(11)}, "more than 10 entries"),
    ],
)
def test_unusable_directory_is_refused(tmp_path, monkeypatch, files, expected_text):
    monkeypatch.setattr(file_trees, "MAX_ENTRIES", 10)
    with pytest.raises(InputError, match=expected_text):
        evaluate_file(write_files(tmp_path, files))


@pytest.mark.parametrize(
    ("size", "expected_text"), [(2**32, "unpacks to over 4 GiB"), (1000, "it is truncated")], ids=["size", "truncated"]
)
def test_archive_is_refused_from_its_header(tmp_path, size, expected_text):
    member = tarfile.TarInfo("bundle/pod.log")
    member.size = size
    (tmp_path / "bundle.tar.gz").write_bytes(gzip.compress(member.tobuf()))
    with pytest.raises(InputError, match=expected_text):
        evaluate_file(tmp_path / "bundle.tar.gz")


def test_object_files_are_limited_in_total(tmp_path):
    for name in ("nodes.json", "pods.json"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(2**29 + 1)
    with pytest.raises(InputError, match="total over 1 GiB"):
        evaluate_file(tmp_path)
