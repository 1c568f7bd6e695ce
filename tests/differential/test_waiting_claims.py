"""Claims that wait for their first pod, against the real kube-scheduler."""

from plugins.module_utils._model.site import Site
from plugins.plugin_utils._config.variables import parse_options
from tests.support.evaluation import read_live_site, run_check
from tests.support.objects import build_node, build_pod, drop_none_values
from tests.support.random_generator import RandomGenerator
from tests.support.scheduling import HOSTNAME, build_claim, build_claim_volumes, build_storage_class, build_volume

CASES_PER_CLUSTER = 20
ZONE = "topology.kubernetes.io/zone"
NODES = [build_node("a", labels={ZONE: "east"}), build_node("b", labels={ZONE: "west"})]


def generate_case(generator, name):
    """Return a job, its own StorageClass, and the claims and volumes of that class."""
    names = [f"{name}-{index}" for index in range(generator.choose_one(1, 1, 2))]

    def generate_storage_fields():
        return drop_none_values(
            size=generator.choose_one("1Gi", "2Gi"),
            storageClassName=name,
            accessModes=generator.draw_optional(
                0.15, lambda: generator.sample_subset(["ReadWriteOnce", "ReadWriteMany"])
            ),
            volumeMode=generator.draw_optional(0.1, lambda: "Block"),
        )

    # The scheduler binds claims of equal size in any order, so a pod's claims are identical.
    claim_fields = {
        **generate_storage_fields(),
        **drop_none_values(selector=generator.draw_optional(0.15, lambda: {"matchLabels": {ZONE: "east"}})),
    }
    storage = [build_claim(claim_name, **claim_fields) for claim_name in names]
    for index in range(generator.randint(0, 4)):
        owner = {"namespace": "default", "name": generator.choose_one(names[0], "stranger")}
        storage.append(
            build_volume(
                f"{name}-{index}",
                generator.choose_one("a", "b", None),
                labels=generator.draw_optional(0.3, lambda: {ZONE: generator.choose_one("east", "west")}),
                phase=generator.choose_one("Released", *["Available"] * 9),
                claimRef=owner if index == 0 and generator.draw_boolean(0.3) else None,
                **generate_storage_fields(),
            )
        )
    topologies = generator.draw_optional(0.5, lambda: [{"matchLabelExpressions": [{"key": ZONE, "values": ["east"]}]}])
    provisioner = "lab.invalid" if generator.draw_boolean(0.3) else "kubernetes.io/no-provisioner"
    job = build_pod(
        name,
        volumes=build_claim_volumes(*names),
        nodeSelector=generator.draw_optional(0.6, lambda: {HOSTNAME: generator.choose_one("a", "b")}),
    )
    return (
        job,
        build_storage_class(name, provisioner, waits=generator.draw_boolean(0.9), allowedTopologies=topologies),
        storage,
    )


def test_volume_selection_matches_scheduler(reference_cluster, get_case_count, case_counts, disagreements):
    for seed in range(get_case_count(3, 15)):
        generator = RandomGenerator(f"claims{seed}/{reference_cluster.version}")
        cases = [generate_case(generator, f"case{seed}-{index}") for index in range(CASES_PER_CLUSTER)]
        reference_cluster.load_objects(
            [*NODES, *(api_object for _, kind, storage in cases for api_object in (kind, *storage))]
        )
        snapshot = read_live_site(reference_cluster.kubeconfig(), pod=cases[0][0]).snapshot
        for job, kind, storage in cases:
            finding = run_check("node_fit", Site(snapshot, parse_options({"pod": job})))
            is_selected = reference_cluster.schedule_with_storage(job, storage)
            case_counts["picked" if is_selected else "pending"] += 1
            if finding["fits_now"] != is_selected:
                description = f"predicted {finding['fits_now']} ({finding['summary']}), the scheduler {is_selected}"
                disagreements.record_case(
                    job["metadata"]["name"], description, job=job, cluster=[*NODES, kind, *storage]
                )

    assert not disagreements.lines, str(disagreements)
    assert set(case_counts) == {"picked", "pending"}
