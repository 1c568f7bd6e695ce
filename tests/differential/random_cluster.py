"""Random clusters, and random pods to schedule on them."""

from tests.differential import random_resources as resources
from tests.differential import random_rules as rules
from tests.support import objects
from tests.support.objects import Object, drop_none_values
from tests.support.random_generator import RandomGenerator

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PRIORITIES = {"same": 0, "raised": 100, "high": 1000}
LOCAL_RULES = ("node_selector", "node_affinity", "ports", "ports", "volumes")
ALL_RULES = (*LOCAL_RULES, "pod_affinity", "anti_affinity", "spread", "spread", "spread")
_CLAIMS = ["first", "second", "third"]
_ZONES = ["east", "west"]
_ZONE_KEYS = ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"]


def build_shared_objects() -> list[Object]:
    """Return the objects of every cluster. No priority class preempts or is negative, so no pod is evicted."""
    pinned = {"nodeSelector": {"pool": "special"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}]}
    overhead = {"podFixed": {"cpu": "250m", "memory": "256Mi"}}
    return [
        *(objects.build_namespace(name, labels) for name, labels in rules.NAMESPACES.items()),
        *(
            objects.build_resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value, preemptionPolicy="Never")
            for name, value in PRIORITIES.items()
        ),
        objects.build_resource("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox", overhead=overhead),
        objects.build_resource("node.k8s.io/v1", "RuntimeClass", "pinned", handler="pinned", scheduling=pinned),
    ]


