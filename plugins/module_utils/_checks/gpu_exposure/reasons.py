"""The reasons of the gpu_exposure check."""

from __future__ import annotations

from ..._model.finding import Reason


class GpuReason(Reason):
    NOT_REQUESTED = "not_requested"
    EXPOSED = "exposed"
    SCALE_UP = "scale_up"
    TOO_FEW = "too_few"
    UNHEALTHY = "unhealthy"
    UNAVAILABLE = "unavailable"
    PLUGIN_MISSING = "plugin_missing"
    OTHER_RESOURCE = "other_resource"
    DYNAMIC_ONLY = "dynamic_only"
    ABSENT = "absent"
    SHARED_BY_MPS = "shared_by_mps"
    RUNTIME_CLASS_UNUSED = "runtime_class_unused"
    RUNTIME_HANDLER_MISSING = "runtime_handler_missing"
    RUNTIME_CLASS_MISSING = "runtime_class_missing"
