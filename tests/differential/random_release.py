"""A random chart, the revision that it upgrades, and the site that it is deployed to."""

import copy
from collections.abc import Callable

from tests.support import objects, releases
from tests.support.objects import Object
from tests.support.random_generator import RandomGenerator
from tests.support.releases import build_claim, build_object, build_service, build_workload, mark_as_hook


class RandomRelease:
    """`name` is that of the namespace and of the release. The obstacles of `random_obstacles` modify the fields."""

    def __init__(self, index: int, generator: RandomGenerator, mode: str, *, is_confined: bool) -> None:
        """`mode` is upgrade, install or new_namespace. If `is_confined`, the chart has no cluster-scoped object."""
        self.name, self.generator, self.mode = f"case{index}", generator, mode
        self.group = f"{self.name}.lab.invalid"
        self.node_ports = iter(range(30000 + index * 8, 30008 + index * 8))
        self.operation = "upgrade" if mode == "upgrade" else "install"
        self.web = build_workload("Deployment", "web")
        self.web["spec"]["replicas"] = generator.choose_one(1, 1, 2)
        self.templates = [self.web, build_object("ConfigMap", "settings", data={"a": "1", "b": "2"})]
        self._add_optional_objects(is_confined)
        self.old_templates = copy.deepcopy(self.templates)
        self._change_objects()
        self.definitions: list[Object] = []
        self.old_definitions: list[Object] = []
        self.chart_metadata: Object = {}
        self.namespace_labels: Object = {}
        # These are applied after the earlier revision is installed. A function is called once the chart is final.
        self.site_objects: list[Object | Callable[[], Object]] = []
        self.deleted_objects: list[Object] = []
        self.user: str | None = None

    @property
    def pod_spec(self) -> Object:
        return self.web["spec"]["template"]["spec"]

    def add_to_both_revisions(self, api_object: Object) -> Object:
        self.templates.append(api_object)
        self.old_templates.append(copy.deepcopy(api_object))
        return api_object

    def list_distinct_objects(self, kind: str) -> list[Object]:
        """Return the objects of both revisions, which exist together during an upgrade."""
        candidates = [*(self.old_templates if self.mode == "upgrade" else ()), *self.templates]
        return list({item["metadata"]["name"]: item for item in candidates if item["kind"] == kind}.values())

    def _add_optional_objects(self, is_confined: bool) -> None:
        generator, templates = self.generator, self.templates
        if generator.draw_boolean(0.5):
            templates.append(build_service("web", generator.draw_optional(0.4, lambda: next(self.node_ports))))
        if generator.draw_boolean(0.4):
            templates.append(build_object("Secret", "login", stringData={"password": "correct-horse"}))
        if generator.draw_boolean(0.5):
            self.pod_spec["serviceAccountName"] = "runner"
            subject = {"kind": "ServiceAccount", "name": "runner", "namespace": self.name}
            rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}
            templates += releases.build_role_and_binding("runner", None, subject, [rule], "Role")
            templates.append(build_object("ServiceAccount", "runner"))
        if generator.draw_boolean(0.25):
            self.pod_spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
            templates.append(build_claim("data", **generator.choose_one({}, {"storageClassName": "waiting"})))
        if not is_confined and generator.draw_boolean(0.2):
            self.pod_spec["priorityClassName"] = self.name
            templates.append(objects.build_resource("scheduling.k8s.io/v1", "PriorityClass", self.name, value=10))
        for kind in ("StatefulSet", "DaemonSet", "CronJob"):
            if generator.draw_boolean(0.15):
                templates.append(build_workload(kind, kind.lower()))
        if generator.draw_boolean(0.25):
            events = generator.choose_one("pre-install,pre-upgrade", "post-install,post-upgrade", "pre-install", "test")
            policy = generator.choose_one(None, "before-hook-creation,hook-succeeded", "hook-succeeded")
            templates.append(mark_as_hook(build_object("ServiceAccount", "migrate"), events, -1, policy))
            job = build_workload("Job", "migrate", serviceAccountName="migrate")
            templates.append(mark_as_hook(job, events, 0, policy))

    def _change_objects(self) -> None:
        generator, container = self.generator, self.pod_spec["containers"][0]
        old_web = self.old_templates[0]["spec"]
        container["env"] = [{"name": "REVISION", "value": "2"}]
        self.templates[1]["data"] = {"a": "3"}
        if generator.draw_boolean(0.3):
            self.old_templates.append(build_object("ConfigMap", "obsolete"))
        if generator.draw_boolean(0.3):
            self.templates.append(build_service("added"))
        # A patch that lacks the deletions of these would be invalid.
        if generator.draw_boolean(0.3):
            old_container = old_web["template"]["spec"]["containers"][0]
            old_container["env"] = [{"name": "REVISION", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
            old_container["ports"], container["ports"] = (
                [{"name": "http", "containerPort": port}] for port in (80, 81)
            )
        if generator.draw_boolean(0.2):
            self.web["spec"]["strategy"] = {"type": "Recreate"}
