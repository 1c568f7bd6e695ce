"""Sizes that someone chose, and when the envelope keeps them."""

from dataclasses import replace

import pytest

from plugins.module_utils._model.site import Site
from tests.support.evaluation import build_site, get_status_and_reason, run_check
from tests.support.objects import build_client, build_node, drop_none_values
from tests.support.scheduling import run_envelope

param = pytest.param
COMPUTED_SIZE, DEFAULT, SMALL_SIZE, OVERSIZED = (
    "cpu=7,memory=29Gi",
    "cpu=2,memory=8Gi",
    "cpu=3,memory=6Gi",
    "cpu=8,memory=29Gi",
)
KEPT, COMPUTED, TOO_LARGE = ("pass", "kept"), ("pass", "computed"), ("warn", "chosen_too_large")


def build_sized_client(size, marker=None, limits=None):
    return build_client(
        env=drop_none_values(RESOURCE_REQUESTS=size, RESOURCE_PROVENANCE=marker, RESOURCE_LIMITS=limits)
    )


@pytest.mark.parametrize(
    ("size", "marker", "expected"),
    [
        param(SMALL_SIZE, "user", (SMALL_SIZE, "user", KEPT), id="user"),
        param(SMALL_SIZE, "installer", (SMALL_SIZE, "installer", KEPT), id="installer"),
        param(SMALL_SIZE, None, (SMALL_SIZE, "unknown", KEPT), id="no-marker"),
        param(SMALL_SIZE, "wizard", (SMALL_SIZE, "unknown", KEPT), id="unknown-marker"),
        param(COMPUTED_SIZE, "user", (COMPUTED_SIZE, "user", KEPT), id="all-that-the-site-gives"),
        param(OVERSIZED, "user", (OVERSIZED, "user", TOO_LARGE), id="users-too-large"),
        param(OVERSIZED, None, (OVERSIZED, "unknown", TOO_LARGE), id="unmarked-too-large"),
        param(OVERSIZED, "installer", (COMPUTED_SIZE, "installer", COMPUTED), id="installers-too-large"),
        param(DEFAULT, None, (COMPUTED_SIZE, "installer", COMPUTED), id="default-literal"),
        param(DEFAULT, "installer", (COMPUTED_SIZE, "installer", COMPUTED), id="default-literal-of-the-installer"),
        param(DEFAULT, "user", (DEFAULT, "user", KEPT), id="default-literal-of-a-user"),
        param("lots", "user", (COMPUTED_SIZE, "installer", COMPUTED), id="unreadable"),
        param(None, None, (COMPUTED_SIZE, "installer", COMPUTED), id="missing"),
    ],
)
def test_the_installed_size(size, marker, expected):
    finding = run_envelope(build_node("a"), build_sized_client(size, marker))
    assert (finding["size"], finding["provenance"], get_status_and_reason(finding)) == expected


@pytest.mark.parametrize(
    ("requests", "size", "expected"),
    [
        param(DEFAULT, DEFAULT, KEPT, id="even-the-default"),
        param(OVERSIZED, OVERSIZED, TOO_LARGE, id="too-large"),
        param("cpu=500m", "cpu=500m,memory=29Gi", KEPT, id="the-rest-is-computed"),
    ],
)
def test_the_operators_size_wins(requests, size, expected):
    finding = run_envelope(build_node("a"), build_sized_client(SMALL_SIZE, "user", OVERSIZED), requests=requests)
    assert (finding["size"], finding["limits"], finding["provenance"]) == (size, size, "user")
    assert get_status_and_reason(finding) == expected


def test_a_kept_size_keeps_its_limits():
    assert run_envelope(build_node("a"), build_sized_client(SMALL_SIZE, "user", OVERSIZED))["limits"] == OVERSIZED


def test_a_chosen_size_is_kept_where_nothing_can_be_measured():
    finding = run_envelope(build_node("a", unschedulable=True), build_sized_client(SMALL_SIZE, "installer"))
    assert (finding["size"], get_status_and_reason(finding)) == (SMALL_SIZE, ("unknown", "no_usable_node"))


def test_the_remedy_for_an_oversized_job_names_the_computed_size():
    finding = run_envelope(build_node("a"), requests=OVERSIZED)
    assert finding["summary"].endswith("8 CPU / 29Gi memory, is kept, but the site can give 7 CPU / 29Gi memory.")
    assert finding["remedy"] == "Lower it to cpu=7,memory=29Gi, or add a larger node."


@pytest.mark.parametrize(("rollout", "status"), [(False, "fail"), (True, "pass")])
def test_a_rollout_evaluates_the_size_that_it_will_write(rollout, status):
    site = build_site(build_node("a"), build_sized_client("cpu=15,memory=61Gi", "installer"))
    site = Site(site.snapshot, replace(site.options, rollout=rollout))
    assert run_check("node_fit", site)["status"] == status
