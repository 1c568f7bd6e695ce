"""Random placement rules, over so few labels that they often reject a node."""

from tests.differential.random_resources import list_containers
from tests.support import objects
from tests.support.objects import Object, drop_none_values
from tests.support.random_generator import RandomGenerator

HOSTNAME = "kubernetes.io/hostname"
NODE_NAMES = [f"n{index}" for index in range(6)]
NODE_LABELS = {"zone": ["a", "b", "c"], "disk": ["ssd", "hdd", ""], "generation": ["1", "02", "5", "new"]}
POD_LABELS = {"app": ["web", "db"], "tier": ["front", "back"]}
NAMESPACES = {"red": {"team": "x"}, "green": {"team": "y"}, "blue": {}}
_NAMESPACE_LABELS = {"team": ["x", "y"], "kubernetes.io/metadata.name": list(NAMESPACES)}
_TOPOLOGY_KEYS = [HOSTNAME, "zone", "disk"]
_TAINT_KEYS = ["dedicated", "gpu"]
_SYSTEM_TAINT_KEYS = [f"node.kubernetes.io/{name}" for name in ("unschedulable", "not-ready")]
_EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule"]


def generate_labels(generator: RandomGenerator, label_values: dict[str, list[str]], density: float = 0.8) -> Object:
    return {key: generator.choice(values) for key, values in label_values.items() if generator.draw_boolean(density)}


def generate_taints(generator: RandomGenerator) -> list[Object]:
    return [
        objects.build_taint(key, generator.choice(_EFFECTS), generator.choose_one(None, "a", "b"))
        for key in generator.sample_subset(_TAINT_KEYS)
    ]


def generate_toleration(generator: RandomGenerator) -> Object:
    key = generator.choice([None, *_TAINT_KEYS, *_TAINT_KEYS, *_SYSTEM_TAINT_KEYS])
    operator = generator.choose_one(None, "Equal", "Exists", "Exists") if key else "Exists"
    effect = generator.choose_one(None, None, *_EFFECTS)
    return drop_none_values(
        key=key,
        operator=operator,
        value=None if operator == "Exists" else generator.choose_one(None, "a", "b"),
        effect=effect,
        tolerationSeconds=generator.choose_one(None, 0, 60) if effect == "NoExecute" else None,
    )


def _generate_expression(generator: RandomGenerator, label_values: dict[str, list[str]]) -> Object:
    key = generator.choice(list(label_values))
    operator = generator.choose_one("In", "In", "NotIn", "Exists", "DoesNotExist")
    return drop_none_values(
        key=key, operator=operator, values=generator.sample_subset(label_values[key]) if "In" in operator else None
    )


def _generate_node_expression(generator: RandomGenerator) -> Object:
    if generator.draw_boolean(0.25):
        return {
            "key": "generation",
            "operator": generator.choose_one("Gt", "Lt"),
            "values": [generator.choose_one("1", "2", "5", "x")],
        }
    return _generate_expression(generator, {**NODE_LABELS, HOSTNAME: NODE_NAMES[:3]})


def build_node_name_field(name: str, operator: str = "In") -> Object:
    return {"key": "metadata.name", "operator": operator, "values": [name]}


def generate_node_selector(generator: RandomGenerator) -> Object:
    def generate_term() -> Object:
        return drop_none_values(
            matchExpressions=generator.draw_optional(
                0.85, lambda: generator.generate_list(lambda: _generate_node_expression(generator))
            ),
            matchFields=generator.draw_optional(
                0.2,
                lambda: [build_node_name_field(generator.choice(NODE_NAMES[:3]), generator.choose_one("In", "NotIn"))],
            ),
        )

    return {"nodeSelectorTerms": generator.generate_list(generate_term)}


def _generate_label_selector(generator: RandomGenerator, label_values: dict[str, list[str]]) -> Object:
    return drop_none_values(
        matchLabels=generator.draw_optional(0.6, lambda: generate_labels(generator, label_values, 0.6)),
        matchExpressions=generator.draw_optional(0.4, lambda: [_generate_expression(generator, label_values)]),
    )


def _list_unused_keys(selector: Object | None) -> list[str]:
    """The API server refuses a key that is both in a selector and in its `matchLabelKeys`."""
    if selector is None:
        return []
    used = {
        *selector.get("matchLabels", {}),
        *(expression["key"] for expression in selector.get("matchExpressions", [])),
    }
    return [key for key in POD_LABELS if key not in used]


def generate_pod_affinity_terms(generator: RandomGenerator, *, label_keys: bool) -> list[Object]:
    def generate_term() -> Object:
        selector = generator.draw_optional(0.95, lambda: _generate_label_selector(generator, POD_LABELS))
        keys = _list_unused_keys(selector) if label_keys and generator.draw_boolean(0.3) else []
        return drop_none_values(
            topologyKey=generator.choice(_TOPOLOGY_KEYS),
            labelSelector=selector,
            namespaces=generator.draw_optional(0.25, lambda: generator.sample_subset(list(NAMESPACES))),
            namespaceSelector=generator.draw_optional(
                0.3, lambda: _generate_label_selector(generator, _NAMESPACE_LABELS)
            ),
            **{generator.choose_one("matchLabelKeys", "mismatchLabelKeys"): keys[:1] or None},
        )

    return [generate_term() for _ in range(generator.choose_one(1, 1, 2))]


def generate_spread_constraints(generator: RandomGenerator) -> list[Object]:
    def generate_constraint(key: str) -> Object:
        hard = generator.draw_boolean(0.9)
        selector = generator.draw_optional(0.95, lambda: _generate_label_selector(generator, POD_LABELS))
        return drop_none_values(
            topologyKey=key,
            maxSkew=generator.choose_one(1, 1, 1, 2),
            whenUnsatisfiable="DoNotSchedule" if hard else "ScheduleAnyway",
            labelSelector=selector,
            matchLabelKeys=(_list_unused_keys(selector) if generator.draw_boolean(0.3) else None) or None,
            minDomains=generator.choose_one(None, None, 2, 4) if hard else None,
            nodeAffinityPolicy=generator.choose_one(None, "Honor", "Ignore"),
            nodeTaintsPolicy=generator.choose_one(None, "Honor", "Ignore"),
        )

    return [generate_constraint(key) for key in generator.sample_subset(_TOPOLOGY_KEYS)]


def add_ports(generator: RandomGenerator, spec: Object) -> None:
    """Add one port to each of a random subset of the containers."""
    host_network = generator.draw_boolean(0.3)
    if host_network:
        spec["hostNetwork"] = True
    for container, port_number in zip(generator.sample_subset(list_containers(spec)), (80, 443), strict=False):
        port = drop_none_values(
            containerPort=port_number,
            hostPort=generator.choose_one(None, port_number)
            if host_network
            else generator.choose_one(None, port_number, port_number, port_number),
            protocol=generator.choose_one(None, None, "TCP", "TCP", "UDP"),
            hostIP=generator.choose_one(None, None, "0.0.0.0", "127.0.0.1", "127.0.0.2"),
        )
        container["ports"] = [port]
