"""The release check's evaluation of a recorded dry run."""

import pytest

from plugins.module_utils._model.dry_run import RejectionCause
from tests.support import objects
from tests.support.evaluation import build_site, get_status_and_reason, run_check

UNKNOWN_CAUSES = ("no_response", "probe_forbidden", "not_testable")


def check_dry_run(**fields):
    dry_run = {"object_count": 1, "rejections": [], "usage": [], "unmounted_claims": [], **fields}
    record = {"name": "edge", "namespace": "default", "chart_version": "1", "is_unchanged": False, "dry_run": dry_run}
    return run_check("release", build_site(objects.build_node("edge-1"), recorded={"release": record}))


def build_rejection(cause, title="Service web"):
    return {"cause": str(cause), "verb": "create", "title": title, "namespace": "default", "message": "the reason"}


@pytest.mark.parametrize("cause", RejectionCause)
def test_each_cause_names_the_object_and_the_reason(cause):
    finding = check_dry_run(rejections=[build_rejection(cause)])

    assert finding["status"] == ("unknown" if cause in UNKNOWN_CAUSES else "warn" if cause == "left_behind" else "fail")
    assert "Service web in default" in finding["summary"]
    assert "the reason" in finding["summary"]
    assert "client_values" not in finding["remedy"]


def test_timeouts_are_one_outcome_and_hide_no_refusal():
    timeouts = [build_rejection("no_response", f"Secret s{index}") for index in range(70)]

    finding = check_dry_run(rejections=[*timeouts, build_rejection("policy")])

    assert get_status_and_reason(finding) == ("fail", "object_rejected")
    assert [outcome["summary"].endswith("69 more objects.") for outcome in finding["also"]] == [True]


@pytest.mark.parametrize(
    ("used", "added", "scopes", "expected_status"),
    [
        pytest.param(1, 2, [], "pass", id="exact-fit"),
        pytest.param(2, 2, [], "fail", id="one-over"),
        pytest.param(5, 0, [], "pass", id="already-over-and-nothing-added"),
        pytest.param(2, 2, [{"scopeName": "BestEffort"}], "pass", id="scoped"),
    ],
)
def test_added_usage_must_fit_beside_the_used(used, added, scopes, expected_status):
    quota = {"name": "quota", "hard": {"services": 3}, "used": {"services": used}, "scopes": scopes}
    usage = {"namespace": "default", "quotas": [quota], "added": {"services": added}}
    assert check_dry_run(usage=[usage])["status"] == expected_status
