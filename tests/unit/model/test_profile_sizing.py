"""Job sizes under each generation of the tracebloc profile, and the values that a rollout writes."""

import pytest

from plugins.module_utils._common.errors import InputError
from plugins.module_utils._simulation.planning.job_size import compute_client_values
from tests.support.evaluation import build_site, get_status_and_reason, run_check
from tests.support.objects import build_deployment, build_limit_range, build_node, build_pod
from tests.support.rollout_simulation import (
    CURRENT,
    OLDER,
    build_client_with_settings,
    build_rollout_site,
    simulate_rollout,
)
from tests.support.scheduling import build_workload, run_envelope

param = pytest.param
SYSTEM_POD = build_pod("coredns", "200m", "140Mi", node="a", namespace="kube-system")
SITE = [build_node("a", 8, "32Gi"), SYSTEM_POD]
CURRENT_SIZE = ("cpu=6,memory=29844Mi", "memory=29844Mi", "installer")
OLDER_SIZE = ("cpu=7,memory=29Gi", "cpu=7,memory=29Gi", "installer")
SMALL, OLDER_DEFAULT = "cpu=2,memory=4096Mi", "cpu=2,memory=8Gi"
SIZE_KEYS = ("RESOURCE_REQUESTS", "RESOURCE_LIMITS", "RESOURCE_PROVENANCE")


def build_env(*values):
    return {key: value for key, value in zip(SIZE_KEYS, values, strict=False) if value is not None}


@pytest.mark.parametrize(
    ("cpu", "memory", "first_pass", "size", "reason"),
    [
        ("1900m", "5250Mi", "cpu=1,memory=2850Mi", "cpu=1,memory=2710Mi", "computed"),
        (2, "4500Mi", "cpu=1,memory=2100Mi", "cpu=1,memory=2048Mi", "computed"),
        (2, "4Gi", "cpu=1,memory=1696Mi", "cpu=1,memory=1696Mi", "below_floor"),
        (4, "8Gi", "cpu=3,memory=5792Mi", "cpu=3,memory=5652Mi", "computed"),
        (8, "32Gi", "cpu=7,memory=30368Mi", "cpu=6,memory=29844Mi", "computed"),
        ("7999m", "32Gi", "cpu=7,memory=30368Mi", "cpu=7,memory=30228Mi", "computed"),
        (2, "3200Mi", "cpu=1,memory=2Gi", "cpu=1,memory=2Gi", "too_small"),
    ],
)
def test_sizes_equal_the_installers(cpu, memory, first_pass, size, reason):
    objects = [build_node("a", cpu, memory), SYSTEM_POD]
    chart = [build_client_with_settings(), build_workload("CronJob", "hourly", "500m", "256Mi", namespace=None)]
    site = build_rollout_site(*objects, manifests=chart)
    for finding in (run_envelope(*objects, build_client_with_settings()), run_check("envelope", site)):
        assert (finding["contract_size"], finding["size"], finding["reason"]) == (first_pass, size, reason)
        assert finding["limits"] == size.partition(",")[2]
    assert run_check("node_fit", site)["fits"] == (reason != "too_small")


@pytest.mark.parametrize(
    ("workload", "size"),
    [
        param(build_deployment("db", 2, "4Gi", namespace=None), "cpu=4,memory=26356Mi", id="standing"),
        param(build_workload("CronJob", "hourly", 2, "1Gi", namespace=None), "cpu=5,memory=29204Mi", id="periodic"),
        param(build_workload("Job", "migrate", 2, "4Gi", namespace=None), CURRENT_SIZE[0], id="one-time-job"),
    ],
)
def test_a_measured_footprint_replaces_a_smaller_constant(workload, size):
    site = build_rollout_site(*SITE, manifests=[build_client_with_settings(), workload])
    assert run_check("envelope", site)["size"] == size


def test_installed_client_pods_are_part_of_the_footprint():
    pods = [
        build_pod("manager", "350m", "1536Mi", node="a", namespace="tracebloc", labels={"app": "manager"}),
        build_pod("m", "50m", "64Mi", node="a", namespace="agents", owner=("DaemonSet", "tracebloc-resource-monitor")),
    ]
    assert run_envelope(*SITE, build_client_with_settings(), *pods)["size"] == CURRENT_SIZE[0]


