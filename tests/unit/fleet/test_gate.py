"""From verdicts to the gate, and from two reports to their changes."""

import pytest

from plugins.plugin_utils._config.settings import FleetSettings
from plugins.plugin_utils._fleet.changes import add_changes
from plugins.plugin_utils._fleet.gate import decide_gate, list_closing_sites, resolve_fleet_settings
from plugins.plugin_utils._fleet.hints import iter_hints
from plugins.plugin_utils._fleet.verdict import build_unread_result
from plugins.plugin_utils._storage.baseline import build_baseline
from tests.support import objects
from tests.support.evaluation import evaluate_objects

NODE = objects.build_node("edge-1", 8, "32Gi")


@pytest.mark.parametrize(
    ("ready_count", "total_count", "min_ready", "is_open"),
    [
        (3, 3, 100, True),
        (999, 1000, 100, False),
        (2, 3, 66.6, True),
        (2, 3, 66.7, False),
        (7, 100, 7, True),
        (0, 0, 0, False),
    ],
)
def test_the_threshold_is_exact(ready_count, total_count, min_ready, is_open):
    sites = {str(index): {"verdict": "ready" if index < ready_count else "unverified"} for index in range(total_count)}
    assert decide_gate(sites, FleetSettings(min_ready=min_ready))["gate"]["open"] is is_open


@pytest.mark.parametrize(
    ("thresholds", "expected_closing_sites"),
    [({"eu": 50}, []), ({"eu": 51}, ["b"]), ({"us": 1}, ["c"]), ({"untargeted": 100}, []), ({"all": 50}, ["b", "c"])],
)
def test_each_group_threshold_must_hold(thresholds, expected_closing_sites):
    sites = {"a": {"verdict": "ready"}, "b": {"verdict": "blocked"}, "c": {"verdict": "unverified"}}
    groups = {"all": ["a", "b", "c", "d"], "eu": ["a", "b"], "us": ["c", "d"], "untargeted": ["d"]}
    report = decide_gate(sites, FleetSettings(min_ready=0, min_ready_by_group=thresholds), groups=groups)
    assert (report["gate"]["open"], list_closing_sites(report)) == (not expected_closing_sites, expected_closing_sites)
    assert (report["gate"]["inventory_total"], report["sites"]["c"]["groups"]) == (4, ["us"])


def test_fleet_values_are_compared_by_meaning():
    assert resolve_fleet_settings([{"min_ready": 50}, {"min_ready": "50%"}, {}], []) == (
        FleetSettings(min_ready=50),
        [],
    )


@pytest.mark.parametrize(
    ("per_site_values", "expected_text"),
    [
        ([{"min_ready": "half"}], "preflight_min_ready: 'half' is not a percentage"),
        ([{"waves": [1]}, {"waves": [2]}], "preflight_waves holds for the whole fleet"),
        (
            [{"waves": ["canery"]}],
            "preflight_waves names canery, which is no group of the inventory. Did you mean canary?",
        ),
        ([{"min_ready_by_group": {"eu": 90}}], "preflight_min_ready_by_group names eu"),
    ],
)
def test_an_invalid_fleet_value_is_an_error(per_site_values, expected_text):
    (error,) = resolve_fleet_settings(per_site_values, ["canary"])[1]
    assert expected_text in error


def test_changes_list_new_and_resolved_causes_and_only_with_evidence():
    healthy, too_big = evaluate_objects(NODE), evaluate_objects(NODE, requests="cpu=9")
    failed = {**healthy, "deployment": {"status": "failed", "reason": "soak_failed", "summary": "It crashed."}}
    pairs = {
        "same": (too_big, evaluate_objects(NODE, requests="cpu=10")),
        "regressed": (healthy, evaluate_objects(NODE, pull_secrets=["regcred"])),
        "recovered": (too_big, healthy),
        "offline": (too_big, build_unread_result("unreachable", "It is down.")),
        "deployed": (failed, {**healthy, "deployment": {"status": "upgraded", "summary": ""}}),
        "only-checked": (failed, healthy),
    }
    before, after = ({name: pair[index] for name, pair in pairs.items()} for index in (0, 1))

    report = add_changes(
        decide_gate({**after, "new": healthy}, FleetSettings()), build_baseline(decide_gate(before, FleetSettings()))
    )

    assert {
        name: (
            change["verdict_before"],
            *([cause["reason"] for cause in change[key]] for key in ("new_causes", "resolved_causes")),
        )
        for name, change in report["changes"].items()
    } == {
        "regressed": ("ready", ["secret_missing"], []),
        "recovered": ("blocked", [], ["too_small", "chosen_too_large"]),
        "offline": ("blocked", ["unreachable"], []),
        "deployed": ("ready", [], ["soak_failed"]),
        "new": (None, [], []),
    }


@pytest.mark.parametrize(
    ("site_count", "used_fork", "forks", "is_shown"),
    [(50, True, 5, True), (50, True, 50, False), (6, True, 5, False), (50, False, 5, False)],
)
def test_the_forks_hint_needs_a_real_saving(site_count, used_fork, forks, is_shown):
    entry = {"has_chart": False, "seconds": 2, "used_fork": used_fork}
    assert any("Raise --forks" in hint for hint in iter_hints([entry] * site_count, forks)) is is_shown
