"""Site evaluation without Ansible, alone and in threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.module_utils._common.errors import ReadError
from plugins.module_utils._model.options import Options
from plugins.plugin_utils._config.settings import ChartOptions
from plugins.plugin_utils._config.site_config import SiteConfig
from plugins.plugin_utils._fleet.concurrent_reader import ConcurrentReader
from plugins.plugin_utils._fleet.evaluation import evaluate_site
from plugins.plugin_utils._rollout.site_client import InProcessClient
from plugins.plugin_utils._storage.run_state import RunState
from tests.support.recorded_sites import SITES


class FailingClient:
    scope = "test"

    def __init__(self, error):
        self.error = error

    def call_operation(self, *_, **__):
        raise self.error


def build_saved_config(name, **fields):
    options = Options(snapshot_file=str(SITES / f"{name}.json"), verify_registry=False, rollout="chart" in fields)
    return SiteConfig(name, options, **fields)


def test_threads_give_the_results_of_single_evaluations(tmp_path):
    def evaluate_saved_site(name):
        return evaluate_site(build_saved_config(name), InProcessClient(), RunState(tmp_path))["result"]

    names = sorted(path.stem for path in SITES.iterdir())
    with ThreadPoolExecutor(16) as executor:
        assert list(executor.map(evaluate_saved_site, names * 10)) == [*map(evaluate_saved_site, names)] * 10


@pytest.mark.parametrize(
    ("config", "error", "expected_reason"),
    [
        (SiteConfig("a", Options()), ReadError("host_unreachable", "It is down."), "host_unreachable"),
        (SiteConfig("a", Options()), KeyError("made-up-token"), "internal_error"),
        (SiteConfig("a", Options(), is_cluster_unnamed=True), AssertionError(), "unnamed_cluster"),
        (build_saved_config("absent"), AssertionError(), "bad_file"),
        (build_saved_config("healthy", chart=ChartOptions(chart="client")), AssertionError(), "saved_file"),
    ],
)
def test_any_failure_is_the_sites_verdict(tmp_path, config, error, expected_reason):
    evaluation = evaluate_site(config, FailingClient(error), RunState(tmp_path))
    reasons = {cause["reason"] for cause in evaluation["result"]["causes"] if cause["effect"]}
    assert (evaluation["result"]["verdict"], reasons, evaluation["plan"]) == ("unverified", {expected_reason}, None)
    assert "made-up-token" not in str(evaluation)


def test_the_leader_evaluates_each_claimed_site_once_and_all_at_once(tmp_path):
    readers = {
        name: ConcurrentReader(RunState(tmp_path), "batch", name) for name in ("leader", "a", "b", "early", "remote")
    }
    barrier = threading.Barrier(3, timeout=30)

    def evaluate_together(name):
        barrier.wait()
        return {"site": name}

    assert readers["early"].wait_for_result() is None
    names = (name for name in ("leader", "a", "b", "early") if readers["leader"].try_claim(name))
    readers["leader"].lead_if_first(((name, lambda name=name: evaluate_together(name)) for name in names), 3)
    readers["a"].lead_if_first([("a", pytest.fail)], 3)

    results = {name: reader.wait_for_result() for name, reader in readers.items()}
    assert results == {**{name: {"site": name} for name in ("leader", "a", "b")}, "early": None, "remote": None}
    assert readers["a"].wait_for_result() is None
