"""The requests of a read: their count, concurrency, pagination, retries and limits."""

import threading
from urllib.parse import urlsplit

import pytest

from plugins.module_utils._collectors.kubernetes import api, records
from plugins.module_utils._collectors.kubernetes import transport as transport_module
from tests.lab.faults import NODES_PATH, SITE_OBJECTS, KubeconfigFactory, build_status_reply, inject_fault
from tests.lab.process import wait_until
from tests.lab.transports import TRANSPORTS, read_site_result
from tests.lab.web import Reply
from tests.support import objects
from tests.support.evaluation import read_live_site


@pytest.fixture
def factory(cluster, tmp_path):
    cluster.apply(*SITE_OBJECTS)
    with KubeconfigFactory(cluster, tmp_path) as instance:
        yield instance


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_small_site_is_read_in_three_round_trips(factory, transport):
    """No request of a stage gets a response until all of them have arrived, so sequential reads would deadlock."""
    stages = [
        [
            "deployments",
            "pods",
            "nodes",
            "version",
            "priorityclasses",
            "nodepools",
            "mutatingwebhookconfigurations",
            "validatingwebhookconfigurations",
        ],
        [
            "serviceaccounts",
            "limitranges",
            "resourcequotas",
            "namespaces",
            "persistentvolumeclaims",
            "leases",
            "apiservices",
            "cluster-autoscaler-status",
        ],
        ["regcred"],
    ]
    barriers = {
        name: barrier for stage in stages for barrier in [threading.Barrier(len(stage), timeout=20)] for name in stage
    }

    def get_resource_name(request):
        return urlsplit(request.path).path.rpartition("/")[2]

    def wait_for_stage(_, request):
        barriers[get_resource_name(request)].wait()

    assert read_site_result(transport, factory.build_proxied_kubeconfig(wait_for_stage))["verdict"] == "ready"
    assert sorted(map(get_resource_name, factory.proxies[0].requests)) == sorted(barriers)
    assert {request.headers["Accept-Encoding"] for request in factory.proxies[0].requests} == {"gzip"}


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_audit_log_has_only_reads_and_one_get_for_each_secret(factory, transport):
    secret_names = ["regcred", "absent", ".", "a/b"]
    factory.cluster.apply(objects.build_client("second", namespace="tracebloc", pull_secrets=secret_names))
    factory.cluster.grant_rules(transport, {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]})
    result = read_site_result(
        transport, factory.cluster.kubeconfig(transport, certificate=True), release="second", pull_secrets=["regcred"]
    )
    assert [item["state"] for item in result["checks"]["pull_secret"]["measured"]["secrets"].values()] == [
        "sound",
        *["missing"] * 3,
    ]

    def list_audit_events():
        events = (event for event in factory.cluster.read_audit_events() if event["user"]["username"] == transport)
        return [(event["verb"], event.get("objectRef", {})) for event in events]

    wait_until(lambda: len(list_audit_events()) >= 12, "the audit log")
    events = list_audit_events()
    assert {verb for verb, _ in events} == {"get", "list"}
    secrets = sorted((verb, target.get("name")) for verb, target in events if target.get("resource") == "secrets")
    assert secrets == [("get", "absent"), ("get", "regcred")]


def test_a_long_list_is_gzipped_and_paged(cluster, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    bulk = {"annotations": {"bulk": "x" * 200_000}}
    cluster.apply(*({**item, "metadata": {**item["metadata"], **bulk}} for item in map(objects.build_node, "abcde")))
    assert [item["name"] for item in read_live_site(cluster.kubeconfig()).get_required_data("nodes")] == list("abcde")


def test_an_empty_page_does_not_end_a_list(factory):
    def return_empty_page(proxy, request):
        token = factory.cluster.get(f"{NODES_PATH}?limit=1")["metadata"]["continue"]
        return Reply(200, f'{{"metadata": {{"continue": "{token}"}}, "items": null}}'.encode())

    assert [
        item["name"]
        for item in read_live_site(
            factory.build_proxied_kubeconfig(inject_fault(NODES_PATH, return_empty_page, 1))
        ).get_required_data("nodes")
    ] == ["b-large"]


def test_expired_list_is_restarted(factory):
    site = read_live_site(
        factory.build_proxied_kubeconfig(inject_fault("continue=", build_status_reply(410, "Expired"), 1))
    )
    assert [item["name"] for item in site.get_required_data("nodes")] == ["a-small", "b-large"]


@pytest.mark.parametrize(
    ("headers", "request_count"),
    [
        pytest.param({}, 4, id="three-retries"),
        pytest.param({"Retry-After": "600"}, 1, id="asked-to-wait-past-the-deadline"),
    ],
)
def test_retries_are_bounded(factory, headers, request_count):
    site = read_live_site(
        factory.build_proxied_kubeconfig(
            inject_fault(NODES_PATH, build_status_reply(429, "TooManyRequests", **headers))
        )
    )
    assert (site.snapshot["errors"]["nodes"]["kind"], factory.proxies[0].count(NODES_PATH)) == (
        "throttled",
        request_count,
    )


def test_a_redirect_is_not_followed(factory):
    other_server = factory.build_proxied_kubeconfig()["clusters"][0]["cluster"]["server"]
    site = read_live_site(
        factory.build_proxied_kubeconfig(
            inject_fault(NODES_PATH, Reply(302, headers={"Location": other_server + NODES_PATH}))
        )
    )
    assert (site.snapshot["errors"]["nodes"]["kind"], factory.proxies[0].requests) == ("bad_response", [])


@pytest.mark.parametrize(
    ("module", "limit", "value", "expected_error"),
    [
        pytest.param(records, "MAX_OBJECTS", 2, None, id="at-the-count"),
        pytest.param(records, "MAX_OBJECTS", 1, "too_large", id="over-the-count"),
        pytest.param(transport_module, "MAX_RESPONSE_BYTES", 1000, "too_large", id="over-the-size"),
    ],
)
def test_limits(factory, monkeypatch, module, limit, value, expected_error):
    monkeypatch.setattr(module, limit, value)
    assert read_live_site(factory.build_kubeconfig()).snapshot["errors"].get("nodes", {}).get("kind") == expected_error
