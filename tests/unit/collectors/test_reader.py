"""The reader's scheduling of collectors, with collectors that do no I/O."""

import graphlib
import threading

import pytest

from plugins.module_utils._checks.table import list_snapshot_keys
from plugins.module_utils._collectors import table
from plugins.module_utils._collectors.base import Collector, create_read
from plugins.module_utils._collectors.reader import read_site
from plugins.module_utils._common.errors import ReadError
from plugins.module_utils._model.options import Options


def build_collector(key, function=lambda: "data", **settings):
    return Collector(key, lambda _: [create_read(key, function)], **{"needs_api": False, **settings})


def build_failure(error):
    def raise_error(*_):
        raise error

    return raise_error


def get_error_kinds(snapshot):
    """Return the kind of each error but that of the connection, which fails in all of these tests."""
    return {key: error["kind"] for key, error in snapshot["errors"].items() if key != "*"}


@pytest.fixture
def read_with(monkeypatch, tmp_path):
    def run_collectors(*collectors, **arguments):
        monkeypatch.setattr(table, "COLLECTORS", {collector.key: collector for collector in collectors})
        return read_site(Options(kubeconfig=str(tmp_path / "absent")), **arguments)

    return run_collectors


def test_broken_kubeconfig_stops_only_collectors_that_need_the_api(read_with):
    snapshot = read_with(build_collector("host"), build_collector("nodes", needs_api=True))
    assert (snapshot["host"], "nodes" in snapshot, snapshot["errors"]["*"]["kind"]) == ("data", False, "kubeconfig")


def test_each_collector_fails_alone(read_with):
    release_event = threading.Event()
    snapshot = read_with(
        build_collector("denied", build_failure(ReadError("forbidden", "403"))),
        build_collector("malformed", build_failure(KeyError("password"))),
        build_collector("bug", build_failure(RuntimeError("password"))),
        Collector("bug-in-plan", build_failure(RuntimeError("password")), needs_api=False),
        build_collector("slow", release_event.wait, timeout=0.05),
        build_collector("healthy", depends_on=("denied", "bug", "slow")),
    )
    release_event.set()
    assert get_error_kinds(snapshot) == {
        "denied": "forbidden",
        "malformed": "bad_response",
        "bug": "internal_error",
        "bug-in-plan": "internal_error",
        "slow": "timeout",
    }
    assert snapshot["healthy"] == "data"
    assert "password" not in str(snapshot)


def test_keys_select_collectors_with_their_dependencies_and_the_required_ones(read_with):
    collectors = [
        Collector(
            "a", lambda inputs: [create_read("a", str.upper, inputs.site.snapshot["b"])], ("b",), needs_api=False
        ),
        build_collector("b", depends_on=("c",)),
        build_collector("c"),
        build_collector("d", is_required=True),
        build_collector("e"),
    ]
    snapshot = read_with(*collectors, keys=["a"])
    assert [snapshot.get(key) for key in "abcde"] == ["DATA", "data", "data", "data", None]


def test_dependents_of_a_failed_required_collector_are_skipped(read_with):
    required = build_collector("a", build_failure(ReadError("forbidden", "403")), is_required=True)
    assert "b" not in read_with(required, build_collector("b", depends_on=("a",)))


def test_base_snapshot_is_extended_and_not_modified(read_with):
    base = read_with(*(build_collector(key, lambda: "old") for key in "abc"))
    snapshot = read_with(
        build_collector("a"),
        build_collector("b", is_reusable=False),
        build_collector("c", build_failure(ReadError("forbidden", "403")), is_reusable=False),
        build_collector("d"),
        base_snapshot=base,
    )
    assert [snapshot.get(key) for key in "abcd"] == ["old", "data", None, "data"]
    assert get_error_kinds(snapshot) == {"c": "forbidden"}
    assert ([base.get(key) for key in "abcd"], get_error_kinds(base)) == (["old", "old", "old", None], {})


def test_table_has_each_key_that_a_check_declares_and_no_cycle():
    assert list_snapshot_keys() <= table.COLLECTORS.keys()
    graph = {key: (*collector.depends_on, *collector.replans_after) for key, collector in table.COLLECTORS.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == table.COLLECTORS.keys()
