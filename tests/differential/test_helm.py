"""The verdict of `rollout --check` against whether `helm upgrade --install --wait` succeeds."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import pytest

from tests.differential.random_obstacles import OBSTACLES, generate_case
from tests.lab.install import get_conda_program
from tests.lab.process import wait_until
from tests.lab.release_cluster import ReleaseCluster
from tests.support import objects, releases

LONG_CASE_COUNT = 300
BATCH_SIZE = 50
WORKER_COUNT = 8
# A wait that should end gets the long timeout, so that load does not fail it.
STALL_TIMEOUT, LONG_TIMEOUT = "8s", "60s"


class HelmCase:
    def __init__(self, cluster, directory, helm, index):
        self.cluster, self.helm = cluster, helm
        self.release, self.obstacle, self.is_active = generate_case(index, os.environ.get("HELM_SEED", "") + helm)
        self.name = self.release.name
        self.directory = directory / self.name

    def write_archive(self, name, templates, definitions, **metadata):
        chart = releases.write_chart(self.directory / name, templates, definitions, **metadata)
        return shutil.make_archive(chart, "gztar", self.directory, name)

    def run_helm(self, chart, user, timeout):
        """Return Helm's error, or "" if it deployed the release."""
        kubeconfig = self.directory / "kubeconfig"
        kubeconfig.write_text(json.dumps(self.cluster.impersonate_user(user)))
        flags = ["--wait"] if self.helm == "3" else ["--wait=legacy", "--server-side=false"]
        flags += ["--create-namespace"] if self.release.mode == "new_namespace" else []
        command = [get_conda_program(f"helm-{self.helm}", "helm"), "upgrade", "--install", self.name, chart, *flags]
        environment = {"KUBECONFIG": str(kubeconfig), "HOME": str(self.directory), "GOGC": "400"}
        result = subprocess.run(
            [*command, "-n", self.name, "--timeout", timeout], env=environment, capture_output=True, text=True
        )
        if result.returncode:
            return result.stderr
        # An install exits with 0 even if it can't update its record.
        records = self.cluster.get(f"/api/v1/namespaces/{self.name}/secrets?labelSelector=status%3Ddeployed")
        return "" if records["items"] else "the release is not recorded as deployed"

    def prepare_site(self):
        """Return the objects that were added to the site."""
        release, cluster = self.release, self.cluster
        if release.mode != "new_namespace":
            cluster.apply(objects.build_namespace(self.name))
        if release.mode == "upgrade":
            old_chart = self.write_archive("old", release.old_templates, release.old_definitions)
            assert self.run_helm(old_chart, None, LONG_TIMEOUT) == "", self.name
        if release.namespace_labels:
            cluster.apply(objects.build_namespace(self.name, release.namespace_labels))
        site_objects = [item() if callable(item) else item for item in release.site_objects]
        cluster.apply(*site_objects)
        for api_object in release.deleted_objects:
            cluster.delete(api_object)
            if api_object["kind"] != "Namespace":
                wait_until(lambda: not cluster.exists(f"/apis/{release.group}/v1"), "the removal of a definition")
        return site_objects

    def compare_with_helm(self):
        """Return the site's result, and then Helm's error."""
        release = self.release
        chart = self.write_archive("new", release.templates, release.definitions, **release.chart_metadata)
        kubeconfig = self.cluster.impersonate_user(release.user)
        evaluation = releases.evaluate_rollout(
            kubeconfig, chart, self.name, helm=self.helm, client={"release": self.name}
        )
        timeout = STALL_TIMEOUT if self.is_active and OBSTACLES[self.obstacle].stalls else LONG_TIMEOUT
        return evaluation["result"], self.run_helm(chart, release.user, timeout)


@pytest.mark.parametrize("helm", ["3", "4"])
def test_verdict_matches_helm(request, tmp_path, helm, case_counts, disagreements):
    is_long = request.config.getoption("--long")
    # The short form is one round. Together, the two versions have each obstacle active and inactive.
    first_index = len(OBSTACLES) if helm == "4" and not is_long else 0
    indexes = range(first_index, first_index + (LONG_CASE_COUNT if is_long else len(OBSTACLES)))
    active_obstacles, deciding_obstacles = set(), set()
    for batch in batched(indexes, BATCH_SIZE, strict=False):
        with ReleaseCluster(tmp_path / f"cluster{batch[0]}") as cluster, ThreadPoolExecutor(WORKER_COUNT) as executor:
            cases = [HelmCase(cluster, tmp_path, helm, index) for index in batch]
            cluster.wait_for_admission([*site_objects for site_objects in executor.map(HelmCase.prepare_site, cases)])
            for case, (result, error) in zip(cases, executor.map(HelmCase.compare_with_helm, cases), strict=True):
                case_counts[f"{'refused' if error else 'deployed'} {case.release.operation}s"] += 1
                active_obstacles.update([case.obstacle] * case.is_active)
                deciding_obstacles.update([case.obstacle] * bool(case.is_active and error))
                if result["verdict"] != ("blocked" if error else "ready"):
                    description = (
                        f"{case.obstacle}: {result['verdict']} ({result['summary']}), Helm: {error or 'deployed'}"
                    )
                    disagreements.record_case(case.name, description, result=result, error=error)

    assert not disagreements.lines, str(disagreements)
    # Helm 3 only logs a delete that fails.
    assert active_obstacles - deciding_obstacles <= ({"delete_policy"} if helm == "3" else set())
    for side in ("refused", "deployed"):
        assert case_counts[f"{side} installs"] + case_counts[f"{side} upgrades"] >= len(indexes) / 3
