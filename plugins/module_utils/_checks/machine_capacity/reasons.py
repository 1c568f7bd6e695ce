"""The reasons of the machine_capacity check."""

from __future__ import annotations

from ..._model.finding import Reason


class MachineReason(Reason):
    MATCHES = "matches"
    OVERCLAIMED = "overclaimed"
    OVER_CONTAINER_LIMIT = "over_container_limit"
    SHARED_ENGINE = "shared_engine"
    NO_ENGINE = "no_engine"
    NOT_CONTAINERS = "not_containers"
    MIXED_CLUSTER = "mixed_cluster"
    NO_READY_NODE = "no_ready_node"
    NO_CAPACITY = "no_capacity"
