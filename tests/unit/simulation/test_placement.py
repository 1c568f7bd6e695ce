"""The search for a placement, and the count of slots, against exhaustive enumeration."""

import random
from collections import Counter

from plugins.module_utils._kubernetes.pod_schema import parse_pod
from plugins.module_utils._simulation.admission.admit import admit_pod
from plugins.module_utils._simulation.planning.occupancy import build_cluster_state
from plugins.module_utils._simulation.scheduler.fit import FilterChain
from plugins.module_utils._simulation.scheduler.placement import Demand, place_pods
from tests.support.evaluation import build_site
from tests.support.objects import build_container, build_node, build_pod
from tests.support.scheduling import (
    HOSTNAME,
    build_affinity_term,
    build_claim,
    build_claim_volumes,
    build_host_ports,
    build_pod_affinity,
    build_pod_anti_affinity,
    build_spread_constraints,
    build_storage_class,
    build_volume,
)

APPS, KEYS = ("x", "y", "z"), (HOSTNAME, "zone")


def generate_site(generator):
    names = "abc"[: generator.randint(1, 3)]
    nodes = [build_node(name, generator.randint(4, 9), labels={"zone": generator.choice("ew")}) for name in names]
    residents = [build_pod("r", 1, node=generator.choice(names), labels={"app": generator.choice(APPS)})]
    storage = [build_storage_class("local", "kubernetes.io/no-provisioner", default=True), *map(build_claim, APPS)]
    storage += [build_volume(f"v{number}", generator.choice(names), storageClassName="local") for number in range(2)]
    return build_site(*nodes, *residents, *storage)


def generate_pod(site, generator, app):
    def draw_optional(probability, value):
        return value if generator.random() < probability else None

    def choose_term_target():
        return generator.choice([app, *APPS]), generator.choice(KEYS)

    manifest = build_pod(
        app,
        labels={"app": app},
        containers=[
            build_container("main", {"cpu": generator.randint(1, 4)}, ports=draw_optional(0.1, build_host_ports(80)))
        ],
        affinity=draw_optional(
            0.35,
            generator.choice([build_pod_affinity, build_pod_anti_affinity])(build_affinity_term(*choose_term_target())),
        ),
        topologySpreadConstraints=draw_optional(
            0.25,
            build_spread_constraints(
                *choose_term_target(), maxSkew=generator.randint(1, 2), minDomains=draw_optional(0.2, 2)
            ),
        ),
        volumes=draw_optional(0.15, build_claim_volumes(generator.choice(APPS))),
    )
    return admit_pod(site, parse_pod(manifest), "default", app)


def enumerate_placements(site, pods):
    """Return each way in which the scheduler could bind all `pods`, in any order."""
    states = {()}
    for _ in pods:
        states = {tuple(sorted([*state, step])) for state in states for step in iterate_bindings(site, pods, state)}
    return states


def iterate_bindings(site, pods, state):
    by_title = {item.title: item for item in pods}
    # The pods are there from the start, so that none of the search's bookkeeping is relied on.
    bound = [{**by_title[title].record, "node": name} for title, name in state]
    cluster = build_cluster_state(
        site, site.get_required_data("pods") + [item for item in bound if "competing_claims" not in item]
    )
    for record in bound:
        if "competing_claims" in record:
            cluster.add_pod(record, cluster.nodes_by_name[record["node"]])
    for title in Counter(item.title for item in pods) - Counter(title for title, _ in state):
        yield from ((title, item["name"]) for item in FilterChain(by_title[title], cluster).find_feasible_nodes())


def test_placed_only_with_a_placement_and_impossible_only_without():
    results = Counter()
    for seed in range(600):
        generator = random.Random(seed)
        site = generate_site(generator)
        demands = [Demand(generate_pod(site, generator, app), generator.randint(1, 2)) for app in APPS]
        valid_placements = enumerate_placements(
            site, [demand.pod for demand in demands for _ in range(demand.replicas)]
        )
        cluster = build_cluster_state(site, site.get_required_data("pods"))
        placement = place_pods(demands, cluster)
        bindings = tuple(sorted((title, name) for title, nodes in placement.nodes.items() for name in nodes.elements()))
        assert placement.result != "placed" or bindings in valid_placements, seed
        assert placement.result != "impossible" or not valid_placements, seed
        assert sum(map(len, cluster.pods_by_node.values())) == 1 + len(bindings), seed
        results[placement.result, bool(valid_placements)] += 1
    assert min(results["placed", True], results["impossible", False]) > 50
    assert results["undecided", True] < results["placed", True] / 20


def test_slot_formula_equals_simulation():
    for seed in range(500):
        generator = random.Random(seed)
        site = generate_site(generator)
        chain = FilterChain(
            generate_pod(site, generator, "x"), build_cluster_state(site, site.get_required_data("pods"))
        )
        assert chain.count_slots() == chain.count_slots_by_simulation(), seed
