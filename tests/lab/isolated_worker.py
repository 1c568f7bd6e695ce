"""A pytest plugin that runs each test with the `kubelet_cluster` fixture in a second, isolated pytest process.

The worker starts at the first such test, under `tests.lab.isolation`, and serves the rest of the session. It receives
node IDs on a socket and returns pytest's own reports, so each test is selected, reported and timed as usual.
"""

import json
import os
import signal
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.lab import install, isolation
from tests.lab.process import Process

_SOCKET_VARIABLE = "LAB_WORKER_SOCKET"
_FIXTURE_NAME = "kubelet_cluster"
_WORKER_KEY = pytest.StashKey["IsolatedWorker"]()


def _requires_isolation(item: pytest.Item) -> bool:
    return _FIXTURE_NAME in getattr(item, "fixturenames", ())


class IsolatedWorker:
    def __init__(self, session: pytest.Session) -> None:
        if sys.platform != "linux" or os.geteuid() != 0:
            raise install.UnavailableError("a kubelet requires root on Linux")
        install.install_kubelet_programs()
        config = self._config = session.config
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lab-")))
        paths = sorted({str(item.path) for item in session.items if _requires_isolation(item)})
        command = [
            *(sys.executable, "-m", isolation.__name__, sys.executable, "-m", "pytest", *paths),
            *("-p", "no:cacheprovider", f"--basetemp={directory / 'tmp'}", f"--tb={config.getoption('tbstyle')}"),
            *(["--long"] if config.getoption("--long") else []),
        ]
        own_socket, worker_socket = socket.socketpair()
        with own_socket, worker_socket:
            environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
            environment |= {_SOCKET_VARIABLE: str(worker_socket.fileno()), "PYTHONPATH": str(install.ROOT)}
            self._process = Process(
                command, directory / "worker.log", environment, signal.SIGTERM, pass_fds=[worker_socket.fileno()]
            )
            cleanup.callback(self._process.stop)
            self._stream = cleanup.enter_context(own_socket.makefile("rw"))

    def run_test(self, item: pytest.Item, next_item: pytest.Item | None) -> list[pytest.TestReport]:
        try:
            print(json.dumps([item.nodeid, next_item and next_item.nodeid]), file=self._stream, flush=True)
            response = self._stream.readline()
        except ConnectionError:
            response = ""
        if not response:
            exit_status, output = self._process.wait(), self._process.log.read_text()[-3000:]
            if exit_status == isolation.UNAVAILABLE_STATUS:
                raise install.UnavailableError(output.strip())
            raise RuntimeError(f"The isolated pytest process exited with {exit_status}:\n{output}")
        hook = self._config.hook
        reports = [hook.pytest_report_from_serializable(config=self._config, data=row) for row in json.loads(response)]
        for report in reports:
            if isinstance(report.longrepr, list):  # JSON has no tuples, and pytest requires one for a skip.
                report.longrepr = tuple(report.longrepr)
        return reports


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if isolation.is_isolated() or not _requires_isolation(item):
        return None

    def run_in_worker() -> list[pytest.TestReport]:
        if _WORKER_KEY not in item.config.stash:
            item.config.stash[_WORKER_KEY] = IsolatedWorker(item.session)
        return item.config.stash[_WORKER_KEY].run_test(item, nextitem)

    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    call = pytest.CallInfo.from_call(run_in_worker, "setup", reraise=KeyboardInterrupt)
    for report in [item.ihook.pytest_runtest_makereport(item=item, call=call)] if call.excinfo else call.result:
        item.ihook.pytest_runtest_logreport(report=report)
    # Finalizes the fixtures that the previous test shared with this one. pytest has no public call for it.
    item.session._setupstate.teardown_exact(nextitem)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


class _ReportRecorder:
    def __init__(self) -> None:
        self.reports: list[pytest.TestReport] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool | None:
    """In the worker, run the tests that the outer process requests."""
    if _SOCKET_VARIABLE not in os.environ:
        return None
    config, recorder = session.config, _ReportRecorder()
    config.pluginmanager.register(recorder)
    items = {item.nodeid: item for item in session.items if _requires_isolation(item)}
    with socket.socket(fileno=int(os.environ.pop(_SOCKET_VARIABLE))) as connection:
        connection.set_inheritable(False)
        for request in connection.makefile():
            node_id, next_node_id = json.loads(request)
            recorder.reports.clear()
            # With the session as the next node, session-scoped fixtures stay up.
            config.hook.pytest_runtest_protocol(item=items[node_id], nextitem=items.get(next_node_id, session))
            rows = [config.hook.pytest_report_to_serializable(config=config, report=row) for row in recorder.reports]
            connection.sendall(f"{json.dumps(rows)}\n".encode())
    return True
