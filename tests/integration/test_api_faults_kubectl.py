"""Every fault of the connection, on the kubectl transport. test_api_faults_playbook.py has them on the package."""

import tempfile

import psutil
import pytest

from tests.lab.faults import CASES, SITE_OBJECTS, KubeconfigFactory, assert_expected_result
from tests.lab.process import wait_until
from tests.lab.transports import read_site_result


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_fault_is_reported_and_leaves_no_file_or_process(case, cluster, tmp_path, monkeypatch):
    cluster.apply(*SITE_OBJECTS)
    (temporary_directory := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    with KubeconfigFactory(cluster, tmp_path) as factory:
        assert_expected_result(
            case, read_site_result("kubectl", case.build_kubeconfig(factory), **case.variables), cluster
        )
        wait_until(lambda: not factory.list_plugin_processes(), "the credential plugin to end", timeout=10)
    assert list(temporary_directory.iterdir()) == []
    assert [child for child in psutil.Process().children() if child.name() == "kubectl"] == []
