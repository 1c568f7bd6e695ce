"""Reads on Python 3.9 with the oldest supported libraries, and with an older urllib3."""

import json
import subprocess

from tests.lab import install
from tests.lab.engine import build_k3d_labels
from tests.lab.faults import KubeconfigFactory
from tests.lab.web import NOT_LOOPBACK, Reply, WebServer
from tests.support.evaluation import NO_ENGINE
from tests.support.objects import build_node

READER_SCRIPT = """
import json, sys
from plugins.module_utils._collectors import docker_engine
from plugins.module_utils._collectors.reader import read_site
from plugins.module_utils._model.options import Options
docker_engine.find_program = lambda name: None
snapshots = [read_site(Options(**options), keys=["engine"]) for options in json.load(sys.stdin)]
assert "kubernetes" not in sys.modules
json.dump(snapshots, sys.stdout)
"""


def read_sites(library_set, kubeconfigs, docker_host=NO_ENGINE):
    process = subprocess.run(
        [install.install_site_libraries(library_set), "-c", READER_SCRIPT],
        input=json.dumps([{"kubeconfig": kubeconfig, "docker_host": docker_host} for kubeconfig in kubeconfigs]),
        env={"PATH": str(install.get_conda_program("kubernetes-1.34", "kubectl").parent)},
        cwd=install.ROOT,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def test_oldest_libraries(cluster, engine, tmp_path):
    cluster.apply(build_node("node"))
    engine.create("node", build_k3d_labels("edge", "server"))
    with KubeconfigFactory(cluster, tmp_path) as factory, WebServer(lambda _: Reply(200)) as proxy:
        groups = {"token": cluster.tokens["admin"], "as": "alice", "as-groups": ["other", "system:masters"]}
        *snapshots, wrong_name = read_sites(
            "oldest",
            [
                str(cluster.write_kubeconfig()),
                cluster.kubeconfig(certificate=True),
                factory.build_kubeconfig(groups),
                factory.build_kubeconfig(certificate_authority_data=None, insecure_skip_tls_verify=True),
                factory.build_kubeconfig(server=cluster.url.replace("127.0.0.1", NOT_LOOPBACK), proxy_url=proxy.url),
                factory.build_kubeconfig(tls_server_name="other.invalid"),
            ],
            engine.host,
        )
    for snapshot in snapshots:
        assert (snapshot["source"], snapshot["errors"]) == ("kubernetes", {})
        assert [record["name"] for record in (*snapshot["nodes"], *snapshot["engine"]["containers"])] == [
            "node",
            "node",
        ]
    assert proxy.requests
    assert wrong_name["errors"]["nodes"]["kind"] == "tls"


def test_kubectl_is_used_below_the_minimum_urllib3(cluster):
    cluster.apply(build_node("node"))
    (snapshot,) = read_sites("unsupported", [cluster.kubeconfig()])
    assert (snapshot["source"], [node["name"] for node in snapshot["nodes"]]) == ("kubectl", ["node"])
