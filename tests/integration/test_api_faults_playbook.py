"""Every fault of the connection in one run of the playbook, beside healthy sites. Some also run over SSH."""

import json
import os
from types import SimpleNamespace

import psutil
import pytest

from tests.lab import install
from tests.lab.cluster import Cluster
from tests.lab.faults import CASES, FAKE_TOKEN, SITE_OBJECTS, KubeconfigFactory, assert_expected_result
from tests.lab.playbook import build_local_inventory, run_playbook
from tests.lab.process import wait_until
from tests.lab.sshd import Sshd

OVER_SSH = ("healthy", "401", "silent", "429-once", "page-403", "wrong-ca", "kubeconfig-broken", "plugin-hangs")
SITES = {**{f"local-{name}": name for name in CASES}, **{f"ssh-{name}": name for name in OVER_SSH}}


@pytest.fixture(scope="module")
def fleet(_shared_service, tmp_path_factory):
    cluster, sshd = _shared_service(Cluster), _shared_service(Sshd)
    directory, temporary_directory = tmp_path_factory.mktemp("faults"), tmp_path_factory.mktemp("scratch")
    cluster.apply(*SITE_OBJECTS)
    sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
    python = sshd.wrap_python(TMPDIR=temporary_directory)
    with KubeconfigFactory(cluster, directory) as factory:
        sites, proxies = {}, {}
        for site, name in SITES.items():
            variables = {
                "kubeconfig": CASES[name].build_kubeconfig(factory),
                "verify_registry": False,
                **CASES[name].variables,
            }
            sites[site] = {f"preflight_{key}": value for key, value in variables.items()}
            sites[site].update(sshd.get_host_variables(python) if site.startswith("ssh-") else {})
        for user in ("admin", "alice"):
            sites[f"as-{user}"] = {
                "preflight_kubeconfig": factory.build_proxied_kubeconfig(user={"token": cluster.tokens[user]})
            }
            sites[f"as-{user}"]["preflight_verify_registry"] = False
            proxies[user] = factory.proxies[-1]
        run = run_playbook(
            directory, build_local_inventory(**sites), args=["--forks=5"], env={"TMPDIR": str(temporary_directory)}
        )
        assert run.report, run.output
        yield SimpleNamespace(
            run=run, cluster=cluster, factory=factory, temporary_directory=temporary_directory, proxies=proxies
        )
    cluster.reset()
    sshd.reset()


@pytest.mark.parametrize("site", SITES)
def test_fault_is_reported_only_for_its_site(fleet, site):
    assert_expected_result(CASES[SITES[site]], fleet.run.report["sites"][site], fleet.cluster)


def test_gate_is_closed_without_a_traceback(fleet):
    assert fleet.run.rc != 0
    assert [word for word in ("Traceback", FAKE_TOKEN) if word in fleet.run.output] == []


def test_failed_read_is_not_treated_as_empty(fleet):
    finding = fleet.run.report["sites"]["local-stops-before-the-secret"]["checks"]["pull_secret"]
    assert (finding["status"], finding["reason"]) == ("unknown", "unreachable")
    assert "missing" not in json.dumps(finding)


def test_no_process_or_key_file_is_left(fleet):
    def list_site_processes():
        environments = (item.info["environ"] or {} for item in psutil.process_iter(["environ"]))
        return [item for item in environments if item.get("TMPDIR") == os.fspath(fleet.temporary_directory)]

    wait_until(
        lambda: not fleet.factory.list_plugin_processes() and not list_site_processes(),
        "the sites' programs to end",
        timeout=10,
    )
    assert list(fleet.temporary_directory.glob("edge-preflight-*")) == []
    assert [
        path for path in fleet.temporary_directory.rglob("*") if path.is_file() and b"KEY" in path.read_bytes()
    ] == []


def test_two_sites_of_one_cluster_share_no_credential(fleet):
    assert (fleet.run.verdicts["as-admin"], fleet.run.verdicts["as-alice"]) == ("ready", "unverified")
    for user, proxy in fleet.proxies.items():
        assert {item.headers["Authorization"] for item in proxy.requests} == {f"Bearer {fleet.cluster.tokens[user]}"}
