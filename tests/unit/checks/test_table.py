"""The table of checks: selection, isolation of exceptions, declared snapshot keys and report hooks."""

import json
from dataclasses import replace

import pytest

from plugins.module_utils._checks.table import CHECKS, list_snapshot_keys, run_checks
from tests.support.evaluation import build_site, get_status_and_reason, run_check
from tests.support.objects import build_node
from tests.support.sample_manifests import SAMPLE_CHART, SAMPLE_POD
from tests.support.scheduling import SERVED


def raise_error(site):
    raise ValueError("hunter2")


@pytest.mark.parametrize("hook", ["run", "applies"])
def test_an_exception_affects_only_its_check_and_is_not_quoted(monkeypatch, hook):
    monkeypatch.setitem(CHECKS, "envelope", replace(CHECKS["envelope"], **{hook: raise_error}))
    findings = run_checks(build_site(build_node("a")))
    assert get_status_and_reason(findings["envelope"]) == ("unknown", "internal_error")
    assert "ValueError at test_table.py:" in findings["envelope"]["summary"]
    assert "hunter2" not in json.dumps(findings)
    assert findings["node_fit"]["status"] == "pass"


def test_only_selected_checks_that_apply_are_run(monkeypatch):
    monkeypatch.setitem(CHECKS, "envelope", replace(CHECKS["envelope"], applies=lambda site: False))
    assert list(run_checks(build_site(build_node("a")), ["envelope", "node_fit"])) == ["node_fit"]


def test_records_contain_plain_strings():
    for finding in run_checks(build_site(build_node("a"))).values():
        assert (type(finding["status"]), type(finding["reason"])) == (str, str)


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize(
    "variables", [{"manifests": SAMPLE_CHART}, {"pod": SAMPLE_POD}, {"gpu_requests": "amd.com/gpu=1"}]
)
def test_a_check_needs_only_its_declared_snapshot_keys(name, variables):
    full_site, reduced_site = (build_site(build_node("a"), recorded=SERVED, **variables) for _ in range(2))
    for key in list(reduced_site.snapshot):
        if key.partition("/")[0] in list_snapshot_keys() - list_snapshot_keys([name]):
            del reduced_site.snapshot[key]
    assert run_checks(reduced_site, [name]) == run_checks(full_site, [name])


def test_the_job_size_hook_returns_the_evaluated_size_even_if_it_does_not_fit():
    finding = run_check("node_fit", build_site(build_node("a", 4, "16Gi"), requests="cpu=15,memory=61Gi"))
    assert (finding["status"], CHECKS["node_fit"].get_job_size(finding)) == ("fail", "cpu=15,memory=61Gi")


def test_memory_bars_are_relative_to_the_largest_level():
    finding = {"reason": "overclaimed", "vm_memory_bytes": 2**30, "claimed_memory_bytes": 2**32}
    bars = CHECKS["machine_capacity"].list_bars({**finding, "unrequested_memory_bytes": None})
    assert [(bar.name, bar.size, bar.percent, bar.is_over_capacity) for bar in bars] == [
        ("Docker VM", "1Gi", 25, False),
        ("nodes claim", "4Gi", 100, True),
    ]
