"""Each part in process, on a small input and a large one."""

import json
from pathlib import Path

import yaml

from plugins.module_utils._checks.table import CHECKS, run_checks
from plugins.module_utils._collectors.dump import build_snapshot_from_dump
from plugins.module_utils._model.site import Site
from plugins.plugin_utils._config.settings import FleetSettings
from plugins.plugin_utils._config.variables import parse_options
from plugins.plugin_utils._fleet.gate import decide_gate
from plugins.plugin_utils._fleet.verdict import build_site_result
from plugins.plugin_utils._reports import html, junit, markdown, terminal
from plugins.plugin_utils._storage.snapshots import load_saved_site
from tests.benchmarks import sites
from tests.benchmarks.measure import time_call
from tests.lab.registry import Registry
from tests.support import objects
from tests.support.evaluation import read_live_site
from tests.support.recorded_sites import SITES


def measure_checks(_: Path) -> None:
    """The checks on a snapshot."""
    spread = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "job"}}
    jobs = {
        "node fit": {},
        "with a spread rule": {
            "pod": objects.build_pod("job", 2, "8Gi", labels={"app": "job"}, topologySpreadConstraints=[spread])
        },
        "with 20 workloads": {
            "manifests": [objects.build_deployment(f"part-{index}", 1, "1Gi", replicas=3) for index in range(20)]
        },
    }
    for nodes, pods in ((500, 15_000), (5000, 150_000)):
        documents = [*sites.build_nodes(nodes), *sites.generate_pods(pods, nodes), *sites.build_client_objects()]
        snapshot = build_snapshot_from_dump(documents, default_options := parse_options({}))
        del documents
        seconds = {
            name: time_call(lambda s=snapshot, o=options: CHECKS["node_fit"].run(Site(s, o)))
            for name, options in zip(jobs, map(parse_options, jobs.values()), strict=True)
        }
        seconds["all checks"] = time_call(lambda s=snapshot, o=default_options: run_checks(Site(s, o)))
        print(f"{nodes} nodes, {pods} pods: {', '.join(f'{name} {item:.2f} s' for name, item in seconds.items())}")


def measure_files(directory: Path) -> None:
    """Opening saved files of 50 nodes and 1,500 pods, and 1,000 manifests."""
    dump = {"kind": "List", "items": [*sites.build_nodes(50), *sites.generate_pods(1500, 50)]}
    texts = {
        "snapshot": json.dumps(build_snapshot_from_dump([dump], parse_options({}))),
        "JSON dump": json.dumps(dump, indent=4),
    }
    texts["YAML dump"] = yaml.dump(json.loads(texts["JSON dump"]), Dumper=yaml.CSafeDumper)
    for name, text in texts.items():
        (directory / "file").write_text(text)
        seconds = time_call(lambda: load_saved_site(directory / "file", parse_options({})), runs=3)
        print(f"{name} of {len(text) / 1e6:.1f} MB: {seconds:.2f} s")
    chart = yaml.safe_dump_all(
        objects.build_deployment(f"part-{index}", 1, "1Gi", env={"A": "b"}) for index in range(1000)
    )
    print(f"manifests: {time_call(lambda: parse_options({'manifests': chart})):.2f} s")


def measure_reports(_: Path) -> None:
    """Each report for 1,000 sites."""
    options = parse_options({"verify_registry": False})
    recorded = [Site(load_saved_site(path, options), options) for path in sorted(SITES.iterdir())]
    results = [build_site_result(site, run_checks(site)) for site in recorded]
    report = decide_gate({f"site-{index}": results[index % len(results)] for index in range(1000)}, FleetSettings())
    for renderer in (terminal.render_terminal, junit.render_junit, markdown.render_markdown, html.render_html):
        seconds = time_call(lambda renderer=renderer: renderer(report))
        print(f"{renderer.__name__.removeprefix('render_')}: {seconds:.2f} s")


def measure_registry(directory: Path) -> None:
    """What ten images in one registry, with TLS and token authentication, add to a site."""
    with (
        sites.PopulatedCluster(directory, 2, 40) as cluster,
        Registry(directory / "registry", "token", tls=True) as server,
    ):
        for index in range(10):
            server.push(f"team/app-{index}", "1", "linux/amd64")
        cluster.apply(objects.build_pull_secret("lab", server.host, server.username, server.password))
        variables = {"images": [f"{server.host}/team/app-{index}:1" for index in range(10)], "pull_secrets": ["lab"]}
        variables.update(namespace="default", registry_ca=str(server.ca_file))
        verified_site = read_live_site(cluster.kubeconfig(), **variables, verify_registry=True)
        assert "has 10 images" in CHECKS["pull_secret"].run(verified_site).outcome.summary
        without, verified = (
            time_call(
                lambda verify_registry=verify_registry: read_live_site(
                    cluster.kubeconfig(), **variables, verify_registry=verify_registry
                )
            )
            for verify_registry in (False, True)
        )
        print(f"{verified - without:.2f} s")
