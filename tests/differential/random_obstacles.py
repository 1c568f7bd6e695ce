"""The obstacles to a release. With `is_active` false, each builds a similar site or chart that should deploy."""

from collections.abc import Callable
from typing import NamedTuple

from tests.differential.random_release import RandomRelease
from tests.support import objects, releases
from tests.support.random_generator import RandomGenerator
from tests.support.releases import build_claim, build_object, build_service, build_workload, mark_as_hook

ALL_MODES = ("upgrade", "upgrade", "install", "new_namespace")
EXISTING_NAMESPACE = ("upgrade", "install")


class Obstacle(NamedTuple):
    apply: Callable[[RandomRelease, bool], None]
    modes: tuple[str, ...]
    # True if Helm fails only at its timeout.
    stalls: bool


OBSTACLES: dict[str, Obstacle] = {}


def register_obstacle(modes=ALL_MODES, *, stalls=False):
    def register_function(function):
        OBSTACLES[function.__name__.removeprefix("add_")] = Obstacle(function, modes, stalls)
        return function

    return register_function


def generate_case(index: int, seed: str) -> tuple[RandomRelease, str, bool]:
    """Return the release, its obstacle, and whether that is active. Consecutive rounds use each obstacle both ways."""
    generator = RandomGenerator(f"{seed}/{index}")
    round_index, position = divmod(index, len(OBSTACLES))
    name, is_active = list(OBSTACLES)[position], (round_index + position) % 2 == 0
    mode = generator.choice(OBSTACLES[name].modes)
    # A second, inactive obstacle adds interactions.
    others = [other for other in OBSTACLES if other != name and mode in OBSTACLES[other].modes]
    names = [name, *generator.sample(others, generator.choose_one(0, 1))]
    if sum("definition" in other for other in names) > 1:
        del names[1]
    release = RandomRelease(index, generator, mode, is_confined="missing_right" in names)
    for other in reversed(names):
        OBSTACLES[other].apply(release, is_active and other == name)
    return release, name, is_active


def _select_case(release, label="case"):
    """Return a selector for an admission rule. In a new namespace, the rule selects objects in all namespaces."""
    if release.mode != "new_namespace":
        return releases.select_namespace(release.name)
    for metadata in (release.web["metadata"], release.web["spec"]["template"]["metadata"]):
        metadata.setdefault("labels", {})["case"] = release.name
    return {"objectSelector": {"matchLabels": {label: release.name}}}


def _add_quota(release, resource, compute_limit):
    name = f"quota{len(release.site_objects)}"
    release.site_objects.append(lambda: releases.build_pending_quota(release.name, {resource: compute_limit()}, name))


@register_obstacle(EXISTING_NAMESPACE, stalls=True)
def add_pod_security(release, is_active):
    level = release.generator.choose_one("restricted", "baseline")
    release.namespace_labels[releases.ENFORCE_LABEL] = level if is_active else "baseline"
    capabilities = ["SYS_ADMIN"] if is_active and level == "baseline" else ["CHOWN"]
    release.pod_spec["containers"][0]["securityContext"] = {"capabilities": {"add": capabilities}}


@register_obstacle()
def add_object_policy(release, is_active):
    expression, action = (
        ("false", "Deny") if is_active else release.generator.choose_one(("true", "Deny"), ("false", "Warn"))
    )
    name = f"{release.name}-objects"
    release.site_objects += releases.build_policy(
        name, "deployments", expression, action=action, **_select_case(release)
    )


@register_obstacle(stalls=True)
def add_pod_policy(release, is_active):
    expression = f"object.spec.containers.all(c, c.name != '{'main' if is_active else 'debug'}')"
    name = f"{release.name}-pods"
    release.site_objects += releases.build_policy(
        name, "pods", expression, operations=["CREATE"], **_select_case(release)
    )


@register_obstacle(("upgrade",))
def add_delete_policy(release, is_active):
    annotations = {} if is_active else {"helm.sh/resource-policy": "keep"}
    release.old_templates.append(build_object("ServiceAccount", "protected", annotations=annotations))
    condition = "oldObject.metadata.name != 'protected'"
    release.site_objects += releases.build_policy(
        f"{release.name}-deletes", "serviceaccounts", condition, operations=["DELETE"], **_select_case(release)
    )


@register_obstacle()
def add_dead_webhook(release, is_active):
    plural, label = release.generator.choose_one(("secrets", "name"), ("deployments", "case"))
    fields = {"failurePolicy": "Fail" if is_active else "Ignore", **_select_case(release, label)}
    release.site_objects.append(releases.build_webhook(release.name, plural, **fields))


