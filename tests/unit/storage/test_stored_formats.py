"""Files that a release has saved must open in every later one. Add to tests/stored, and never change what is there."""

import json

import pytest

from plugins.module_utils._checks.table import run_checks
from plugins.module_utils._common.errors import InputError
from plugins.module_utils._model.options import Options
from plugins.module_utils._model.site import Site
from plugins.plugin_utils._config.settings import FleetSettings
from plugins.plugin_utils._fleet.changes import add_changes
from plugins.plugin_utils._fleet.gate import decide_gate
from plugins.plugin_utils._fleet.slices import merge_slices
from plugins.plugin_utils._fleet.verdict import build_site_result
from plugins.plugin_utils._reports.files import write_reports
from plugins.plugin_utils._storage.baseline import build_baseline
from plugins.plugin_utils._storage.migrations import migrate_document
from plugins.plugin_utils._storage.reports import load_report
from plugins.plugin_utils._storage.snapshots import load_saved_site
from tests.lab.install import ROOT

SNAPSHOT, REPORT = ROOT / "tests/stored/snapshot-1.json", ROOT / "tests/stored/report-1.json"


def test_a_snapshot_of_format_1_opens_whole():
    options = Options(verify_registry=False)
    site = Site(load_saved_site(SNAPSHOT, options), options)
    assert site.snapshot == json.loads(SNAPSHOT.read_text())
    checks = run_checks(site)
    assert build_site_result(site, checks)["verdict"] == "ready"
    reasons = [
        checks.pop(name)["reason"]
        for name in ("node_fit", "envelope", "pull_secret", "gpu_exposure", "machine_capacity")
    ]
    assert reasons == ["fits", "kept", "sound", "not_requested", "overclaimed"]
    assert {finding["status"] for finding in checks.values()} <= {"unknown"}


def test_a_report_of_format_1_opens_whole(tmp_path):
    stored = json.loads(REPORT.read_text())["sites"]
    merged = merge_slices(list(stored), [str(REPORT)], {}, float("inf"))
    assert (merged.sites, merged.errors) == (stored, [])
    report = add_changes(decide_gate(merged.sites, FleetSettings()), build_baseline(load_report(REPORT)))
    write_reports(str(tmp_path), report)
    assert (report["gate"]["ready"], report["changes"]) == (3, {})
    assert "Secret regcred in training has type Opaque" in (tmp_path / "report.html").read_text()


def test_migrations_run_in_order_and_a_later_format_is_refused():
    migrations = {number: lambda document, number=number: {"steps": [*document["steps"], number]} for number in (1, 2)}
    assert migrate_document({"format": 1, "steps": []}, 3, migrations) == {"format": 3, "steps": [1, 2]}
    with pytest.raises(InputError, match="format 4, which needs a later"):
        migrate_document({"format": 4}, 3, migrations)
