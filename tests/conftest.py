"""Lab fixtures. A server starts when a test first requests it, and is reset after each test."""

import functools
import os

import pytest

from tests.lab import isolated_worker
from tests.lab.install import UnavailableError
from tests.lab.ports import reserve_port
from tests.lab.shared_services import share_services

# Lazy, so that a run of unit tests does not import them.
lazy from tests.lab import playbook
lazy from tests.lab.cluster import WORKLOAD_CONTROLLERS, Cluster
lazy from tests.lab.engine import Engine
lazy from tests.lab.kubelet import KubeletCluster
lazy from tests.lab.registry import Registry
lazy from tests.lab.sshd import Sshd


def pytest_configure(config):
    config.pluginmanager.register(isolated_worker)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the differential tests at full length")


def pytest_report_header():
    return "CI is set: a skipped test fails" if _is_ci() else None


def _is_ci():
    return os.environ.get("CI") == "true"


def _fail_skip_in_ci(report):
    if report.skipped and _is_ci() and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(UnavailableError):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1] + 1, f"Skipped: {call.excinfo.value}")
    return _fail_skip_in_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


def pytest_terminal_summary(terminalreporter):
    # Not beside the `case_counts` fixture: under xdist, the reporting process loads only this file.
    for report in terminalreporter.stats.get("", []):
        if counts := dict(report.user_properties).get("case_counts"):
            summary = ", ".join(f"{category} {count}" for category, count in counts.items())
            terminalreporter.write_line(f"{report.head_line}: {summary}")


@pytest.fixture(scope="session")
def _shared_service(tmp_path_factory):
    with share_services(tmp_path_factory) as start_service:
        yield start_service


@pytest.fixture
def service(_shared_service):
    """`service(Cluster, "1.30", scheduler=True)` gives the session's one server with these arguments."""
    acquired_services = set()

    def acquire_service(service_class, *args, **options):
        server = _shared_service(service_class, *args, **options)
        acquired_services.add(server)
        return server

    yield acquire_service
    for server in acquired_services:
        server.reset()


@pytest.fixture
def offline():
    """Inventory variables of a host that refuses SSH."""
    with reserve_port() as port:
        yield {
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_port": port,
            "ansible_ssh_args": "-F none",
        }


@pytest.fixture
def cluster(service):
    """etcd and kube-apiserver."""
    return service(Cluster)


@pytest.fixture
def scheduled_cluster(service):
    """A second cluster, with kube-scheduler and the workload controllers."""
    return service(Cluster, scheduler=True, controllers=WORKLOAD_CONTROLLERS)


@pytest.fixture
def kubelet_cluster(service):
    """A cluster whose one node really runs pods. The test runs in private namespaces: see `tests.lab.kubelet`."""
    return service(KubeletCluster)


@pytest.fixture
def engine(service):
    return service(Engine)


@pytest.fixture
def sshd(service):
    return service(Sshd)


@pytest.fixture
def registry(service):
    """A factory: `registry()`, `registry("htpasswd")`, `registry("token", tls=True)`."""
    return functools.partial(service, Registry)


@pytest.fixture
def run_playbook(tmp_path):
    """`tests.lab.playbook.run_playbook` with `tmp_path` as its directory."""
    return functools.partial(playbook.run_playbook, tmp_path)
