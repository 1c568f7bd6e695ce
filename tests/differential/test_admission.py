"""Admission against a server-side dry run."""

import copy
import math
import re

from kubernetes.utils import parse_quantity

from tests.differential import random_resources as resources
from tests.differential.random_namespace import RandomNamespace
from tests.lab.api import ApiError
from tests.support import objects
from tests.support.evaluation import read_live_site, run_check

JOBS_PER_NAMESPACE = 6
QUOTA_RESOURCES = [*resources.AMOUNTS, *resources.EXACT_AMOUNTS]
REJECTION_PATTERNS = {
    "limit_range": "usage per|ratio per",
    "default_below_request": "is invalid",
    "quota_exceeded": "exceeded quota",
    "quota_needs_field": "must specify",
    "runtime_class": "(?i)runtimeclass",
    "priority_class": "(?i)priority",
    "service_account": "service account",
}


def get_quota_usage(reference_cluster, admitted):
    """Return the API server's total for a pod, parsed from the error that a zero quota gives."""
    spec = {**copy.deepcopy(admitted["spec"]), "serviceAccountName": "default"}
    for container in resources.list_containers(spec):
        # A quota on CPU or memory requires every container to set that resource.
        container["resources"]["requests"] = {"cpu": "0", "memory": "0", **container["resources"].get("requests", {})}
    try:
        reference_cluster.dry_run(objects.build_resource("v1", "Pod", "metered", "meter", spec=spec))
    except ApiError as error:
        requested = re.search(r"requested: (\S+), used", error.message)
        assert requested, error
        amounts = dict(pair.removeprefix("requests.").split("=") for pair in requested[1].split(","))
        return {
            name: math.ceil(parse_quantity(text) * (1000 if name == "cpu" else 1)) for name, text in amounts.items()
        }
    return {}


def test_admission_and_requests_match_api_server(reference_cluster, get_case_count, case_counts, disagreements):
    zero_quota = objects.build_quota({f"requests.{name}": "0" for name in QUOTA_RESOURCES}, namespace="meter")
    namespaces = [RandomNamespace(f"ns{index}", reference_cluster.version) for index in range(get_case_count(33, 200))]
    # Creating all namespaces first lets the admission plugins' caches synchronize.
    reference_cluster.apply(
        zero_quota,
        objects.build_node("n0"),
        *(api_object for namespace in namespaces for api_object in namespace.objects),
    )

    for namespace in namespaces:
        for index in range(JOBS_PER_NAMESPACE):
            job = namespace.generate_job(f"job{index}")
            finding = run_check(
                "node_fit", read_live_site(reference_cluster.kubeconfig(), pod=job, namespace=namespace.name)
            )
            actual = {"admitted": finding["measured"].get("admitted")}
            try:
                admitted, message = reference_cluster.dry_run(job), ""
            except ApiError as error:
                expected, message = {"admitted": False}, error.message
                case_counts[
                    next((kind for kind, pattern in REJECTION_PATTERNS.items() if re.search(pattern, message)), message)
                ] += 1
            else:
                expected = {"admitted": True, "requests": get_quota_usage(reference_cluster, admitted)}
                requests = finding["measured"].get("requests", {})
                actual["requests"] = {name: amount for name, amount in requests.items() if amount and name != "pods"}
                case_counts["admitted"] += 1
            if actual != expected:
                description = f"predicted {actual} ({finding['summary']}), the API server {expected} {message}"
                disagreements.record_case(
                    f"{namespace.name}-job{index}", description, job=job, namespace=namespace.objects
                )

    assert not disagreements.lines, str(disagreements)
    assert set(case_counts) == {"admitted", *REJECTION_PATTERNS}
