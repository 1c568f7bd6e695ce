"""Runs Helm for a test's own use: to arrange a release, or to inspect one."""

import gzip
import json
import re
import shutil
import subprocess
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

from tests.lab.cluster import Cluster
from tests.lab.install import ROOT, get_conda_program

# The first has the shape of the tracebloc client's chart, and the second is of an unrelated application.
CHART = ROOT / "tests" / "charts" / "client"
APP_CHART = ROOT / "tests" / "charts" / "app"


def run_helm(cluster: Cluster, *arguments: object, version: str = "4") -> str:
    command = [get_conda_program(f"helm-{version}", "helm"), *map(str, arguments)]
    environment = {"KUBECONFIG": str(cluster.write_kubeconfig("lab")), "HOME": str(cluster.directory), "GOGC": "400"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def install_release(
    cluster: Cluster, namespace: str, *flags: str, name: str = "edge", version: str = "4", chart: Path = CHART
) -> None:
    run_helm(cluster, "install", name, chart, "-n", namespace, "--create-namespace", *flags, version=version)


def list_releases(cluster: Cluster) -> dict[str, Any]:
    """Return the releases by namespace."""
    releases = json.loads(run_helm(cluster, "list", "--all-namespaces", "-o=json"))
    return {release["namespace"]: release for release in releases}


def get_values(cluster: Cluster, namespace: str, release: str = "edge") -> Any:
    return json.loads(run_helm(cluster, "get", "values", release, "-n", namespace, "-o=json")) or {}


def list_revision_statuses(cluster: Cluster, namespace: str) -> list[str]:
    secrets = cluster.get(f"/api/v1/namespaces/{namespace}/secrets?labelSelector=owner%3Dhelm")["items"]
    labels = sorted((secret["metadata"]["labels"] for secret in secrets), key=lambda item: int(item["version"]))
    return [item["status"] for item in labels]


def mark_release(cluster: Cluster, namespace: str, revision: int, status: str) -> None:
    """Rewrite the record of a revision of `edge`, as a Helm that was killed or failed would leave it."""
    stored = cluster.get(f"/api/v1/namespaces/{namespace}/secrets/sh.helm.release.v1.edge.v{revision}")
    record = json.loads(gzip.decompress(b64decode(b64decode(stored["data"]["release"]))))
    record["info"]["status"] = status
    packed = b64encode(b64encode(gzip.compress(json.dumps(record).encode()))).decode()
    cluster.patch(stored, {"metadata": {"labels": {"status": status}}, "data": {"release": packed}})


def copy_chart(version: str, directory: Path, chart: Path = CHART) -> Path:
    copy = Path(shutil.copytree(chart, directory / f"{chart.name}-{version}"))
    (copy / "Chart.yaml").write_text(
        re.sub(r"(?m)^version: .*", f"version: {version}", (chart / "Chart.yaml").read_text())
    )
    return copy
