"""The machine under nodes that are containers, and the cap that it puts on node fit and the envelope."""

import pytest

from tests.support.evaluation import build_read_error, evaluate_objects, get_status_and_reason, run_checks_on_objects
from tests.support.objects import build_node, build_pod

GI = 2**30


def build_node_container(name, memory=0, cpu=0, *, tool="k3d", cluster="edge", running=True):
    return {"name": name, "tool": tool, "cluster": cluster, "running": running, "memory": memory, "cpu": cpu}


def build_engine_data(memory, *containers, **fields):
    engine = {"memory": memory, "cpu": 10_000, "host_memory": None, "serves_cluster": True, **fields}
    return {"engine": {**engine, "containers": list(containers)}}


def run_machine_capacity(*objects, recorded):
    return run_checks_on_objects(*objects, recorded=recorded)["machine_capacity"]


def test_the_chain_of_a_measured_site():
    nodes = [build_node(name, "10", "8126672Ki") for name in "ab"]
    pods = [build_pod("web", memory="3276Mi", node="a"), build_pod("done", memory="1Gi", node="b", phase="Succeeded")]
    finding = run_machine_capacity(
        *nodes,
        *pods,
        recorded=build_engine_data(
            8126672 * 1024, build_node_container("a"), build_node_container("b"), host_memory=16 * GI
        ),
    )
    assert get_status_and_reason(finding) == ("warn", "overclaimed")
    assert {key: value for key, value in finding.items() if key.endswith(("_bytes", "ratio"))} == {
        "host_memory_bytes": 17179869184,
        "vm_memory_bytes": 8321712128,
        "claimed_memory_bytes": 16643424256,
        "ratio": 2.0,
        "unrequested_memory_bytes": 4886577152,
    }
    assert finding["summary"] == "2 nodes claim 15.5Gi, 2.00× the Docker VM's 7.75Gi, and 4.55Gi is unrequested."
    assert "--servers-memory" in finding["remedy"]
    assert (finding["measured"]["vm_cpu_millicores"], finding["measured"]["claimed_cpu_millicores"]) == (10000, 20000)


def test_one_machine_counted_once_per_node():
    engine = build_engine_data(10 * GI, *(build_node_container(name, tool="kind") for name in "abc"))
    result = evaluate_objects(
        *(build_node(name, "4", "10Gi") for name in "abc"), recorded=engine, requests="cpu=1,memory=6Gi"
    )
    finding = result["checks"]["machine_capacity"]
    assert (get_status_and_reason(finding), finding["ratio"]) == (("warn", "overclaimed"), 3)
    assert "claim 30Gi, 3.00× the Docker VM's 10Gi" in finding["summary"]
    assert "system-reserved" in finding["remedy"]
    assert (result["checks"]["node_fit"]["slots"], result["verdict"]) == (1, "ready")


def test_a_nominal_size_just_missed():
    node = build_node("only", "4", "8120000Ki")
    result = evaluate_objects(node)
    assert (result["verdict"], result["checks"]["envelope"]["size"]) == ("ready", "cpu=3,memory=4Gi")
    fit = run_checks_on_objects(node, requests="cpu=1,memory=8Gi")["node_fit"]
    assert fit["status"] == "fail"
    assert "7.74Gi" in fit["summary"]


@pytest.mark.parametrize(
    ("claims", "containers", "expected"),
    [
        pytest.param(["20Gi"], [build_node_container("a")], ("pass", "matches"), id="one-node"),
        pytest.param(["21Gi"], [build_node_container("a")], ("pass", "matches"), id="at-the-tolerance"),
        pytest.param([21 * GI + 1], [build_node_container("a")], ("warn", "overclaimed"), id="a-byte-over"),
        pytest.param(
            ["3221225Ki"] * 2,
            [build_node_container("a", 3 * GI), build_node_container("b", 3 * GI)],
            ("pass", "matches"),
            id="capped-k3d",
        ),
        pytest.param(
            ["10752Mi"], [build_node_container("a", 10 * GI)], ("pass", "matches"), id="at-the-containers-tolerance"
        ),
        pytest.param(
            ["10753Mi"], [build_node_container("a", 10 * GI)], ("warn", "over_container_limit"), id="over-the-container"
        ),
        pytest.param(
            ["20Gi"],
            [build_node_container("a"), build_node_container("x", cluster="dev")],
            ("warn", "shared_engine"),
            id="shared",
        ),
        pytest.param(
            ["20Gi"],
            [build_node_container("a"), build_node_container("x", tool="kind")],
            ("warn", "shared_engine"),
            id="same-name-other-tool",
        ),
        pytest.param(
            ["20Gi"],
            [build_node_container("a"), build_node_container("x", cluster="dev", running=False)],
            ("pass", "matches"),
            id="stopped",
        ),
        pytest.param(
            ["10Gi"],
            [build_node_container("a", 10 * GI), build_node_container("x", 10 * GI, cluster="dev")],
            ("pass", "matches"),
            id="shared-fairly",
        ),
    ],
)
def test_claims_on_a_20gi_vm(claims, containers, expected):
    # Capacity counts, not allocatable, and CPU never changes the status.
    nodes = [
        build_node(name, "64", "1Gi", capacity={"memory": claim}) for name, claim in zip("ab", claims, strict=False)
    ]
    assert (
        get_status_and_reason(run_machine_capacity(*nodes, recorded=build_engine_data(20 * GI, *containers)))
        == expected
    )


