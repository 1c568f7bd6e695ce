"""The reasons of the host check."""

from __future__ import annotations

from ..._model.finding import Reason


class HostReason(Reason):
    SOUND = "sound"
    NOT_A_NODE = "not_a_node"
    DISK_UNMEASURED = "disk_unmeasured"
    DISK_FULL = "disk_full"
    DISK_LOW = "disk_low"
    IMAGES_DO_NOT_FIT = "images_do_not_fit"
    INODES_LOW = "inodes_low"
    NETWORK_FILESYSTEM = "network_filesystem"
    GPU_DRIVER_OLD = "gpu_driver_old"
    GPU_DRIVER_UNKNOWN = "gpu_driver_unknown"
    CLOCK_UNSYNCHRONIZED = "clock_unsynchronized"
