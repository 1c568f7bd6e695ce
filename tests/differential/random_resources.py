"""Random containers and what they request.

Amounts come from short lists, as the nodes' do, so boundary cases are common.
"""

from tests.support import objects
from tests.support.objects import Object, drop_none_values
from tests.support.random_generator import RandomGenerator

GPU = "nvidia.com/gpu"
HUGE_PAGES = "hugepages-2Mi"
# Each list ascends, so a later entry is a valid limit for an earlier request.
AMOUNTS = {
    "cpu": ["0", "100u", "250m", "0.5", "500m", "501m", "1", "1e0", "1500m", "2", "3"],
    "memory": ["0", "400m", "256Mi", "0.5Gi", "1G", "1Gi", "1073741825", "1.1Gi", "2Gi", "3Gi"],
    "ephemeral-storage": ["0", "1Gi", "2Gi", "5G"],
}
# These cannot be overcommitted: a request must equal its limit.
EXACT_AMOUNTS = {GPU: ["0", "1", "1", "2"], "example.com/dongle": ["1", "3"], HUGE_PAGES: ["128Mi", "256Mi"]}
_ABOVE_ANY_TOTAL = {"cpu": "16", "memory": "16Gi"}


def generate_container(generator: RandomGenerator, name: str, density: float) -> Object:
    """`density` is the probability that the container sets CPU, and likewise memory."""
    requests, limits = {}, {}
    for resource, amounts in AMOUNTS.items():
        if generator.draw_boolean(density / 5 if resource == "ephemeral-storage" else density):
            low, high = sorted(generator.choices(range(len(amounts)), k=2))
            form = generator.choose_one("request", "request", "limit", "both", "both")
            if form != "limit":
                requests[resource] = amounts[low]
            if form != "request":
                limits[resource] = amounts[high]
    for resource, amounts in EXACT_AMOUNTS.items():
        # Huge pages are valid only beside CPU or memory.
        if generator.draw_boolean(density / 12) and (
            resource != HUGE_PAGES or {"cpu", "memory"} & {*requests, *limits}
        ):
            limits[resource] = generator.choice(amounts)
            if generator.draw_boolean(0.5):
                requests[resource] = limits[resource]
    return objects.build_container(name, requests, limits)


def generate_container_fields(generator: RandomGenerator, density: float, *, pod_level: bool) -> Object:
    """Return the pod spec fields that request resources."""
    spec: Object = {
        "containers": [
            generate_container(generator, f"c{index}", density) for index in range(generator.choose_one(1, 1, 1, 2))
        ]
    }
    if generator.draw_boolean(0.35):
        spec["initContainers"] = [
            {
                **generate_container(generator, f"i{index}", density),
                **drop_none_values(restartPolicy=generator.choose_one(None, "Always")),
            }
            for index in range(generator.randint(1, 3))
        ]
    if pod_level and generator.draw_boolean(0.15):
        spec["resources"] = _generate_pod_resources(generator, spec)
    return spec


def list_containers(spec: Object) -> list[Object]:
    return [*spec["containers"], *spec.get("initContainers", [])]


def _generate_pod_resources(generator: RandomGenerator, spec: Object) -> Object:
    """Return valid pod-level resources. An amount that could be below the container total replaces theirs."""
    requests, limits = {}, {}
    for resource in generator.sample_subset(["cpu", "memory"]):
        # The API server sums before it rounds, and then refuses its own sum if it has parts under 1m.
        if generator.draw_boolean(0.4) and "100u" not in str(spec):
            limits[resource] = _ABOVE_ANY_TOTAL[resource]
            continue
        for container in list_containers(spec):
            if HUGE_PAGES in container["resources"].get("limits", {}):
                container["resources"] = {}
            for amounts in container["resources"].values():
                amounts.pop(resource, None)
        amount = generator.choice(AMOUNTS[resource][2:])
        for amounts in generator.sample_subset([requests, limits]):
            amounts[resource] = amount
    if generator.draw_boolean(0.2):
        generator.choose_one(limits, limits, {})[HUGE_PAGES] = "2Gi"
    return drop_none_values(requests=requests or None, limits=limits or None)


def generate_resize_status(generator: RandomGenerator, spec: Object) -> Object:
    """Return the status of a pod whose spec, allocated and actual resources differ."""

    def generate_amounts() -> Object:
        return {
            resource: generator.choice(AMOUNTS[resource]) for resource in generator.sample_subset(["cpu", "memory"])
        }

    def generate_statuses(field: str) -> list[Object]:
        return [
            drop_none_values(
                name=container["name"],
                image=container["image"],
                resources=generator.draw_optional(
                    0.8, lambda: drop_none_values(requests=generator.draw_optional(0.9, generate_amounts))
                ),
                allocatedResources=generator.draw_optional(0.7, generate_amounts),
            )
            for container in spec.get(field, [])
        ]

    pending = {"type": "PodResizePending", "status": "True", "reason": generator.choose_one("Infeasible", "Deferred")}
    return {
        "containerStatuses": generate_statuses("containers"),
        "initContainerStatuses": generate_statuses("initContainers"),
        "conditions": [pending] if generator.draw_boolean(0.5) else [],
    }