@register_obstacle(EXISTING_NAMESPACE)
def add_count_quota(release, is_active):
    kind, resource = release.generator.choose_one(("Service", "services"), ("ConfigMap", "count/configmaps"))
    for name in ("first", "second"):
        release.templates.append(build_service(name) if kind == "Service" else build_object(kind, name))
    _add_quota(release, resource, lambda: len(release.list_distinct_objects(kind)) - is_active)


@register_obstacle(EXISTING_NAMESPACE)
def add_record_quota(release, is_active):
    record_count = 2 if release.mode == "upgrade" else 1
    _add_quota(release, "secrets", lambda: len(release.list_distinct_objects("Secret")) + record_count - is_active)


@register_obstacle(EXISTING_NAMESPACE, stalls=True)
def add_storage_quota(release, is_active):
    if release.generator.draw_boolean(0.5):
        release.templates += [build_claim(f"bulk{index}", "10Gi") for index in range(3)]
    else:
        database = build_workload("StatefulSet", "database")
        database["spec"].update(
            replicas=3, podManagementPolicy="Parallel", volumeClaimTemplates=[build_claim("bulk", "10Gi")]
        )
        release.templates.append(database)
    resource = release.generator.choose_one(
        "requests.storage", "immediate.storageclass.storage.k8s.io/requests.storage"
    )
    _add_quota(release, resource, lambda: "29Gi" if is_active else "35Gi")


@register_obstacle(EXISTING_NAMESPACE, stalls=True)
def add_pod_quota(release, is_active):
    """Only the Deployment's pods request ephemeral storage. Its upgrade needs one more than its replicas."""
    for deployment in (release.web, release.old_templates[0]):
        deployment["spec"].pop("strategy", None)
        deployment["spec"]["replicas"] = 1
        deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["ephemeral-storage"] = "2Mi"
    _add_quota(
        release, "requests.ephemeral-storage", lambda: f"{(4 if release.mode == 'upgrade' else 2) - is_active}Mi"
    )


@register_obstacle(EXISTING_NAMESPACE, stalls=True)
def add_limit_range(release, is_active):
    limits = {"type": "Container", "min": {"cpu": "20m" if is_active else "10m"}}
    release.site_objects.append(objects.build_limit_range(limits, namespace=release.name))


@register_obstacle(EXISTING_NAMESPACE)
def add_missing_right(release, is_active):
    write_verb = "patch" if release.mode == "upgrade" else "create"
    required = [("deployments", write_verb), ("configmaps", "get"), ("secrets", "create"), ("secrets", "update")]
    required += [("replicasets", "list"), ("secrets", "list")]
    unused = [("deployments", "watch"), ("configmaps", "list"), ("services", "update"), ("replicasets", "create")]
    missing = release.generator.choice(required if is_active else unused)
    plurals = "deployments replicasets statefulsets daemonsets jobs cronjobs pods services secrets configmaps widgets"
    plurals += " serviceaccounts roles rolebindings persistentvolumeclaims"
    verbs = ("get", "list", "watch", "create", "update", "patch", "delete")
    rules = [
        {"apiGroups": ["*"], "resources": [plural], "verbs": [verb for verb in verbs if (plural, verb) != missing]}
        for plural in plurals.split()
    ]
    release.user = f"{release.name}-deployer"
    subject = {"kind": "User", "name": release.user}
    release.site_objects += releases.build_role_and_binding("deployer", release.name, subject, rules)


@register_obstacle(EXISTING_NAMESPACE)
def add_terminating_namespace(release, is_active):
    namespace = objects.build_namespace(release.name if is_active else f"{release.name}-old")
    release.site_objects += [] if is_active else [namespace]
    release.deleted_objects.append(namespace)


@register_obstacle()
def add_node_port(release, is_active):
    port, other_port = next(release.node_ports), next(release.node_ports)
    release.templates.append(build_service("exposed", port))
    holder = build_service(release.name, port if is_active else other_port)
    if release.generator.draw_boolean(0.6):
        release.site_objects.append(holder | {"metadata": {"name": release.name, "namespace": "default"}})
    else:
        release.templates.append(holder)


@register_obstacle(("upgrade",))
def add_immutable_field(release, is_active):
    match release.generator.choose_one("selector", "job", "config", "claim", "claim_template"):
        case "selector":
            release.web["spec"]["template"]["metadata"]["labels"]["tier"] = "front"
            release.web["spec"]["selector"]["matchLabels"].update({"tier": "front"} if is_active else {})
        case "job":
            job = release.add_to_both_revisions(build_workload("Job", "seed"))
            (job["spec"]["template"] if is_active else job)["metadata"]["labels"] = {"app": "seed", "tier": "batch"}
        case "config":
            config = release.add_to_both_revisions(build_object("ConfigMap", "fixed", data={"a": "1"}, immutable=True))
            config["data"]["a"] = "2" if is_active else "1"
        case "claim":
            claim = release.add_to_both_revisions(build_claim("fixed", "1024Mi"))
            claim["spec"]["resources"]["requests"]["storage"] = "512Mi" if is_active else "1Gi"
        case "claim_template":
            queue = build_workload("StatefulSet", "queue")
            queue["spec"]["volumeClaimTemplates"] = [build_claim("log")]
            release.add_to_both_revisions(queue)
            queue["spec"].update(
                {"volumeClaimTemplates": [build_claim("log", "2Gi")]} if is_active else {"minReadySeconds": 0}
            )


