"""Random admission rules for a namespace, and random pods to submit to it."""

from tests.differential import random_resources as resources
from tests.differential.random_cluster import PRIORITIES, REQUIRED
from tests.support import objects
from tests.support.objects import Object, drop_none_values
from tests.support.random_generator import RandomGenerator

_QUOTA_AMOUNTS = {
    "pods": ["1", "2", "10"],
    "count/pods": ["1", "10"],
    **{f"{prefix}cpu": ["1", "2", "4", "20"] for prefix in ("", "requests.", "limits.")},
    **{f"{prefix}memory": ["1Gi", "2Gi", "4Gi", "20Gi"] for prefix in ("", "requests.", "limits.")},
    **{f"{prefix}ephemeral-storage": ["1Gi", "4Gi"] for prefix in ("", "requests.", "limits.")},
    **{f"{prefix}{resources.HUGE_PAGES}": ["128Mi", "1Gi"] for prefix in ("", "requests.")},
    **{f"{prefix}{resources.GPU}": ["0", "1", "2"] for prefix in ("", "requests.", "limits.")},
    "services": ["0"],
}
# All that the API server lets a scoped quota track.
_SCOPED = [name for name in _QUOTA_AMOUNTS if name.endswith(("pods", "cpu", "memory", resources.GPU))]
_SCOPES = ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity", "PriorityClass"]


class RandomNamespace:
    def __init__(self, name: str, version: str) -> None:
        self.name = name
        self._generator = generator = RandomGenerator(f"{name}/{version}")
        self._has_recent_features = version != "1.30"
        self.objects = [objects.build_namespace(name), objects.build_service_account("runner", namespace=name)]
        # Two ranges never default the same resource, since the API server would apply them in any order.
        for resource_names in generator.choose_one([], [["cpu", "memory"]], [["cpu"], ["memory", "ephemeral-storage"]]):
            items = [
                self._generate_limits(kind, resource_names)
                for kind in generator.sample_subset(["Container", "Container", "Pod"])
            ]
            unique = {item["type"]: item for item in items}.values()
            self.objects.append(objects.build_limit_range(*unique, name=resource_names[0], namespace=name))
        self.objects += [self._generate_quota(f"quota{index}") for index in range(generator.choose_one(0, 1, 1, 2))]

    def _generate_limits(self, kind: str, resource_names: list[str]) -> Object:
        generator, item = self._generator, {"type": kind}
        for resource in resource_names:
            amounts = resources.AMOUNTS[resource]
            low, high = sorted(generator.choices(range(1, len(amounts)), k=2))
            field_amounts = {"min": amounts[min(low, 2)], "max": amounts[-1 if generator.draw_boolean(0.6) else high]}
            if kind == "Container":
                field_amounts.update(defaultRequest=amounts[low], default=amounts[high])
            for field, amount in field_amounts.items():
                if generator.draw_boolean(0.5 if field.startswith("default") else 0.25):
                    item.setdefault(field, {})[resource] = amount
            # A ratio above max/min is invalid.
            if generator.draw_boolean(0.15) and resource not in item.get("min", {}):
                item.setdefault("maxLimitRequestRatio", {})[resource] = generator.choose_one("1", "1.5", "2", "4")
        return item

    def _generate_quota(self, name: str) -> Object:
        generator = self._generator
        scope = generator.draw_optional(0.6, lambda: generator.choice(_SCOPES))
        tracked = ["pods"] if scope == "BestEffort" else _SCOPED if scope else list(_QUOTA_AMOUNTS)
        hard = {key: generator.choice(_QUOTA_AMOUNTS[key]) for key in generator.sample_subset(tracked, 3)}
        used = {key: generator.choice(_QUOTA_AMOUNTS[key][:2]) for key in hard if generator.draw_boolean(0.3)}
        spec: Object = {}
        if scope == "PriorityClass" or (scope and generator.draw_boolean(0.2)):
            operator = generator.choose_one("In", "NotIn", "Exists", "DoesNotExist")
            values = generator.sample_subset(list(PRIORITIES)) if "In" in operator else None
            spec["scopeSelector"] = {
                "matchExpressions": [drop_none_values(scopeName="PriorityClass", operator=operator, values=values)]
            }
        if scope and scope != "PriorityClass":
            if generator.draw_boolean(0.6):
                spec["scopes"] = [scope]
            else:
                expressions = spec.setdefault("scopeSelector", {"matchExpressions": []})["matchExpressions"]
                expressions.append({"scopeName": scope, "operator": "Exists"})
        return objects.build_quota(hard, used, name=name, namespace=self.name, **spec)

    def generate_job(self, name: str) -> Object:
        generator = self._generator
        spec = drop_none_values(
            **resources.generate_container_fields(
                generator, generator.choose_one(0, 0.5, 0.9, 1), pod_level=self._has_recent_features
            ),
            restartPolicy="Never",
            activeDeadlineSeconds=generator.draw_optional(0.3, lambda: 600),
            priorityClassName=generator.draw_optional(
                0.3, lambda: generator.choose_one(*PRIORITIES, *PRIORITIES, "missing")
            ),
            runtimeClassName=generator.draw_optional(
                0.25, lambda: generator.choose_one("sandbox", "sandbox", "pinned", "pinned", "missing")
            ),
            serviceAccountName=generator.draw_optional(
                0.15, lambda: generator.choose_one("runner", "runner", "default", "missing")
            ),
            nodeSelector=generator.draw_optional(0.2, lambda: {"pool": generator.choose_one("special", "plain")}),
            overhead=generator.draw_optional(
                0.04, lambda: {"cpu": generator.choose_one("0.25", "1"), "memory": "256Mi"}
            ),
            priority=generator.draw_optional(0.03, lambda: generator.choose_one(0, 100)),
            affinity=generator.draw_optional(0.2, self._generate_affinity),
        )
        return objects.build_resource("v1", "Pod", name, self.name, spec=spec)

    def _generate_affinity(self) -> Object:
        generator = self._generator
        namespace_fields = generator.choose_one({}, {"namespaces": [self.name]}, {"namespaceSelector": {}})
        term = {"topologyKey": "zone", "labelSelector": {}, **namespace_fields}
        preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}]}
        return {
            generator.choose_one("podAffinity", "podAntiAffinity"): generator.choose_one({REQUIRED: [term]}, preferred)
        }
