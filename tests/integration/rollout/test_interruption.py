"""Signals, a dropped link and a silent site while Helm runs."""

import json
import signal
from contextlib import suppress

import psutil
import pytest

from tests.lab import helm, install
from tests.lab.link import Link
from tests.lab.process import wait_until

PASSWORD = "made-up-chart-password"
VARIABLES = {"client_values": {"password": PASSWORD, "labels": {"revision": "new"}}, "client_timeout": 60}


@pytest.fixture
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")  # Short, because Unix sockets are created in it.


@pytest.fixture
def ssh_site(fleet, sshd, scratch):
    """A site with stock Python 3.9, kubectl and Helm, and an installed release."""
    sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
    sshd.install_program("helm", install.get_conda_program("helm-4", "helm"))
    helm.install_release(fleet, "north", "--wait", chart=helm.APP_CHART)
    host = sshd.get_host_variables(sshd.wrap_python(TMPDIR=scratch))
    return {**host, "ansible_pipelining": False, "preflight_kubeconfig": fleet.kubeconfig()}


def wait_for_statuses(fleet, namespace, *expected):
    wait_until(lambda: helm.list_revision_statuses(fleet, namespace) == list(expected), f"revisions {expected}")


def list_files_with_secrets(fleet, *directories):
    found = []
    for path in (path for directory in directories for path in directory.rglob("*")):
        with suppress(OSError):
            content = path.read_bytes() if path.is_file() else b""
            if PASSWORD.encode() in content or fleet.tokens["admin"].encode() in content or "AnsiballZ" in path.name:
                found.append(path)
    return found


def list_ssh_clients(child):
    return [process for process in psutil.Process(child.pid).children(recursive=True) if process.name() == "ssh"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_is_reported_and_helm_finishes(fleet, pod_start_pause, run_rollout, scratch, number):
    sites = {"done": {"client_wait": False}, "running": {"preflight_kubeconfig": fleet.kubeconfig()}, "waiting": {}}
    pod_start_pause.set()

    def interrupt_run(child):
        wait_for_statuses(fleet, "running", "pending-install")
        assert list_files_with_secrets(fleet, scratch)
        child.send_signal(number)

    environment = {"TMPDIR": str(scratch), "ANSIBLE_LOCAL_TEMP": str(scratch / "local")}
    run = run_rollout(sites, {**VARIABLES, "preflight_waves": [1]}, env=environment, while_running=interrupt_run)
    pod_start_pause.clear()

    assert run.rc != 0
    assert run.deployments == {"done": "installed", "running": "interrupted", "waiting": "not_started"}
    assert not run.report["gate"]["open"]
    assert f"The run was interrupted by {number.name}." in run.output
    wait_for_statuses(fleet, "running", "deployed")
    wait_until(lambda: not list_files_with_secrets(fleet, scratch), "the private files to be removed", timeout=20)
    assert not list((scratch / "local").iterdir())


def test_a_dropped_link_does_not_stop_helm_or_lose_its_result(
    fleet, pod_start_pause, run_rollout, ssh_site, sshd, scratch
):
    pod_start_pause.set()

    def drop_link(child):
        wait_for_statuses(fleet, "north", "deployed", "pending-upgrade")
        for process in wait_until(lambda: list_ssh_clients(child), "an ssh process"):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        pod_start_pause.clear()

    run = run_rollout({"north": ssh_site}, VARIABLES, while_running=drop_link)

    assert (run.rc, run.deployments) == (0, {"north": "upgraded"}), run.output
    assert helm.list_revision_statuses(fleet, "north") == ["superseded", "deployed"]
    assert list_files_with_secrets(fleet, scratch, sshd.home) == []


def test_a_site_that_goes_silent_fails_and_rolls_back_by_itself(
    fleet, pod_start_pause, run_rollout, ssh_site, sshd, scratch
):
    pod_start_pause.set()
    python = sshd.bin / "python-with"

    def silence_site(child):
        wait_for_statuses(fleet, "north", "deployed", "pending-upgrade")
        # Each later module hangs until its output has nowhere to go, and the current one is cut off.
        python.write_text("#!/bin/sh\nwhile printf ' '; do sleep 0.2; done\n")
        for process in list_ssh_clients(child):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    run = run_rollout(
        {"north": ssh_site}, {**VARIABLES, "client_timeout": 8}, args=["--timeout=4"], while_running=silence_site
    )

    assert (run.rc, run.get_deployment("north")["reason"]) == (2, "connection_lost"), run.output
    wait_for_statuses(fleet, "north", "superseded", "failed", "deployed")
    wait_until(lambda: not list_files_with_secrets(fleet, scratch), "the private files to be removed", timeout=20)
    assert all(
        "password" not in json.loads(path.read_text() or "{}").get("error", "") for path in scratch.glob("*.json")
    )


def test_an_api_server_that_goes_silent_ends_the_wait(fleet, pod_start_pause, run_rollout):
    pod_start_pause.set()
    link = Link(fleet)

    def silence_link(_):
        wait_for_statuses(fleet, "north", "pending-install")
        link.is_silent = True

    sites = {"north": {"preflight_kubeconfig": link.kubeconfig}}
    run = run_rollout(sites, {"client_timeout": 5}, while_running=silence_link, timeout=120)

    assert (run.rc, run.get_deployment("north")["reason"]) == (2, "helm_failed"), run.output
    assert "It was not rolled back, because the release can't be read" in run.get_deployment("north")["summary"]
