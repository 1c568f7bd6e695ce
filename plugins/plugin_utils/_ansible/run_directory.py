"""Locates this run's state in Ansible's own temporary directory, which Ansible removes at the end."""

from pathlib import Path

from ansible import constants

from .._storage.run_state import RunState


def get_run_state() -> RunState:
    return RunState(Path(constants.DEFAULT_LOCAL_TMP, "edge-preflight"))
