from collections import Counter

import pytest

from tests.differential.disagreements import Disagreements
from tests.differential.reference_cluster import ReferenceCluster
from tests.lab.shared_services import share_services


@pytest.fixture(scope="package")
def _shared_service(_shared_service, tmp_path_factory):
    """The reference clusters stop with the package, because each idle one takes CPU time from the later tests."""
    with share_services(tmp_path_factory) as start_in_package:

        def start_service(service_class, *args, **options):
            start = start_in_package if issubclass(service_class, ReferenceCluster) else _shared_service
            return start(service_class, *args, **options)

        yield start_service


@pytest.fixture(params=["1.34", "1.30"])
def reference_cluster(request, service):
    return service(ReferenceCluster, request.param)


@pytest.fixture
def get_case_count(request, reference_cluster):
    """`get_case_count(short, long)` selects by `--long`. Without it, Kubernetes 1.30 gets a third of `short`."""

    def select_count(short, long):
        if request.config.getoption("--long"):
            return long
        return short // 3 if reference_cluster.version == "1.30" else short

    return select_count


@pytest.fixture
def case_counts(request):
    """A counter of cases by category, printed in the terminal summary."""
    counts = Counter()
    yield counts
    request.node.user_properties.append(("case_counts", dict(sorted(counts.items()))))


@pytest.fixture
def disagreements(tmp_path):
    return Disagreements(tmp_path)
