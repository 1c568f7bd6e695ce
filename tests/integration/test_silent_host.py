"""A host that connects and then says nothing must not hold the fleet's run."""

import psutil
import pytest

from tests.lab.playbook import build_local_inventory
from tests.lab.process import wait_until
from tests.support.recorded_sites import build_recorded_site


@pytest.mark.parametrize("pipelining", [True, False])
def test_a_silent_host_is_given_up(run_playbook, sshd, tmp_path, pipelining):
    python = tmp_path / "silent-python"
    # It ends once its output has nowhere to go.
    python.write_text("#!/bin/sh\nwhile printf ' '; do sleep 0.2; done\n")
    python.chmod(0o755)
    silent = {**sshd.get_host_variables(python), "ansible_pipelining": pipelining, "preflight_timeout": 1}

    run = run_playbook(
        build_local_inventory(silent=silent, good=build_recorded_site()),
        {"preflight_min_ready": 50},
        args=["--timeout=4"],
    )

    assert (run.rc, run.verdicts) == (0, {"silent": "unverified", "good": "ready"})
    assert run.report["sites"]["silent"]["summary"] == "The site did not respond within 9 s."

    def list_remaining_processes():
        return [
            each for each in psutil.process_iter(["cmdline"]) if str(python) in " ".join(each.info["cmdline"] or ())
        ]

    wait_until(lambda: not list_remaining_processes(), "ssh to end", timeout=10)
