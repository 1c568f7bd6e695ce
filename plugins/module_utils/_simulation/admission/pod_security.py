"""The PodSecurity admission plugin: the Pod Security Standards that a namespace's labels enforce."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import cast

from ..._common.schema import Json, get_nested_value
from ..._common.text import format_name_list
from ..._kubernetes.pod_resources import list_containers
from ..._kubernetes.security_schema import (
    APP_ARMOR_ANNOTATION_PREFIX,
    LIFECYCLE_HANDLERS,
    PROBES,
    RESTRICTED_VOLUME_TYPES,
)
from ..._model.records import Labels, NamespaceRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError

ENFORCE_LABEL = "pod-security.kubernetes.io/enforce"
_LATEST_MINOR = 1000
_BASELINE_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
# Each of these two maps an allowed value to the first minor version that allows it.
_SELINUX_TYPES = {"": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    **{f"net.ipv4.{name}": 0 for name in ("ip_local_port_range", "tcp_syncookies", "ping_group_range")},
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    **{f"net.ipv4.tcp_{name}": 29 for name in ("keepalive_time", "keepalive_intvl", "keepalive_probes", "fin_timeout")},
    **{f"net.ipv4.tcp_{name}": 32 for name in ("rmem", "wmem")},
}
_CONFINED_PROFILES = ("RuntimeDefault", "Localhost")


def validate_pod_security(site: Site, namespace: str, template: Json) -> Iterator[str]:
    labels = _get_namespace_labels(site, namespace, is_job=template is site.options.pod)
    yield from _find_violations(template, labels, site.snapshot.get("version"))


def _get_namespace_labels(site: Site, name: str, *, is_job: bool) -> Labels:
    """Return the labels that the namespace will have, or {} where a rollout's dry run gives the server's own answer."""
    own_labels: Labels = {}
    for item in site.chart["objects"]:
        if (item["plural"], item["record"]["name"]) == ("namespaces", name):
            own_labels = cast(NamespaceRecord, item["record"])["labels"]
    if site.options.rollout and not is_job:
        return own_labels
    try:
        records = site.snapshot.get("namespaces") or site.get_required_data(f"namespace/{name}")
    except MissingDataError as error:
        if error.kind != "not_recorded":
            raise
        records = []
    return {**next((record["labels"] for record in records if record["name"] == name), {}), **own_labels}


def _find_violations(template: Json, namespace_labels: Labels, server_minor: int | None) -> Iterator[str]:
    level = namespace_labels.get(ENFORCE_LABEL, "privileged")
    if level == "privileged":
        return
    pinned_version = re.fullmatch(r"v1\.([0-9]{1,4})", namespace_labels.get(f"{ENFORCE_LABEL}-version", ""))
    minor = min(int(pinned_version[1]) if pinned_version else _LATEST_MINOR, server_minor or _LATEST_MINOR)
    rules = _evaluate_baseline(template, minor)
    if level != "baseline":
        rules.update(_evaluate_restricted(template["spec"], minor))
    if violated := [rule for rule, is_violated in rules.items() if is_violated]:
        yield f"Pod Security level {level} forbids {format_name_list(violated, 6)}"


def _list_contexts(spec: Json) -> tuple[Json, list[Json]]:
    containers = list_containers(spec)
    return spec.get("securityContext", {}), [container.get("securityContext", {}) for container in containers]


def _list_values(contexts: list[Json], *path: str) -> list[object]:
    return [value for context in contexts if (value := get_nested_value(context, *path)) is not None]


def _list_added_capabilities(contexts: list[Json]) -> set[str]:
    return {name for context in contexts for name in get_nested_value(context, "capabilities", "add") or ()}


def _has_user_namespace(spec: Json, minor: int) -> bool:
    """From 1.35, the standards allow root and an unmasked /proc in a user namespace."""
    return minor >= 35 and spec.get("hostUsers") is False


def _evaluate_baseline(template: Json, minor: int) -> dict[str, bool]:
    spec = template["spec"]
    pod, contexts = _list_contexts(spec)
    all_contexts, containers = [pod, *contexts], list_containers(spec)
    # Validation keeps only the annotations that select no AppArmor profile.
    annotations = template["metadata"].get("annotations", {})
    selinux_options = [context.get("seLinuxOptions", {}) for context in all_contexts]
    handlers = [container.get(probe, {}) for container in containers for probe in PROBES]
    handlers += [
        container.get("lifecycle", {}).get(name, {}) for container in containers for name in LIFECYCLE_HANDLERS
    ]
    return {
        "host namespaces": any(spec.get(field) for field in ("hostNetwork", "hostPID", "hostIPC")),
        "privileged containers": any(_list_values(contexts, "privileged")),
        "host processes": any(_list_values(all_contexts, "windowsOptions", "hostProcess")),
        "added capabilities": not _list_added_capabilities(contexts) <= _BASELINE_CAPABILITIES,
        "hostPath volumes": any("hostPath" in volume for volume in spec.get("volumes", ())),
        "host ports": any(port.get("hostPort") for container in containers for port in container.get("ports", ())),
        "a host in a probe or lifecycle handler": minor >= 34
        and any(_list_values(handlers, "httpGet", "host") + _list_values(handlers, "tcpSocket", "host")),
        "an unconfined AppArmor profile": "Unconfined" in _list_values(all_contexts, "appArmorProfile", "type")
        or any(key.startswith(APP_ARMOR_ANNOTATION_PREFIX) for key in annotations),
        "these seLinuxOptions": any(
            options.get("user") or options.get("role") or _SELINUX_TYPES.get(options.get("type", ""), minor + 1) > minor
            for options in selinux_options
        ),
        "an unmasked procMount": "Unmasked" in _list_values(contexts, "procMount")
        and not _has_user_namespace(spec, minor),
        "an unconfined seccomp profile": minor >= 19
        and "Unconfined" in _list_values(all_contexts, "seccompProfile", "type"),
        "these sysctls": any(_SYSCTLS.get(item.get("name"), minor + 1) > minor for item in pod.get("sysctls", ())),
    }


def _evaluate_restricted(spec: Json, minor: int) -> dict[str, bool]:
    pod, contexts = _list_contexts(spec)
    # A container's own field overrides the pod's.
    effective_contexts = [{**pod, **context} for context in contexts]
    is_linux = minor < 25 or get_nested_value(spec, "os", "name") != "windows"
    may_be_root = _has_user_namespace(spec, minor)
    return {
        "these volume types": any(volume.keys() & RESTRICTED_VOLUME_TYPES for volume in spec.get("volumes", ())),
        "an unmasked procMount": "Unmasked" in _list_values(contexts, "procMount"),
        "a container without allowPrivilegeEscalation: false": is_linux
        and minor >= 8
        and any(context.get("allowPrivilegeEscalation") is not False for context in contexts),
        "a container without runAsNonRoot: true": not may_be_root
        and (
            pod.get("runAsNonRoot") is False or not all(context.get("runAsNonRoot") for context in effective_contexts)
        ),
        "runAsUser: 0": not may_be_root and minor >= 23 and 0 in _list_values([pod, *contexts], "runAsUser"),
        "a container without a seccomp profile": is_linux
        and minor >= 19
        and any(
            get_nested_value(item, "seccompProfile", "type") not in _CONFINED_PROFILES for item in effective_contexts
        ),
        "a container that keeps capabilities": is_linux
        and minor >= 22
        and (
            not _list_added_capabilities(contexts) <= {"NET_BIND_SERVICE"}
            or any("ALL" not in (get_nested_value(context, "capabilities", "drop") or ()) for context in contexts)
        ),
    }
