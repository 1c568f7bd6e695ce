"""How time and memory grow with the fleet, the cluster and the link."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from plugins.module_utils._model.options import Options
from plugins.plugin_utils._config.site_config import SiteConfig
from plugins.plugin_utils._fleet.evaluation import evaluate_site
from plugins.plugin_utils._rollout.site_client import InProcessClient
from plugins.plugin_utils._storage.run_state import RunState
from tests.benchmarks.measure import build_fleet, time_call, time_playbook
from tests.benchmarks.sites import PopulatedCluster
from tests.lab.link import ROUND_TRIP, Link
from tests.lab.transports import TRANSPORTS, use_transport
from tests.support.evaluation import NO_ENGINE, read_live_site


def measure_many_sites(directory: Path) -> None:
    """500 and 5,000 small sites, with at most 1,024 open files."""
    with PopulatedCluster(directory, 2, 40) as cluster:
        for count in (500, 5000):
            inventory = build_fleet(count, preflight_kubeconfig=cluster.write_kubeconfig())
            print(f"{count} sites: {time_playbook(inventory, runs=1, forks=5)}")


def measure_large_fleet(directory: Path) -> None:
    """Eight clusters of 500 nodes and 15,000 pods in one run."""
    with PopulatedCluster(directory, 500, 15_000) as cluster:
        print(time_playbook(build_fleet(8, preflight_kubeconfig=cluster.kubeconfig()), runs=1, forks=5))


def measure_huge(directory: Path) -> None:
    """One cluster of 5,000 nodes and 150,000 pods."""
    with PopulatedCluster(directory, 5000, 150_000) as cluster:
        print(time_playbook(build_fleet(1, preflight_kubeconfig=cluster.kubeconfig(), preflight_timeout=300), runs=1))


def measure_repeated_reads(directory: Path) -> None:
    """The verdicts of 10,000 evaluations of one healthy site, 64 at a time."""
    with PopulatedCluster(directory, 2, 40) as cluster, ThreadPoolExecutor(64) as executor:
        config = SiteConfig(
            "site", Options(kubeconfig=cluster.kubeconfig(), docker_host=NO_ENGINE, verify_registry=False)
        )
        evaluations = executor.map(
            lambda _: evaluate_site(config, InProcessClient(), RunState(directory)), range(10_000)
        )
        print(dict(Counter((item["result"]["verdict"], item["result"]["summary"]) for item in evaluations)))


def measure_thin_link(directory: Path) -> None:
    """A small site behind 300 ms of round trip."""
    with PopulatedCluster(directory, 2, 40) as cluster:
        links = Link(cluster), Link(cluster, ROUND_TRIP)
        for transport in TRANSPORTS:
            with use_transport(transport):
                local_seconds, delayed_seconds = (
                    time_call(lambda link=link: read_live_site(str(link.kubeconfig))) for link in links
                )
            round_trip_count = (delayed_seconds - local_seconds) / ROUND_TRIP
            print(f"{transport}: {delayed_seconds:.2f} s, or {round_trip_count:.1f} round trips with the handshakes")
