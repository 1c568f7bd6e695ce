"""The reasons of the node_fit check, besides those of admission and of planning/outcomes.py."""

from __future__ import annotations

from ..._model.finding import Reason


class NodeFitReason(Reason):
    FITS = "fits"
    NO_JOB = "no_job"
    BUSY = "busy"
    TOO_SMALL = "too_small"
    NO_NODES = "no_nodes"
    NO_OPEN_NODE = "no_open_node"
    GPU_FALLBACK = "gpu_fallback"
    SIZE_ASSUMED = "size_assumed"
    WORKLOADS_DO_NOT_FIT = "workloads_do_not_fit"
    KIND_NOT_SERVED = "kind_not_served"
    CLAIM_UNUSABLE = "claim_unusable"
    PROVISIONER_MISSING = "provisioner_missing"
    RUNTIME_HANDLER_MISSING = "runtime_handler_missing"
    LOAD_BALANCER_PORT_TAKEN = "load_balancer_port_taken"
    CLIENT_NOT_FOUND = "client_not_found"
    SURGE_OVER_QUOTA = "surge_over_quota"
    SURGE_WAITS_FOR_GPU = "surge_waits_for_gpu"
    SURGE_DOES_NOT_FIT = "surge_does_not_fit"
