"""Divides a large fleet among a few Ansible workers. Each surveys the local sites of its shard in one task.

Ansible's fork for each host would cost as much CPU time as reading that site. A shard is named by its first host.
"""

import os

from ...module_utils._common.schema import Json
from .._storage.run_state import RunState, Table

LARGE_FLEET_SIZE = 50
# Each worker takes about 100 MB.
_MAX_SHARDS = 4
# The value of the fact `preflight`, for each site that a shard has surveyed.
FACTS = Table[Json]("shard-fact")
_PLAN = Table[tuple[list[str], int]]("shard-plan")
_SURVEYED = Table[list[str]]("shard-surveyed")


def plan_shards(state: RunState, targets: list[str], *, max_count: int) -> None:
    """A fleet below LARGE_FLEET_SIZE gets no shard."""
    count = min(max_count, _MAX_SHARDS, os.process_cpu_count() or 1) if len(targets) >= LARGE_FLEET_SIZE else 0
    state.write_entry(_PLAN, "", (targets, count))
    for name in targets[:count]:
        state.delete_entry(_SURVEYED, name)


def list_targets(state: RunState) -> list[str]:
    return (state.read_entry(_PLAN) or ([], 0))[0]


def list_shards(state: RunState) -> dict[str, list[str]]:
    targets, count = state.read_entry(_PLAN) or ([], 0)
    return {targets[index]: targets[index::count] for index in range(count)}


def record_surveyed_sites(state: RunState, shard_name: str, names: list[str]) -> None:
    state.write_entry(_SURVEYED, shard_name, names)


def list_surveyed_sites(state: RunState, shard_name: str) -> list[str]:
    return state.read_entry(_SURVEYED, shard_name) or []


def list_unsurveyed_sites(state: RunState) -> list[str] | None:
    """Return None if no shard has surveyed a site."""
    surveyed = {*list_surveyed_sites(state, name) for name in list_shards(state)}
    return [name for name in list_targets(state) if name not in surveyed] if surveyed else None