@pytest.mark.parametrize(
    ("prefix", "reserve", "size"),
    [
        (OLDER, "cpu=650m,memory=2400Mi", "cpu=7,memory=29Gi"),
        (OLDER, "memory=12Gi", "cpu=7,memory=20Gi"),
        (CURRENT, "cpu=3,memory=12Gi", "cpu=5,memory=20480Mi"),
    ],
)
def test_reserve_replaces_the_fixed_reserve(prefix, reserve, size):
    assert run_envelope(*SITE, build_client_with_settings(prefix), reserve=reserve)["size"] == size


@pytest.mark.parametrize("source", ["values", "pods", "both"])
@pytest.mark.parametrize("installed_prefix", [CURRENT, OLDER], ids=["from-current", "from-older"])
@pytest.mark.parametrize(
    ("prefix", "stored", "expected"),
    [
        param(CURRENT, (), CURRENT_SIZE, id="current-unset"),
        param(CURRENT, (SMALL, SMALL, "installer"), CURRENT_SIZE, id="current-recomputes-and-drops-cpu-limit"),
        param(CURRENT, (SMALL, "cpu=4,memory=6Gi", "user"), (SMALL, "cpu=4,memory=6Gi", "user"), id="current-user"),
        param(CURRENT, (SMALL, "memory=6144Mi"), (SMALL, "memory=6144Mi", "unknown"), id="current-unmarked"),
        param(CURRENT, (OLDER_DEFAULT, OLDER_DEFAULT, "unknown"), CURRENT_SIZE, id="current-older-default"),
        param(CURRENT, (OLDER_DEFAULT, None, "user"), (OLDER_DEFAULT, OLDER_DEFAULT, "user"), id="current-no-limits"),
        param(CURRENT, (None, SMALL, "user"), (SMALL, SMALL, "user"), id="current-only-limits"),
        param(OLDER, (), OLDER_SIZE, id="older-unset"),
        param(OLDER, (SMALL, "memory=4Gi", "installer"), (SMALL, "cpu=2,memory=4Gi", "installer"), id="older-keeps"),
        param(OLDER, (SMALL, "memory=6Gi", "user"), (SMALL, "cpu=2,memory=6Gi", "user"), id="older-adds-cpu-limit"),
        param(OLDER, ("cpu=9,memory=4Gi", None, "installer"), OLDER_SIZE, id="older-replaces-too-large"),
    ],
)
def test_rollout_values_converge_across_generations(prefix, stored, expected, installed_prefix, source):
    stored_env = build_env(*stored)
    client = [] if source == "values" else [build_client_with_settings(installed_prefix, **stored_env)]
    _, env = simulate_rollout(*SITE, *client, prefix=prefix, stored_env=None if source == "pods" else stored_env)
    assert env == build_env(*expected)
    _, second_env = simulate_rollout(*SITE, build_client_with_settings(prefix, **env), prefix=prefix, stored_env=env)
    assert second_env == env


@pytest.mark.parametrize("prefix", [CURRENT, OLDER], ids=["current", "older"])
@pytest.mark.parametrize("node", ["a", "b"])
@pytest.mark.parametrize("unchanged", [True, False], ids=["unchanged", "replaced"])
def test_a_second_rollout_computes_the_same_values_wherever_the_pods_run(prefix, node, unchanged):
    objects = [*SITE, build_node("b", 4, "16Gi")]
    database = build_deployment("db", 2, "4Gi", namespace="tracebloc")
    first_site = build_rollout_site(*objects, manifests=[build_client_with_settings(prefix), database])
    env = compute_client_values(first_site)["env"]
    client = build_client_with_settings(prefix, **env)
    pods = [
        build_pod("manager", "350m", "1536Mi", node=node, namespace="tracebloc", labels={"app": "manager"}),
        build_pod("db", 2, "4Gi", node=node, namespace="tracebloc", labels={"app": "db"}),
    ]
    second_site = build_rollout_site(*objects, client, *pods, manifests=[client, database], stored_env=env)
    for workload in second_site.chart["workloads"]:
        workload["unchanged"] = unchanged
    assert compute_client_values(second_site)["env"] == env