class RandomCluster:
    """The same seed and version give the same objects, and then the same jobs."""

    def __init__(self, seed: str, version: str, *, scale: int = 1, all_usable: bool = False) -> None:
        self.seed = seed
        self._all_usable = all_usable
        self._generator = generator = RandomGenerator(f"{seed}/{version}")
        # Pod-level resources, resizes and the label keys of pod affinity are off by default in 1.30.
        self._has_recent_features = version != "1.30"
        self.node_names = rules.NODE_NAMES[: generator.choose_one(1, 2, 2, 3, 3, 4, 6)]
        nodes = [self._generate_node(name, scale) for name in self.node_names]
        bound_pods = [self._generate_bound_pod(f"r{index}") for index in range(generator.randint(1, 4) * len(nodes))]
        nominated_pods = [
            self._generate_nominated_pod(f"nominee{index}") for index in range(generator.choose_one(0, 0, 1, 2))
        ]
        self.objects = [
            *nodes,
            *bound_pods,
            *nominated_pods,
            *(api_object for name in _CLAIMS for api_object in self._generate_bound_claim(name)),
        ]

    def _generate_node(self, name: str, scale: int) -> Object:
        generator = self._generator
        ready, cordoned = (
            (True, False) if self._all_usable else (not generator.draw_boolean(0.12), generator.draw_boolean(0.15))
        )
        taints = generator.draw_optional(0.25, lambda: rules.generate_taints(generator)) or []
        # The node controller adds these after a delay, so both states occur.
        if not ready and generator.draw_boolean(0.7):
            taints += [
                objects.build_taint("node.kubernetes.io/not-ready", e)
                for e in generator.sample_subset(["NoSchedule", "NoExecute"])
            ]
        if cordoned and generator.draw_boolean(0.5):
            taints.append(objects.build_taint("node.kubernetes.io/unschedulable"))
        extra = {
            "ephemeral-storage": ["5Gi", "10G", "20Gi"],
            resources.HUGE_PAGES: ["0", "256Mi", "4Gi"],
            resources.GPU: ["0", "1", "2", "4"],
            "example.com/dongle": ["3", "4"],
        }
        return objects.build_node(
            name,
            f"{generator.choose_one(2000, 3500, 4000, 6000, 8000) * scale}m",
            f"{generator.choose_one(3, 4, 6, 8, 12) * scale}Gi",
            pods=generator.choose_one(3, 5, 6, 8, 8, 10),
            extra=rules.generate_labels(generator, extra),
            labels={
                **rules.generate_labels(generator, {**rules.NODE_LABELS, "pool": ["special", "plain"]}),
                **rules.generate_labels(generator, dict.fromkeys(_ZONE_KEYS, _ZONES), 0.5),
            },
            taints=taints or None,
            ready=ready,
            unschedulable=cordoned or generator.choose_one(None, False),
        )

    def _generate_pod(self, name: str, density: float) -> Object:
        generator = self._generator
        spec = drop_none_values(
            **resources.generate_container_fields(generator, density, pod_level=self._has_recent_features),
            priorityClassName=generator.draw_optional(0.3, lambda: generator.choice(list(PRIORITIES))),
            runtimeClassName=generator.draw_optional(
                0.15, lambda: generator.choose_one("sandbox", "sandbox", "pinned")
            ),
        )
        namespace = generator.choose_one("red", "red", "red", *rules.NAMESPACES)
        return objects.build_resource(
            "v1", "Pod", name, namespace, labels=rules.generate_labels(generator, rules.POD_LABELS), spec=spec
        )

    def _generate_bound_pod(self, name: str) -> Object:
        generator = self._generator
        pod = self._generate_pod(name, 0.5)
        pod["spec"].update(
            nodeName=generator.choice(self.node_names), restartPolicy=generator.choose_one("Always", "Always", "Never")
        )
        for rule, probability in (("ports", 0.6), ("anti_affinity", 0.1), ("pod_affinity", 0.05)):
            if generator.draw_boolean(probability):
                self._add_rule(pod, rule)
        if generator.draw_boolean(0.08):
            self._add_rule(pod, "volumes")
        pod["status"] = {"phase": generator.choices(["Running", "Pending", "Succeeded", "Failed"], [14, 2, 1, 1])[0]}
        if self._has_recent_features and generator.draw_boolean(0.25):
            pod["status"].update(resources.generate_resize_status(generator, pod["spec"]))
        if generator.draw_boolean(0.12):
            pod["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
        return pod

    def _generate_nominated_pod(self, name: str) -> Object:
        """Return a pod that matches no node and cannot preempt, so it stays Pending with its nominated node."""
        generator = self._generator
        pod = self._generate_pod(name, 0.8)
        pod["spec"].update(nodeSelector={"never": "true"}, priorityClassName=generator.choice(list(PRIORITIES)))
        for rule in ("ports", "anti_affinity"):
            if generator.draw_boolean(0.3):
                self._add_rule(pod, rule)
        return {**pod, "status": {"nominatedNodeName": generator.choice(self.node_names)}}

    def _generate_bound_claim(self, name: str) -> list[Object]:
        generator = self._generator
        size, modes = {"storage": "1Gi"}, [generator.choose_one("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod")]
        zones = generator.draw_optional(
            0.3, lambda: {generator.choice(_ZONE_KEYS): "__".join(generator.sample_subset(_ZONES))}
        )
        volume = drop_none_values(
            capacity=size,
            accessModes=modes,
            csi={"driver": "lab.invalid", "volumeHandle": name},
            claimRef={"namespace": "red", "name": name},
            nodeAffinity=generator.draw_optional(0.85, lambda: {"required": rules.generate_node_selector(generator)}),
        )
        return [
            objects.build_resource(
                "v1", "PersistentVolume", name, labels=zones, spec=volume, status={"phase": "Bound"}
            ),
            objects.build_resource(
                "v1",
                "PersistentVolumeClaim",
                name,
                "red",
                annotations={"pv.kubernetes.io/bind-completed": "yes"},
                spec={"accessModes": modes, "resources": {"requests": size}, "volumeName": name},
                status={"phase": "Bound"},
            ),
        ]

    def generate_job(self, name: str, allowed: tuple[str, ...] = ALL_RULES) -> Object:
        """Return a pod with few rules, since a filter defect is visible only if no other filter rejects the pod."""
        generator = self._generator
        selected_rules = generator.sample(allowed, generator.choose_one(0, 1, 1, 1, 2, 2, 3))
        pod = self._generate_pod(name, 0.25 if selected_rules else 0.9)
        pod["spec"]["restartPolicy"] = "Never"
        if generator.draw_boolean(0.6):
            pod["spec"]["tolerations"] = generator.generate_list(lambda: rules.generate_toleration(generator), 3)
        for rule in dict.fromkeys(selected_rules):
            self._add_rule(pod, rule)
        # With a single candidate node, that node's filter result is the pod's result.
        if generator.draw_boolean(0.2):
            pod["spec"].setdefault("nodeSelector", {})[rules.HOSTNAME] = generator.choice(self.node_names)
        return pod

    def _add_rule(self, pod: Object, rule: str) -> None:
        generator, spec = self._generator, pod["spec"]
        if rule == "node_selector":
            spec["nodeSelector"] = rules.generate_labels(generator, rules.NODE_LABELS, 0.4)
        elif rule == "node_affinity":
            spec.setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: rules.generate_node_selector(generator)}
        elif rule == "ports":
            rules.add_ports(generator, spec)
        elif rule == "spread":
            spec["topologySpreadConstraints"] = rules.generate_spread_constraints(generator)
        elif rule == "volumes":
            pod["metadata"]["namespace"] = "red"
            claims = ["missing"] if generator.draw_boolean(0.05) else generator.sample_subset(_CLAIMS)
            spec["volumes"] = [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in claims]
        else:
            field = {"pod_affinity": "podAffinity", "anti_affinity": "podAntiAffinity"}[rule]
            spec.setdefault("affinity", {})[field] = {
                REQUIRED: rules.generate_pod_affinity_terms(generator, label_keys=self._has_recent_features)
            }
