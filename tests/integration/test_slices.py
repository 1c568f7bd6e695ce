"""Slices of one inventory under real ansible-runner workers, and the merge that gates over them."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab.playbook import build_local_inventory, run_tool
from tests.support import objects
from tests.support.recorded_sites import build_recorded_site

MERGE = "edge.preflight.merge"


def run_slice(directory, inventory, limit):
    """Return the directory that came back from the worker."""
    for part in ("project", "inventory", "env"):
        (directory / part).mkdir(parents=True)
    (directory / "project/check.yml").write_text("- import_playbook: edge.preflight.check\n")
    (directory / "inventory/hosts.json").write_text(json.dumps(inventory))
    variables = {"preflight_min_ready": 0, "preflight_publish_slice": True}
    variables["preflight_report_dir"] = "{{ lookup('env', 'AWX_ISOLATED_DATA_DIR') }}/report"
    (directory / "env/extravars").write_text(json.dumps(variables))
    stages = (
        f"ansible-runner transmit . -p check.yml --limit {limit} | ansible-runner worker | ansible-runner process ."
    )
    run_tool(directory.parent, ["bash", "-o", "pipefail", "-c", stages], cwd=directory)
    return directory / "artifacts"


def read_published_slices(artifacts):
    """What AWX hands to the workflow's next job."""
    events = (json.loads(path.read_text()) for path in artifacts.rglob("job_events/*.json"))
    return next(event["event_data"]["artifact_data"] for event in events if event["event"] == "playbook_on_stats")


def test_workers_slices_are_gated_once(run_playbook, cluster, tmp_path):
    cluster.apply(objects.build_node("edge-1"))
    site = {"preflight_kubeconfig": cluster.kubeconfig()}
    inventory = build_local_inventory(a=site, b=site, c=site, small={**site, "preflight_requests": "cpu=99"})
    first, second = (
        run_slice(tmp_path / "slice-1", inventory, "a,b"),
        run_slice(tmp_path / "slice-2", inventory, "c,small"),
    )
    verdicts = {"a": "ready", "b": "ready", "c": "ready", "small": "blocked"}

    from_files = run_playbook(inventory, {"preflight_reports": f"{tmp_path}/slice-*/artifacts/report"}, playbook=MERGE)
    assert (from_files.rc, from_files.verdicts) == (2, verdicts)

    handed_on = {**read_published_slices(first), **read_published_slices(second), "preflight_min_ready": 75}
    from_workflow = run_playbook(inventory, handed_on, playbook=MERGE)
    assert (from_workflow.rc, from_workflow.report["sites"]) == (0, from_files.report["sites"])


@pytest.mark.parametrize("fault", ["missing", "stale", "cut short"])
def test_a_bad_slice_keeps_the_gate_shut_whatever_min_ready_is(run_playbook, tmp_path, fault):
    inventory = build_local_inventory(a=build_recorded_site(), b=build_recorded_site())
    report = run_playbook(inventory).report
    for name in "ab":
        (tmp_path / name).mkdir()
        age = timedelta(minutes=61 if (fault, name) == ("stale", "b") else 50)
        own = {**report, "generated_at": (datetime.now(UTC) - age).isoformat(), "sites": {name: report["sites"][name]}}
        (tmp_path / name / "report.json").write_text(
            json.dumps(own)[: 500 if (fault, name) == ("cut short", "b") else None]
        )
    if fault == "missing":
        shutil.rmtree(tmp_path / "b")

    run = run_playbook(inventory, {"preflight_reports": f"{tmp_path}/?", "preflight_min_ready": 0}, playbook=MERGE)

    assert (run.rc, run.verdicts) == (2, {"a": "ready", "b": "unverified"})
    assert "A slice is missing or stale, with 1 site." in run.output