@pytest.mark.parametrize(
    ("operator_env", "expected_env", "job"),
    [
        param(build_env("cpu=3,memory=5Gi"), ("cpu=3,memory=5Gi", "memory=5Gi", "user"), "cpu=3,memory=5Gi", id="size"),
        param(build_env("cpu=3"), ("cpu=3", "memory=2Gi", "user"), "cpu=3,memory=2Gi", id="partial"),
        param({"RESOURCE_REQUESTS": None}, (), "cpu=1,memory=2Gi", id="null"),
    ],
)
def test_a_size_in_client_values_wins_and_is_evaluated(operator_env, expected_env, job):
    stored_env = build_env(SMALL, SMALL, "user")
    site, env = simulate_rollout(*SITE, stored_env=stored_env, operator_env=operator_env, requests="cpu=4,memory=9Gi")
    assert (env, run_check("node_fit", site)["measured"]["job"]) == (build_env(*expected_env), job)


@pytest.mark.parametrize(
    ("prefix", "limits", "reason"),
    [
        param(CURRENT, "memory=1Gi", "admission_refused", id="below-the-request"),
        param(CURRENT, "memory=32Gi", "fits", id="current-has-no-cpu-limit"),
        param(OLDER, "memory=32Gi", "admission_refused", id="older-defaults-to-2-cpu"),
    ],
)
def test_limits_in_client_values_are_evaluated(prefix, limits, reason):
    site, _ = simulate_rollout(*SITE, prefix=prefix, operator_env={"RESOURCE_LIMITS": limits})
    assert run_check("node_fit", site)["reason"] == reason


@pytest.mark.parametrize(
    ("prefix", "limits"),
    [(CURRENT, "cpu=4"), (CURRENT, "ephemeral-storage=9Gi"), (OLDER, "ephemeral-storage=9Gi,cpu=4,memory=6144Mi")],
)
def test_stored_limits_of_a_user_size_are_kept_verbatim(prefix, limits):
    stored_env = build_env(SMALL, limits, "user")
    assert simulate_rollout(*SITE, prefix=prefix, stored_env=stored_env)[1] == stored_env


def test_a_stored_user_size_keeps_its_other_resources():
    size = "cpu=2,memory=4Gi,ephemeral-storage=5Gi"
    assert simulate_rollout(*SITE, stored_env=build_env(size, size, "user"))[1] == build_env(size, size, "user")


@pytest.mark.parametrize("key", SIZE_KEYS[:2])
@pytest.mark.parametrize("value", ["lots", "memory=512m", 4, {"cpu": 2}])
def test_a_malformed_size_in_client_values_names_its_key(key, value):
    site = build_rollout_site(*SITE, operator_env={key: value})
    with pytest.raises(InputError, match=rf"client_values\.env\.{key}: "):
        compute_client_values(site)
    assert get_status_and_reason(run_check("node_fit", site)) == ("unknown", "bad_variable")


@pytest.mark.parametrize(("prefix", "status"), [(CURRENT, "fail"), (OLDER, "pass")])
def test_a_job_without_a_cpu_limit_gets_the_limit_range_default(prefix, status):
    limit_range = build_limit_range({"default": {"cpu": "1"}}, namespace="tracebloc")
    site, _ = simulate_rollout(*SITE, limit_range, prefix=prefix)
    assert run_check("node_fit", site)["status"] == status


@pytest.mark.parametrize(("prefix", "job"), [(CURRENT, "cpu=1,memory=2Gi"), (OLDER, OLDER_DEFAULT)])
def test_a_client_without_a_size_has_its_generations_default(prefix, job):
    finding = run_check("node_fit", build_site(*SITE, build_client_with_settings(prefix)))
    assert (finding["reason"], finding["measured"]["job"]) == ("size_assumed", job)