@pytest.mark.parametrize(
    ("nodes", "recorded", "reason"),
    [
        pytest.param([build_node("a")], {"engine": None}, "no_engine", id="no-engine"),
        pytest.param(
            [build_node("a")],
            build_engine_data(GI, build_node_container("x")),
            "not_containers",
            id="another-kind-of-cluster",
        ),
        pytest.param(
            [build_node("a")],
            build_engine_data(GI, build_node_container("a"), serves_cluster=False),
            "not_containers",
            id="remote-same-name",
        ),
        pytest.param(
            [build_node("a")],
            build_engine_data(GI, build_node_container("a", running=False)),
            "not_containers",
            id="stopped-same-name",
        ),
        pytest.param(
            [build_node("a"), build_node("b")],
            build_engine_data(GI, build_node_container("a")),
            "mixed_cluster",
            id="mixed",
        ),
        pytest.param(
            [build_node("a")],
            build_read_error("engine", "engine_unreachable"),
            "engine_unreachable",
            id="silent-engine",
        ),
        pytest.param(
            [build_node("a")],
            build_engine_data(0, build_node_container("a")),
            "no_capacity",
            id="engine-without-memory",
        ),
    ],
)
def test_an_unmeasured_machine_affects_only_this_check(nodes, recorded, reason):
    result = evaluate_objects(*nodes, recorded=recorded)
    finding = result["checks"]["machine_capacity"]
    assert (get_status_and_reason(finding), finding["ratio"], finding["vm_memory_bytes"]) == (
        ("unknown", reason),
        None,
        None,
    )
    assert (result["verdict"], result["checks"]["envelope"]["size"]) == ("ready", "cpu=7,memory=29Gi")


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        pytest.param(build_node("a", ready=False), "no_ready_node", id="not-ready"),
        pytest.param(build_node("a", memory=0), "no_capacity", id="no-capacity"),
    ],
)
def test_nodes_that_claim_nothing(node, reason):
    assert get_status_and_reason(
        run_machine_capacity(node, recorded=build_engine_data(GI, build_node_container("a")))
    ) == ("unknown", reason)


def test_a_stopped_node_claims_nothing():
    finding = run_machine_capacity(
        build_node("a"),
        build_node("b", ready=False),
        recorded=build_engine_data(32 * GI, build_node_container("a"), build_node_container("b", running=False)),
    )
    assert (get_status_and_reason(finding), finding["ratio"]) == (("pass", "matches"), 1)
    assert "host_memory_bytes" not in finding


@pytest.mark.parametrize(
    ("claim", "requested", "unrequested"),
    [
        pytest.param("4Gi", "1Gi", 3 * GI, id="nodes-are-smaller"),
        pytest.param("16Gi", "1Gi", 7 * GI, id="vm-is-smaller"),
        pytest.param("16Gi", "9Gi", 0, id="never-negative"),
    ],
)
def test_unrequested_memory(claim, requested, unrequested):
    pods = build_pod("web", memory=requested, node="a"), build_pod("pending", memory="1Gi")
    finding = run_machine_capacity(
        build_node("a", memory=claim), *pods, recorded=build_engine_data(8 * GI, build_node_container("a"))
    )
    assert finding["unrequested_memory_bytes"] == unrequested


def test_unreadable_pods_leave_only_unrequested_memory_unknown():
    finding = run_machine_capacity(
        build_node("a"), recorded={**build_engine_data(32 * GI, build_node_container("a")), **build_read_error("pods")}
    )
    assert (finding["ratio"], finding["unrequested_memory_bytes"]) == (1, None)


@pytest.mark.parametrize(
    ("containers", "standing", "size", "slots"),
    [
        pytest.param(
            [build_node_container("a"), build_node_container("b")], "0", "cpu=9,memory=13Gi", 4, id="uncapped"
        ),
        pytest.param(
            [build_node_container("a"), build_node_container("b")],
            "5Gi",
            "cpu=9,memory=11Gi",
            2,
            id="a-pod-takes-from-both",
        ),
        pytest.param(
            [build_node_container("a", 6 * GI, 4000), build_node_container("b", 6 * GI, 4000)],
            "0",
            "cpu=3,memory=3Gi",
            2,
            id="capped",
        ),
        pytest.param([build_node_container("a")], "0", "cpu=9,memory=13Gi", 8, id="mixed-is-not-capped"),
    ],
)
def test_the_machine_caps_the_envelope_and_the_slots(containers, standing, size, slots):
    objects = build_node("a", "10", "16Gi"), build_node("b", "10", "16Gi"), build_pod("web", memory=standing, node="b")
    assert run_checks_on_objects(*objects, recorded=build_engine_data(16 * GI, *containers))["envelope"]["size"] == size
    assert (
        run_checks_on_objects(*objects, recorded=build_engine_data(16 * GI, *containers), requests="cpu=1,memory=4Gi")[
            "node_fit"
        ]["slots"]
        == slots
    )


@pytest.mark.parametrize(("memory", "status"), [("4Gi", "pass"), ("4097Mi", "fail")])
def test_a_job_must_fit_the_container_even_if_the_scheduler_would_bind_it(memory, status):
    engine = build_engine_data(16 * GI, build_node_container("a", 4 * GI, tool="minikube"))
    fit = run_checks_on_objects(build_node("a", "8", "16Gi"), recorded=engine, requests=f"cpu=1,memory={memory}")[
        "node_fit"
    ]
    assert (fit["status"], fit["fits_now"]) == (status, True)
