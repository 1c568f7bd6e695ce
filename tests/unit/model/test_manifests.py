"""Reading pods and rendered charts."""

import re

import pytest
from kubernetes import client as models

from plugins.module_utils._common.errors import InputError
from plugins.module_utils._kubernetes.pod_schema import parse_pod
from plugins.module_utils._model.manifests import parse_manifests
from tests.support.objects import (
    build_client,
    build_container,
    build_deployment,
    build_pod,
    build_pod_spec,
    build_resource,
    build_secret,
)
from tests.support.sample_manifests import SAMPLE_CHART
from tests.support.scheduling import build_claim, build_spread_constraints, build_workload

param = pytest.param
SERVICE = build_resource("v1", "Service", "web")
WEB = "document 2 (Deployment web): spec."


def list_workload_names(*documents):
    return [item["name"] for item in parse_manifests(documents)["workloads"]]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        param("text", "document 2: the document must be a mapping, not text.", id="no-mapping"),
        param({"apiVersion": "v1", "metadata": {}}, "document 2: kind is missing.", id="no-kind"),
        param({**SERVICE, "metadata": {}}, "document 2: metadata.name is missing.", id="no-name"),
        param({**SERVICE, "apiVersion": "../v1"}, "document 2 (Service web): apiVersion '../v1' is not", id="version"),
        param(build_deployment("web", replicas="2"), WEB + "replicas must be a whole number, not text.", id="replicas"),
        param(build_deployment("web", containers=[]), WEB + "template.spec.containers is missing.", id="no-containers"),
        param(
            build_deployment("web", memory="8GB"),
            WEB + "template.spec.containers[0].resources.requests.memory: '8GB' is not a Kubernetes quantity.",
            id="quantity",
        ),
        param(
            build_deployment("web", nodeSelecter={}),
            WEB + "template.spec.nodeSelecter is not a known field. Did you mean nodeSelector?",
            id="misspelt",
        ),
        param(
            build_deployment("web", topologySpreadConstraints=build_spread_constraints("web", maxSkew=0)),
            WEB + "template.spec.topologySpreadConstraints[0].maxSkew is 0, but must be from 1",
            id="out-of-range",
        ),
        param(
            build_deployment("web", strategy={"rollingUpdate": {"maxSurge": "half"}}),
            WEB + "strategy.rollingUpdate.maxSurge is 'half', but must be a count or a percentage.",
            id="surge",
        ),
        param(
            build_workload("CronJob", "nightly", -1),
            "(CronJob nightly): spec.jobTemplate.spec.template.spec.containers[0].resources.requests: 'cpu=-1' is neg",
            id="cron-job",
        ),
        param(
            build_claim("data", "big"),
            "(PersistentVolumeClaim data): spec.resources.requests.storage: 'big'",
            id="claim",
        ),
    ],
)
def test_a_malformed_document_is_named_with_its_field(document, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_manifests([SERVICE, document])


@pytest.mark.parametrize(
    ("document", "message"),
    [
        param(build_deployment("web"), "it is a Deployment, not a Pod.", id="workload"),
        param({"containers": {}}, "spec.containers must be a list, not a mapping.", id="bare-spec"),
        param(build_pod("p", tolerations=[{"effect": "Noschedule"}]), "Did you mean NoSchedule?", id="choice"),
    ],
)
def test_a_malformed_pod(document, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_pod(document)


def test_a_bare_spec_is_a_pod():
    assert parse_pod(build_pod_spec(1))["spec"] == parse_pod(build_pod("p", 1))["spec"]


@pytest.mark.parametrize(
    ("make", "max_count"),
    [
        param(lambda count: [SERVICE] * count, 20_000, id="documents"),
        param(lambda count: [build_deployment("a", replicas=count - 1), build_deployment("b")], 200_000, id="pods"),
        param(
            lambda count: [
                build_workload("StatefulSet", "db", replicas=count, fields={"volumeClaimTemplates": [build_claim("c")]})
            ],
            2_000,
            id="replicas-with-claims",
        ),
    ],
)
def test_limits(make, max_count):
    assert parse_manifests(make(max_count))["kinds"]
    with pytest.raises(InputError, match=f"{max_count}.* the limit"):
        parse_manifests(make(max_count + 1))


def test_lists_are_unpacked_and_empty_documents_skipped():
    typed = {"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "c"}, "spec": build_pod_spec()}]}
    assert list_workload_names(
        None, [build_pod("a")], {"apiVersion": "v1", "kind": "List", "items": [build_pod("b")]}, typed
    ) == [
        "a",
        "b",
        "c",
    ]


@pytest.mark.parametrize(("hook", "expected"), [("test", []), ("pre-delete", []), ("post-install,test", ["hook"])])
def test_only_hooks_of_a_rollout_count(hook, expected):
    assert list_workload_names(build_deployment("hook", annotations={"helm.sh/hook": hook})) == expected


def test_only_the_clients_settings_survive_of_env_values_and_opaque_secrets():
    manager = build_client(env={"GPU_REQUESTS": "nvidia.com/gpu=1", "PASSWORD": "hunter2"})
    chart = parse_manifests([manager, build_secret("s", {"key": "x"}) | {"stringData": {"key": "hunter2"}}])
    assert chart["settings"] == {"GPU_REQUESTS": "nvidia.com/gpu=1"}
    assert "hunter2" not in repr(
        [chart, parse_pod(build_pod("p", containers=[build_container(env={"PASSWORD": "hunter2"})]))]
    )


def fill_api_fields(model, example):
    """`example` with every other field that the API has at each of its levels, left empty."""
    if isinstance(example, list):
        return [fill_api_fields(re.fullmatch(r"(?i)list\[(.*)\]", model)[1], item) for item in example]
    kind = getattr(models, model, None)
    if kind is None:
        return example
    types = {kind.attribute_map[name]: item for name, item in kind.openapi_types.items()}
    return {field: fill_api_fields(item, example[field]) if field in example else None for field, item in types.items()}


@pytest.mark.parametrize("document", SAMPLE_CHART, ids=lambda document: document["kind"])
def test_no_real_field_is_reported_as_a_misspelling(document):
    complete = fill_api_fields(f"V1{document['kind']}", document)
    assert len(repr(complete)) > len(repr(document))
    assert parse_manifests([complete])["kinds"] == [[document["apiVersion"], document["kind"]]]
