"""Answers the playbooks' questions about the run. Unlike a variable, a lookup can't be overridden with -e."""

import re
from collections.abc import Callable
from typing import Any

from ansible.constants import CACHE_PLUGIN
from ansible.plugins.lookup import LookupBase

from .._fleet.rollout_progress import list_remaining_waves
from .._fleet.shards import FACTS, list_shards, list_surveyed_sites, list_unsurveyed_sites
from .._fleet.tables import GATE, PROGRESS, VERIFICATIONS
from .._storage.run_state import RunState
from .interruption import install_interruption_handler
from .run_directory import get_run_state

_NO_HOSTS = ["!all"]
_HAS_FACT_CACHE = CACHE_PLUGIN not in ("memory", "ansible.builtin.memory", "ansible.legacy.memory")


def _to_patterns(names: list[str]) -> list[str]:
    """Ansible reads `:`, `,` and wildcards in a host's name as pattern syntax, so such a name becomes a regex."""
    patterns = [
        name if re.fullmatch(r"\w[\w.-]*", name) else f"~{''.join(f'\\U{ord(character):08x}' for character in name)}$"
        for name in names
    ]
    return patterns or _NO_HOSTS


def _list_queued_hosts(state: RunState, _: dict[str, Any]) -> list[str]:
    """Before a decision, as with --start-at-task, every host matches and its deployment is refused."""
    return _to_patterns([*wave for wave in list_remaining_waves(state)]) if state.read_entry(GATE) else ["all"]


def _list_charged_hosts(state: RunState, _: dict[str, Any]) -> list[str]:
    gate = state.read_entry(GATE)
    if gate is None:
        return ["all"]
    return _to_patterns(list(gate["charged_sites"]) or [*wave for wave in list_remaining_waves(state)])


def _list_unsurveyed_hosts(state: RunState, _: dict[str, Any]) -> list[str] | None:
    names = list_unsurveyed_sites(state)
    return None if names is None else _to_patterns(names)


def _list_sites_with_cached_fact(state: RunState, variables: dict[str, Any]) -> list[str]:
    return list_surveyed_sites(state, variables["inventory_hostname"]) if _HAS_FACT_CACHE else []


def _list_hosts_with_lazy_fact(state: RunState, _: dict[str, Any]) -> list[str]:
    return _to_patterns([] if _HAS_FACT_CACHE else [*list_surveyed_sites(state, name) for name in list_shards(state)])


def _is_first_wave_over(state: RunState, _: dict[str, Any]) -> bool:
    progress = state.read_entry(PROGRESS)
    return not list_remaining_waves(state) or bool(progress and progress["finished_waves"])


_QUESTIONS: dict[str, Callable[[RunState, dict[str, Any]], object]] = {
    "shard_hosts": lambda state, _: _to_patterns(list(list_shards(state))),
    "sites_with_cached_fact": _list_sites_with_cached_fact,
    "hosts_with_lazy_fact": _list_hosts_with_lazy_fact,
    "fact": lambda state, variables: state.read_entry(FACTS, variables["inventory_hostname"]),
    "unsurveyed_hosts": _list_unsurveyed_hosts,
    "queued_hosts": _list_queued_hosts,
    "charged_hosts": _list_charged_hosts,
    # If no site of the first wave is deployed to after all, the next sites take its place one at a time.
    "first_wave_sizes": lambda state, _: [*map(len, list_remaining_waves(state)[:1]), 1],
    "wave_sizes": lambda state, _: [*map(len, list_remaining_waves(state))] or [1],
    "is_first_wave_over": _is_first_wave_over,
    "is_rollout_over": lambda state, _: not list_remaining_waves(state),
    "is_gate_open": lambda state, _: bool((gate := state.read_entry(GATE)) and gate["is_open"]),
    "has_pending_verification": lambda state, variables: any(
        state.read_entry(VERIFICATIONS, name) for name in variables["ansible_play_batch"]
    ),
}


class RunLookup(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **_: object) -> list[object]:
        # Ansible evaluates `hosts`, `serial` and `run_once` in its main process, which no task ever reaches.
        install_interruption_handler()
        return [_QUESTIONS[term](get_run_state(), variables) for term in terms]
