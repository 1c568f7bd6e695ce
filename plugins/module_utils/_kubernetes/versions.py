"""The table of behavior that depends on the Kubernetes version, with default feature gates.

Behavior that an object's own fields reveal, such as a pod-level resize, needs no entry.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

# The newest minor version that the table describes. A newer or unknown version is evaluated as this one.
NEWEST_MINOR = 38


class Version(NamedTuple):
    """Kubernetes 1.`minor`.`patch`. Snapshots of 0.1.0 have no patch number."""

    minor: int | None
    patch: int | None = None


def parse_version(text: object) -> Version:
    match = re.match(r"v?1\.([0-9]{1,4})(?:\.([0-9]{1,4}))?", str(text))
    return Version(int(match[1]), int(match[2]) if match[2] else None) if match else Version(None)


@dataclass(frozen=True)
class Behavior:
    first_minor: int
    first_patch: int = 0
    last_minor: int = NEWEST_MINOR
    # By minor version, the first patch release that has a backported fix.
    fixed_patches: Mapping[int, int] = field(default_factory=dict)
    # If false, an unknown patch number counts as 0.
    requires_patch: bool = False

    def applies_to(self, version: Version) -> bool:
        if version.minor is None or version.minor > NEWEST_MINOR:
            return self.last_minor == NEWEST_MINOR and NEWEST_MINOR not in self.fixed_patches
        if version.patch is None and self.requires_patch:
            return False
        minor, patch = version.minor, version.patch or 0
        is_fixed = minor > self.last_minor or patch >= self.fixed_patches.get(minor, patch + 1)
        return (minor, patch) >= (self.first_minor, self.first_patch) and not is_fixed


# The scheduler treats a bound volume's hostnames as node names.
VOLUME_HOSTNAME_BUG = Behavior(27, last_minor=31, fixed_patches={29: 11, 30: 7, 31: 3}, requires_patch=True)
# An init container may have `restartPolicy: Always`.
SIDECARS = Behavior(29)
# `matchLabelKeys` and `mismatchLabelKeys` are merged into a pod affinity term.
AFFINITY_LABEL_KEYS = Behavior(31)
# The scheduler counts the host ports of sidecars.
SIDECAR_HOST_PORTS = Behavior(33, first_patch=6)
POD_LEVEL_RESOURCES = Behavior(34)
# A new pod's namespace selector matches all namespaces if it matches one without labels.
NAMESPACE_SELECTOR_BUG = Behavior(34, last_minor=36, fixed_patches={34: 13, 35: 10, 36: 6})
# The kubelet pulls image volumes, with the pod's secrets.
IMAGE_VOLUMES = Behavior(35)
# The kubelet pulls a cached image again unless the pod has the secret that pulled it.
CACHED_IMAGE_VERIFICATION = Behavior(35)
# A DeviceClass can serve an extended resource. Before this version, `extendedResourceName` shows that the gate is on.
DRA_EXTENDED_RESOURCES = Behavior(36)
# The scheduler requires a node to declare the kubelet features that the pod uses.
NODE_DECLARED_FEATURES = Behavior(36)
# Pod-level requests and limits are defaulted after LimitRange defaults, even if the pod states only requests.
LATE_POD_LEVEL_DEFAULTS = Behavior(37)
# A quota exempts containers from declaring only the fields that the pod declares.
PER_FIELD_QUOTA_EXEMPTION = Behavior(38)
# An init container's limit must not exceed the pod's.
INIT_CONTAINER_LIMIT_VALIDATION = Behavior(38)
# Tolerations with the operator `Gt` or `Lt` fail validation.
COMPARISON_TOLERATIONS_REFUSED = Behavior(0)
