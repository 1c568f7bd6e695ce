"""From findings to a site's verdict."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support import objects
from tests.support.evaluation import build_read_error, evaluate_objects

NODE = objects.build_node("edge-1", 8, "32Gi")
TOO_BIG = {"requests": "cpu=9"}


def build_waiver(check="node_fit", reason="too_small", days=0):
    until = datetime.now(UTC).date() + timedelta(days=days)
    return {"check": check, "reason": reason, "why": "a node is on order", "until": str(until)}


@pytest.mark.parametrize(
    ("variables", "verdict"),
    [
        pytest.param({}, "ready", id="no-client-and-no-variables"),
        pytest.param(TOO_BIG, "blocked", id="fail"),
        pytest.param({"gpu_requests": "nvidia.com/gpu=1"}, "ready", id="warn"),
        pytest.param({"gpu_requests": "nvidia.com/gpu=1", "fail_on": "warn"}, "blocked", id="fail-on-warn"),
        pytest.param({"fail_on": "warn"}, "ready", id="unknown-is-no-warning"),
        pytest.param({"required": ["machine_capacity"]}, "unverified", id="required-unknown"),
        pytest.param({**TOO_BIG, "required": ["machine_capacity"]}, "blocked", id="fail-beats-unknown"),
        pytest.param({"recorded": build_read_error("pods"), "required": []}, "unverified", id="unread-pods"),
        pytest.param({"recorded": build_read_error("limitranges/default")}, "unverified", id="denied-side-read"),
        pytest.param(
            {"recorded": build_read_error("limitranges/default", "timeout")}, "unverified", id="broken-side-read"
        ),
        pytest.param({**TOO_BIG, "waivers": [build_waiver()]}, "ready", id="waived-through-today"),
        pytest.param({**TOO_BIG, "waivers": [build_waiver(days=-1)]}, "blocked", id="waiver-ended"),
        pytest.param({**TOO_BIG, "waivers": [build_waiver(reason="no_open_node")]}, "blocked", id="other-reason"),
        pytest.param({**TOO_BIG, "waivers": [build_waiver(check="envelope")]}, "blocked", id="other-check"),
        pytest.param(
            {"recorded": build_read_error("pods"), "waivers": [build_waiver(reason="forbidden")]},
            "unverified",
            id="reads-not-waived",
        ),
    ],
)
def test_verdict(variables, verdict):
    assert evaluate_objects(NODE, **variables)["verdict"] == verdict


def test_a_waiver_does_not_hide_the_checks_next_problem():
    result = evaluate_objects(
        NODE,
        objects.build_secret("opaque", {"key": "value"}),
        pull_secrets=["absent", "opaque"],
        waivers=[build_waiver("pull_secret", "secret_missing")],
    )
    effects = {cause["reason"]: cause["effect"] for cause in result["causes"]}
    assert (result["verdict"], effects) == ("blocked", {"secret_missing": None, "secret_wrong_type": "blocked"})