@register_obstacle()
def add_invalid_field(release, is_active):
    container = release.pod_spec["containers"][0]
    match release.generator.choose_one("toleration", "mount", "number", "label"):
        case "toleration":
            release.pod_spec["tolerations"] = [
                {"key": "a", "operator": "Exists" if is_active else "Equal", "value": "b"}
            ]
        case "mount":
            release.pod_spec.setdefault("volumes", []).append({"name": "scratch", "emptyDir": {}})
            container["volumeMounts"] = [{"name": "absent" if is_active else "scratch", "mountPath": "/scratch"}]
        case "number":
            # The server ignores an unknown field.
            release.templates[1].update({"data": {"port": 80}} if is_active else {"comment": 80})
        case "label":
            release.templates[1]["metadata"]["labels"] = {"build": "x" * (63 + is_active)}


@register_obstacle()
def add_foreign_namespace(release, is_active):
    namespace = f"{release.name}-jobs"
    release.templates.append(build_object("ServiceAccount", "remote", namespace=namespace))
    release.templates += [] if is_active else [objects.build_namespace(namespace)]


@register_obstacle(EXISTING_NAMESPACE)
def add_foreign_object(release, is_active):
    owner = release.generator.choose_one(None, "other") if is_active else release.name
    annotations = {"meta.helm.sh/release-name": owner, "meta.helm.sh/release-namespace": release.name}
    metadata = {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": annotations} if owner else {}
    release.templates.append(build_object("ServiceAccount", "shared"))
    release.site_objects.append(build_object("ServiceAccount", "shared", namespace=release.name, **metadata))


@register_obstacle()
def add_unapplied_definition(release, is_active):
    definition = releases.build_definition(release.group)
    release.templates.append(releases.build_widget(release.group, size=1))
    is_template = is_active and (release.mode != "upgrade" or release.generator.draw_boolean(0.3))
    (release.templates if is_template else release.definitions).append(definition)
    if not is_active and (release.mode == "upgrade" or release.generator.draw_boolean(0.5)):
        release.site_objects.append(definition)


@register_obstacle()
def add_definition_violation(release, is_active):
    release.definitions = release.old_definitions = [releases.build_definition(release.group)]
    spec = release.generator.choose_one({"size": 11}, {"size": "1"}, {}) if is_active else {"size": 10, "color": "red"}
    release.templates.append(releases.build_widget(release.group, **spec))


@register_obstacle(("upgrade",))
def add_removed_definition(release, is_active):
    release.old_definitions = [releases.build_definition(release.group)]
    release.old_templates += [releases.build_widget(release.group, size=1)] if is_active else []
    release.deleted_objects += release.old_definitions


@register_obstacle()
def add_kube_version(release, is_active):
    release.chart_metadata["kubeVersion"] = ">=1.34.99-0" if is_active else ">=1.34.1-0"


@register_obstacle(stalls=True)
def add_hook_dependency(release, is_active):
    release.templates.append(build_object("ServiceAccount", "late"))
    other_operation = "install" if release.mode == "upgrade" else "upgrade"
    harmless_event = release.generator.choose_one(f"post-{release.operation}", f"pre-{other_operation}")
    job = build_workload("Job", "prepare", serviceAccountName="late")
    release.templates.append(mark_as_hook(job, f"pre-{release.operation}" if is_active else harmless_event))


@register_obstacle(EXISTING_NAMESPACE)
def add_leftover_hook(release, is_active):
    policy = "hook-failed" if is_active else release.generator.choose_one(None, "before-hook-creation")
    release.templates.append(
        mark_as_hook(build_object("ServiceAccount", "once"), f"pre-{release.operation}", 0, policy)
    )
    release.site_objects.append(build_object("ServiceAccount", "once", namespace=release.name))


@register_obstacle(stalls=True)
def add_unmounted_claim(release, is_active):
    release.templates.append(build_claim("spare", storageClassName="waiting" if is_active else "immediate"))
    if release.generator.draw_boolean(0.5):
        volumes = [{"name": "spare", "persistentVolumeClaim": {"claimName": "spare"}}]
        release.templates.append(build_workload("CronJob", "backup", volumes=volumes))
